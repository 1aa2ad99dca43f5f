use rehook_core::{Problem, object::claim::Claimant, result::desired::Desired};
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
