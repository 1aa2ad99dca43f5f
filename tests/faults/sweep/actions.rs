//! Actions as a parent is made, and as it is deleted. What counts is what the remote has seen.

use std::cell::Cell;

use rehook_tests::*;

use super::{Operation, delete_all, is_ready, list};

const KEYS: [&str; 3] = ["first", "once", "last"];

pub struct Actions {
    t: Test,
    server: WebServer,
    is_deletion: bool,
    /// Whether an operator has had to step in.
    was_halted: Cell<bool>,
}

impl Actions {
    pub fn new(is_deletion: bool) -> Self {
        let (t, server) = (Test::behind_proxy(&["--plain-http=127.0.0.1"]), WebServer::start());
        t.install_scripted(json!({ "httpActions": [server.host], "finalize": true }));
        Self { t, server, is_deletion, was_halted: false.into() }
    }

    fn parent(&self) -> Object {
        self.t.object(&format!("{}/v1", self.t.group()), "Script", "subject")
    }

    fn create(&self) -> Object {
        let action = |key: &str| {
            let send = json!({ "method": "POST", "to": { "url": self.server.url(&format!("/{key}")) } });
            json!({ "key": key, "send": send, "atMostOnce": key == "once", "hideOutput": true })
        };
        let mut spec = json!({ "children": [{ "apply": config_map("child", "1") }] });
        *if self.is_deletion { &mut spec["finalize"]["actions"] } else { &mut spec["actions"] } =
            json!(KEYS.map(action));
        self.t.script("subject", spec)
    }
}

impl Operation for Actions {
    fn test(&self) -> &Test {
        &self.t
    }

    fn arrange(&self) {
        if self.is_deletion {
            self.create().wait_ready();
        }
        self.server.take_paths();
        self.was_halted.set(false);
    }

    fn begin(&self) {
        if self.is_deletion { self.parent().delete() } else { drop(self.create()) }
    }

    fn is_done(&self) -> Result<(), String> {
        let (parent, requests) = (self.parent(), KEYS.map(|key| self.server.requests(&format!("/{key}"))));
        let is_halted =
            parent.try_get().is_some_and(|it| it["status"]["conditions"].to_string().contains("ActionHalted"));
        if !self.was_halted.get() {
            assert!(requests[1].len() <= 1, "it ran twice, and nobody asked for that");
        }
        if is_halted && !self.was_halted.replace(true) {
            parent.patch(json!({ "metadata": { "annotations": { "rehook.dev/retry-action": "once" } } }));
        }
        if self.is_deletion { ensure(!parent.exists(), "it exists") } else { is_ready(&parent) }?;
        let requests = KEYS.map(|key| self.server.requests(&format!("/{key}")));
        let repeats = requests.iter().map(|tries| tries.len().checked_sub(1).expect("no action is lost"));
        assert!(repeats.sum::<usize>() <= 1, "one crash repeats one attempt at most: {requests:?}");
        assert!(
            requests.iter().all(|it| it[0].headers["idempotency-key"] == it[it.len() - 1].headers["idempotency-key"])
        );
        Ok(())
    }

    fn parents(&self) -> Vec<Object> {
        Vec::from_iter((!self.is_deletion).then(|| self.parent()))
    }

    /// Without the record, which has times in it.
    fn objects(&self) -> Vec<Value> {
        let mut objects = list(&self.t.name, &[(&format!("{}/v1", self.t.group()), "Script"), ("v1", "ConfigMap")]);
        objects
            .iter_mut()
            .filter_map(|it| it.pointer_mut("/metadata/annotations/rehook.dev~1actions"))
            .for_each(|it| *it = "".into());
        objects
    }

    fn clear(&self) {
        delete_all(|| self.objects());
    }
}
