use rehook_sdk::{
    prelude::*,
    testing::{Scenario, describe},
};

use crate::{ProbedWebApp, v1::WebApp};

#[test]
fn replaces_the_first_version() {
    assert_eq!(describe::<ProbedWebApp>(json!({})).unwrap().identity, Some(("webapp".into(), "0.2.0".into())));
}

#[test]
fn adds_a_readiness_probe_and_nothing_else() {
    let scenario = Scenario::new(json!({
        "apiVersion": "plugins.rehook.dev/v1alpha1",
        "kind": "WebApp",
        "metadata": { "name": "hello" },
        "spec": { "image": "web:1" },
    }));
    let mut children = scenario.reconcile::<ProbedWebApp>().children;
    let container = children[2].manifest["spec"]["template"]["spec"]["containers"][0].as_object_mut().unwrap();
    assert_eq!(container.remove("readinessProbe"), Some(json!({ "httpGet": { "path": "/", "port": "http" } })));
    assert_eq!(children, scenario.reconcile::<WebApp>().children);
}
