use rehook_core::{
    Problem,
    key::HostKey,
    object::{
        ObjectId,
        claim::{Claim, Claimant},
        live::Live,
        seed::Seed,
    },
    reason,
    result::desired::{Desired, Intent},
};
use serde_json::json;

use super::{ChangeSet, Pruning, Step, Title};
use crate::testing::{Plugin, child_of, observing, partly_blind, wanting};

fn removed(changes: &ChangeSet) -> Vec<&str> {
    changes.removals().iter().map(|removal| &*removal.child.id.name).collect()
}

#[test]
fn a_child_that_is_left_out_goes_only_if_the_result_is_complete_and_all_children_were_seen() {
    let (plugin, seen, only_a) = (Plugin::new(), observing(json!({}), &["a", "b"]), wanting("ConfigMap", &["a"]));
    assert_eq!(removed(&plugin.plan(&seen, only_a.clone())), ["b"]);

    let waiting = Desired { wait: Some(Problem::new("Waiting", "for a")), ..only_a.clone() };
    assert!(matches!(plugin.plan(&seen, waiting).pruning, Pruning::Deferred));
    assert!(matches!(plugin.plan(&partly_blind(seen), only_a).pruning, Pruning::Blocked(_)));
}

#[test]
fn a_deleted_parent_gives_up_its_children_unless_it_orphans_them() {
    for (finalizers, expected) in [(json!([]), &["a"][..]), (json!(["orphan"]), &[])] {
        let seen = observing(json!({ "deletionTimestamp": "2025-01-01T00:00:00Z", "finalizers": finalizers }), &["a"]);
        let changes = Plugin::new().plan(&seen, Desired::default());
        assert_eq!((&*removed(&changes), changes.children().len()), (expected, 0));
    }
}

#[test]
fn a_child_of_the_same_parent_under_another_plugin_is_inherited_and_that_of_another_parent_is_refused() {
    let seen = observing(json!({}), &[]);
    let title = |attach, holder: Claimant| {
        let mut plugin = Plugin::new();
        plugin.kind.attach = attach;
        let changes = plugin.plan(&seen, wanting("ConfigMap", &["a"]));
        match changes.planner(&seen, &[]).plan(&changes.children()[0], Some(&child_of(&holder, "a")), |_| false) {
            Ok(Step::Write(write)) => write.title,
            _ => panic!("no write was planned"),
        }
    };
    let former = || Claimant::new("former", &seen.parent);
    assert!(matches!(title(false, former()), Title::Inherited { plugin, .. } if &*plugin == "former"));
    assert!(matches!(title(true, former()), Title::Refused(_)));
    assert!(matches!(title(false, Claimant { uid: "another".into(), ..former() }), Title::Refused(_)));
}

#[test]
fn a_secret_that_is_adopted_mid_pass_or_beside_keyed_siblings_keeps_its_value() {
    let (mut seen, key) = (observing(json!({}), &[]), HostKey::new(&[1; HostKey::BYTES]).unwrap());
    seen.claimant.seed = Seed::keyed(&key, &seen.parent.id, None, &seen.parent.uid);
    seen.claimant.host_key = Some(key.into());
    let secret = |value: &str| json!({ "apiVersion": "v1", "kind": "Secret", "metadata": { "name": "a", "namespace": "team" }, "data": { "key": value } });
    let (mut object, mut desired) = (secret("b2xk"), wanting("Secret", &["a"]));
    desired.children[0].intent = Intent::Apply(secret("bmV3").to_string());
    let claim = Claim::of_owner(&seen.claimant, &ObjectId::of(&object));
    object["metadata"]["annotations"][claim.key()] = claim.to_annotation().into();
    object["metadata"]["managedFields"] =
        json!([{ "manager": "rehook", "operation": "Apply", "fieldsV1": { "f:data": { "f:key": {} } } }]);
    let mut live = Live::new(object);
    live.claims = vec![Claim { unconfirmed: true, ..claim }];
    let live = std::sync::Arc::new(live);

    for children in [vec![], vec![live.clone()]] {
        seen.children = children;
        let changes = Plugin::new().plan(&seen, desired.clone());
        let planned = changes.planner(&seen, &[]).plan(&changes.children()[0], Some(&live), |_| false);
        let Ok(Step::Write(write)) = planned else { panic!("it differs") };
        assert!(matches!(write.title, Title::Refused(problem) if problem.reason == reason::NEEDS_APPROVAL));
    }
}
