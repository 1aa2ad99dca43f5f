//! What the server makes of upgraded v1beta1 CRDs.

use super::*;

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

#[test]
fn old_crds_are_accepted_and_treat_objects_as_they_did() {
    let t = Model::new();
    let cases = documents(include_str!("old_crds.yaml"));
    let kind = |case: &Value| case["kind"].as_str().expect("a kind").to_owned();
    let crd = |case: &Value| {
        let mut crd = with(t.crd(&kind(case)), &["spec", "validation", "openAPIV3Schema"], case["schema"].clone());
        for (field, value) in case["spec"].as_object().into_iter().flatten() {
            crd["spec"][field] = value.clone();
        }
        crd
    };
    // One Bundle each, so that a refusal names its case.
    let start = |case: &Value| t.bundle(&kind(case).to_lowercase(), json!({ "resources": [crd(case)] }));
    let bundles: Vec<_> = cases.iter().map(start).collect();

    for (case, bundle) in cases.iter().zip(&bundles) {
        let kind = kind(case);
        bundle.wait_ready();
        let live = t.live_crd(&kind).get();
        for (pointer, value) in case["has"].as_object().into_iter().flatten() {
            assert_eq!(live["spec"].pointer(pointer).unwrap_or_default(), value, "{kind} at {pointer}");
        }
        let create = |fields: &Value| {
            let mut object = t.resource("v1", &kind, "sample");
            object.as_object_mut().expect("an object").extend(fields.as_object().expect("fields").clone());
            let path = t.live(&kind, "sample").path();
            cluster().admin.post(&format!("{}?dryRun=All", path.trim_end_matches("/sample")), &object)
        };
        for fields in list(&case["keeps"]) {
            let stored = create(fields).ok();
            for (field, value) in fields.as_object().expect("fields") {
                assert_eq!(&stored[field], value, "{kind}");
            }
        }
        for change in list(&case["changes"]) {
            assert_eq!(create(&json!({ "spec": change["from"] })).ok()["spec"], change["to"], "{kind}");
        }
        for fields in list(&case["refuses"]) {
            assert_eq!(create(fields).code, 422, "{kind} with {fields}");
        }
    }
    t.assert_at_rest(&bundles.iter().collect::<Vec<_>>());
}

#[test]
fn an_old_spec_is_known_by_its_shape_and_may_be_in_a_protected_group() {
    let t = Model::new();
    let group = format!("{}.k8s.io", t.name);
    let crd = json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": { "name": format!("relics.{group}") },
        "spec": {
            "group": group,
            "version": "v1",
            "names": { "kind": "Relic", "plural": "relics" },
            "validation": { "openAPIV3Schema": { "required": ["spec"] } },
        },
    });
    t.bundle("app", json!({ "resources": [crd] })).wait_ready();
    assert_eq!(Object::of(&crd, "").at("/spec/versions/0/schema/openAPIV3Schema/required"), json!(["spec"]));
}
