//! Real servers that hold what the cases' `reads.yaml` say.

use std::collections::BTreeMap;

use rehook_test_git::{Behaviour, HttpServer, Repositories, Repository};
use rehook_test_registry::{Layer, Registry};
use rehook_tests::*;

/// For `git fast-import`. Its dates are fixed, and so the commits' ids are.
const HISTORY: &str = "\
commit refs/heads/main
mark :1
committer B <b@example.com> 1600000000 +0000
data 5
Start
M 100644 inline docs/a.md
data 2
é
commit refs/heads/main
mark :2
committer C <c@example.com> 1650000000 +0000
data 3
Run
M 100755 inline run
data 0
commit refs/heads/main
committer A <a@example.com> 1700000000 +0000
data 5
Merge
from :2
merge :1
reset refs/tags/old
from :1
";

pub struct Servers {
    pub git: HttpServer,
    pub repository: Repository,
    pub first_refs: BTreeMap<String, String>,
    pub runner: FunctionRunner,
    pub web: WebServer,
    registry: Registry,
}

impl Servers {
    pub fn start() -> Self {
        let repositories = Repositories::new().unwrap();
        let (git, repository) = (HttpServer::start(&repositories).unwrap(), repositories.create("app").unwrap());
        git.behave(Behaviour::NeedsLogin);
        Run::program("git").env("GIT_DIR", repository.path()).args(["fast-import"]).stdin(HISTORY).ok();

        let registry = Registry::start().unwrap();
        let holding = |text: &str| Layer::tar(&[("a.txt", text.as_bytes())]).unwrap();
        let bytes = Layer::new("application/octet-stream", [0, 255, 16]);
        registry.push_image("app", "v1", &[bytes, holding("from one layer"), holding("from all layers")], &[]).unwrap();

        let runner = FunctionRunner::start(|call| match (&*call.image, &*call.resource_list) {
            ("functions.example/known:v1", "kind: ResourceList") => {
                FunctionReply::Output { resource_list: "items: []".into(), log: "done".into() }
            }
            _ => FunctionReply::UnknownImage,
        });
        let web = WebServer::start();
        web.answer("/item", "200\ncontent-type: application/json", r#"{"name":"é","sizes":[1,2]}"#);
        web.answer("/missing", "404", "no such item");
        web.answer("/broken", "500", "");
        web.answer("/token", "200", r#"{"token":"unseen"}"#);
        Self { git, first_refs: repository.refs().unwrap(), repository, runner, web, registry }
    }

    /// The flags that lead a command to them.
    pub fn flags(&self, t: &Test) -> Vec<String> {
        vec![
            format!("--registry-mirror=registry.example={}", self.registry.host()),
            format!("--plain-http={}", self.registry.host()),
            format!("--plain-http={}", self.web.host),
            format!("--ca-file={}", t.file("ca.pem", self.git.ca().unwrap())),
        ]
    }
}
