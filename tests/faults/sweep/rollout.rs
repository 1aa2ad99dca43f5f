//! Swapping to another module in steps, which changes a child of each parent and adds one of a new kind.

use rehook_tests::*;

use super::{Operation, delete_all, is_ready, list};

const PARENTS: [&str; 3] = ["a", "b", "c"];

pub struct Swap {
    t: Test,
    new_module: Vec<u8>,
}

impl Swap {
    pub fn new() -> Self {
        let t = Test::behind_proxy(&[]);
        let manages = [kind("v1", "ConfigMap", "configmaps"), kind("v1", "ServiceAccount", "serviceaccounts")];
        t.install_scripted(json!({ "manages": manages }));
        Self { t, new_module: modules::padded(modules::bytes("scripted"), b"the next release") }
    }

    fn ask_for(&self, module: &[u8], variant: Option<&str>) {
        let digest = self.t.store(module);
        self.t.plugin().patch(json!({ "spec": { "module": { "digest": digest }, "config": { "variant": variant } } }));
    }

    fn workloads(&self) -> Vec<Value> {
        let scripts = format!("{}/v1", self.t.group());
        let mut all = list(&self.t.name, &[(&scripts, "Script"), ("v1", "ConfigMap"), ("v1", "ServiceAccount")]);
        all.retain(|object| object["metadata"]["name"] != "default");
        all
    }
}

impl Operation for Swap {
    fn test(&self) -> &Test {
        &self.t
    }

    fn arrange(&self) {
        self.ask_for(&modules::bytes("scripted"), None);
        self.t.plugin().wait_ready();
        for name in PARENTS {
            let account = json!({ "apiVersion": "v1", "kind": "ServiceAccount", "metadata": { "name": name } });
            let new = json!({ "children": [{ "apply": config_map(name, "new") }, { "apply": account }] });
            let spec = json!({ "children": [{ "apply": config_map(name, "old") }], "variants": { "new": new } });
            self.t.script(name, spec).wait_ready();
        }
    }

    fn begin(&self) {
        self.ask_for(&self.new_module, Some("new"));
    }

    fn is_done(&self) -> Result<(), String> {
        is_ready(&self.t.plugin())
    }

    fn parents(&self) -> Vec<Object> {
        PARENTS.map(|name| self.t.object(&format!("{}/v1", self.t.group()), "Script", name)).into()
    }

    fn objects(&self) -> Vec<Value> {
        // The rest counts the rollouts that came before.
        let mut plugin = self.t.plugin().get();
        let mut status = plugin["status"].take();
        status["active"]["rollout"].take();
        let promotions =
            status["history"].as_array().unwrap().iter().filter(|it| it["number"] == status["rollout"]["number"]);
        plugin["outcome"] =
            json!([status["active"], status["rollout"]["phase"], status["childKinds"], promotions.count()]);
        plugin["unfinished"] = json!([status["held"], status["unproven"], status["finishing"]]);
        [self.workloads(), vec![plugin]].concat()
    }

    fn clear(&self) {
        delete_all(|| self.workloads());
    }
}
