use k8s_openapi::api::core::v1::ConfigMap;
use rehook_sdk::{prelude::*, testing::Image};

use crate::{config_map, widget, widget_kind};

#[test]
fn look_ups_honour_namespaces_and_selectors() {
    let scenario = widget(json!({}))
        .object(config_map("shop", "b", json!({ "tier": "web" })))
        .object(config_map("shop", "a", json!({ "tier": "db", "old": "yes" })))
        .object(config_map("bank", "c", json!({})))
        .served_kind(widget_kind(), true);
    let outcome = scenario.run(|seen, _| {
        let names = |namespace, selector| -> Result<String, Problem> {
            let found = seen.list_objects::<Object>("v1", "ConfigMap", namespace, selector)?;
            Ok(found.iter().map(Object::name).collect())
        };
        let cases = [("", "ab"), ("tier=web", "b"), ("tier!=web", "a"), ("tier in (db, web),!old", "b"), ("old", "a")];
        for (selector, expected) in cases {
            assert_eq!(names(None, selector)?, expected, "{selector}");
        }
        assert_eq!(names(Some("*"), "tier notin (db)")?, "cb");
        assert_eq!(names(None, "tier in (db").unwrap_err().reason, "InvalidRequest");
        assert!(seen.get::<ConfigMap>("a")?.is_some());
        assert!(seen.get::<ConfigMap>("c")?.is_none());
        assert!(seen.get_object::<Value>(&ObjectRef::of::<ConfigMap>("c").in_namespace("bank"))?.is_some());
        assert_eq!(seen.find_kind("example.com/v1", "Widget")?.unwrap().plural, "widgets");
        assert_eq!(seen.find_kind("example.com/v2", "Widget")?, None);
        Ok(())
    });
    assert_eq!((outcome.failure, outcome.reads.children), (None, false));
}

#[test]
fn children_come_with_their_readiness() {
    let pending = Readiness::Pending("starting".into());
    let outcome =
        widget(json!({})).created_child(config_map("shop", "a", json!({})), pending.clone(), 3).run(|seen, _| {
            let child = seen.child(&ObjectRef::of::<ConfigMap>("a")).unwrap();
            assert_eq!((child.readiness(), child.created_at_generation()), (pending, Some(3)));
            assert_eq!(child.object::<Object>()?.reference(), seen.children()[0].reference());
            assert_eq!(seen.parent_ref()?, ObjectRef::new("example.com/v1", "Widget", "w").in_namespace("shop"));
            Ok(())
        });
    assert_eq!((outcome.failure, outcome.reads.children), (None, true));
}

#[test]
fn artifacts_are_read_by_tag_or_digest() {
    let image = Image::new("sha256:1").file("sha256:a", "f", "lower").file("sha256:b", "f", "upper");
    let outcome = widget(json!({})).artifact("registry.example:5000/p:v1", image).run(|seen, _| {
        let digest = seen.artifact("registry.example:5000/p:v1").log_in_with(None, "pull").digest()?;
        let pinned = seen.artifact(&format!("registry.example:5000/p@{digest}"));
        assert_eq!(pinned.manifest::<Value>()?["layers"][1]["digest"], "sha256:b");
        assert_eq!(pinned.file("f")?.unwrap(), b"upper");
        assert_eq!(pinned.file_in_layer("sha256:a", "f")?.unwrap(), b"lower");
        assert_eq!(seen.artifact("registry.example:5000/p:v2").digest().unwrap_err().reason, "NotFound");
        Ok(())
    });
    assert_eq!(outcome.failure, None);
    assert_eq!(outcome.reads.artifacts[0].logins, [(None, "pull".to_owned())]);
}

#[test]
fn a_label_selector_is_put_in_kubectls_syntax_or_refused() {
    let format = |selector| rehook_sdk::format_selector(&serde_json::from_value(selector).unwrap());
    let rules = json!([{ "key": "c", "operator": "NotIn", "values": ["x", "y"] }, { "key": "r.example/D_1", "operator": "DoesNotExist" }]);
    let text = format(json!({ "matchLabels": { "b": "", "a": "1" }, "matchExpressions": rules }));
    assert_eq!(text.unwrap(), "a=1,b=,c notin (x,y),!r.example/D_1");
    for bad in [
        json!({ "matchLabels": { "a": "1,b" } }),
        json!({ "matchLabels": { "": "x" } }),
        json!({ "matchLabels": { "a/b/c": "x" } }),
        json!({ "matchLabels": { "a": "-x" } }),
        json!({ "matchExpressions": [{ "key": "a", "operator": "In" }] }),
        json!({ "matchExpressions": [{ "key": "", "operator": "Exists" }] }),
    ] {
        assert!(matches!(format(bad), Err(Failure::Permanent(problem)) if problem.reason == "InvalidSelector"));
    }
}
