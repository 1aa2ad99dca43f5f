//! The older Functions, through kubectl.

use rehook_tests::*;

use super::{API_VERSION, Functions};

const OLD: &str = "serverless.kyma-project.io/v1alpha1";

#[test]
fn old_functions_are_converted_and_a_bad_spec_is_refused() {
    let [address, url] = webhook_flags();
    let t = Functions::installed(&[&address, &url], Value::Null);
    let mount = json!([{ "secretName": "a", "mountPath": "/a" }]);
    let spec = json!({ "runtime": "nodejs18", "source": { "inline": { "source": "one" } }, "secretMounts": mount, "labels": { "a": "b" } });
    let new = t.function("new", spec);
    new.wait("has a status", |it| it["status"]["runtime"] == "nodejs18");
    t.install(&modules::path("function")).args(["--set", "v1alpha1=true"]).ok();

    let mut expected = new.at("/spec");
    t.object(OLD, "Function", "new").set("/spec/source", json!("two"));
    expected["source"]["inline"]["source"] = "two".into();
    assert_eq!(new.at("/spec"), expected);

    let old = |kind: &str, spec: Value| json!({ "apiVersion": OLD, "kind": kind, "metadata": { "name": "old" }, "spec": spec });
    let apply = |manifest: &Value| t.kubectl(&["apply", "-f", "-"]).stdin(&manifest.to_string());
    let from_git =
        old("Function", json!({ "type": "git", "source": "old", "reference": "main", "runtime": "python39" }));
    t.wait_refused(&from_git);
    assert_mentions(&apply(&from_git).fails(), &["spec.source: there is no GitRepository old"]);
    let repository = json!({ "url": "https://git.invalid/a.git", "auth": { "type": "basic", "secretName": "login" } });
    apply(&old("GitRepository", repository.clone())).ok();
    apply(&from_git).ok();
    let stored = t.object(API_VERSION, "Function", "old");
    t.made.lock().push(stored.clone());
    let git = json!({ "url": repository["url"], "auth": repository["auth"], "reference": "main" });
    assert_eq!(stored.at("/spec/source"), json!({ "gitRepository": git }));
    assert_eq!(t.object(OLD, "Function", "old").at("/spec"), from_git["spec"]);

    assert_mentions(&apply(&old("Function", json!({ "source": "code", "runtime": "cobol" }))).fails(), &["cobol"]);
    assert_eq!(stored.at("/spec/runtime"), "python39");
    t.uninstall().args(["--delete-crds"]).ok();
}
