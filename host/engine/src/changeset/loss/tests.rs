use std::sync::Arc;

use rehook_core::object::{
    ObjectId,
    claim::{CanaryMark, Claim, Disposal, Tenure},
    live::Live,
};
use serde_json::json;

use super::{Forecast, Harm, Loss, Losses, lost_values};
use crate::{
    observation::Observation,
    testing::{Plugin, child_of, observing, wanting},
};

fn named(losses: Vec<Loss>) -> Vec<String> {
    losses.iter().map(Loss::to_string).collect()
}

#[test]
fn a_module_is_blamed_unless_every_earlier_one_would_lose_the_same() {
    let (plugin, seen) = (Plugin::new(), observing(json!({}), &["a", "b", "c"]));
    let keeping = |names| plugin.plan(&seen, wanting("ConfigMap", names)).losses(&seen, &Forecast::default());
    let blamed = |earlier: &[Option<Losses>]| named(keeping(&["a"]).beyond(earlier));
    let both = ["ConfigMap team/b", "ConfigMap team/c"];

    assert_eq!(blamed(&[Some(keeping(&["a", "b"]))]), both[..1]);
    assert_eq!(blamed(&[Some(keeping(&["a", "b"])), Some(keeping(&["a", "c"]))]), both);
    assert_eq!(blamed(&[Some(keeping(&["a"])), None]), both);
    assert_eq!(blamed(&[]), both);
}

#[test]
fn that_the_serving_module_would_recreate_a_child_is_no_excuse_to_delete_it() {
    let (plugin, seen) = (Plugin::new(), observing(json!({}), &["a", "b"]));
    let deleting = || plugin.plan(&seen, wanting("ConfigMap", &["a"])).losses(&seen, &Forecast::default());
    let recreating = || {
        plugin
            .plan(&seen, wanting("ConfigMap", &["a", "b"]))
            .losses(&seen, &Forecast { recreated: seen.children[1..].to_vec(), ..Forecast::default() })
    };
    assert_eq!(named(deleting().beyond(&[Some(recreating())])), ["ConfigMap team/b"]);
    assert_eq!(recreating().beyond(&[Some(deleting())]), []);
}

#[test]
fn only_a_module_from_before_the_canary_of_the_same_plugin_undoes_it() {
    let seen = observing(json!({}), &["kept"]);
    let marked = |name, created_at_generation| {
        let mut child = child_of(&seen.claimant, name);
        let canary = Some(CanaryMark { plugin: "p".into(), rollout: 2, whole: true, keys: Vec::new() }.into());
        child.claims = vec![Claim { canary, created_at_generation, ..child.claims[0].clone() }];
        Arc::new(child)
    };
    let children = vec![marked("adopted", None), seen.children[0].clone(), marked("made", Some(1))];
    let seen = Observation { children, ..seen };
    let under = |plugin: &str, rollout| {
        let mut changes = Plugin::new().plan(&seen, wanting("ConfigMap", &["kept"]));
        changes.set_tenure(Tenure { plugin: plugin.into(), rollout, is_candidate: false }, &seen);
        let disposals: Vec<_> = changes.removals().iter().map(|removal| removal.disposal).collect();
        (disposals, changes.losses(&seen, &Forecast::default()).beyond(&[]).len())
    };
    assert_eq!(under("p", 1), (vec![Disposal::Retain, Disposal::Delete], 0));
    for ordinary in [under("p", 2), under("reinstalled", 1)] {
        assert_eq!(ordinary, (vec![Disposal::Delete; 2], 2));
    }
}

#[test]
fn any_value_may_be_a_generated_one_where_the_claim_is_too_old_to_say() {
    let seen = observing(json!({}), &[]);
    let mut wanted = Plugin::new().plan(&seen, wanting("ConfigMap", &["s"])).result.children.remove(0);
    wanted.id = ObjectId::new("", "Secret", "team", "s");
    let owned = json!({ "f:data": { "f:password": {}, "f:host": {} } });
    let live = Live::new(json!({
        "apiVersion": "v1", "kind": "Secret", "data": { "password": "eA==", "host": "eA==", "by-hand": "eA==" },
        "metadata": { "name": "s", "managedFields": [{ "manager": "rehook", "operation": "Apply", "fieldsV1": owned }] },
    }));
    let old = Claim::of_owner(&seen.claimant, &live.id);
    assert_eq!(lost_values(&wanted, &live, &old), ["host", "password"]);
    assert_eq!(lost_values(&wanted, &live, &Claim { generated: Some(vec!["password".into()]), ..old }), ["password"]);

    let lose = |key: &str| Loss::new("uid", Some(&live), Harm::Value(key.into()));
    let candidate = Losses { found: vec![lose("host"), lose("password")], ..Losses::default() };
    let serving = Losses { stated: [(live.id.clone(), vec!["host".into()])].into(), ..Losses::default() };
    assert_eq!(candidate.beyond(&[Some(serving)]), [lose("password")]);
}
