use super::*;
use crate::{
    ownership::target::Target,
    result::validate::{Action, Wanted},
};

fn parent(name: &str, uid: &str) -> Claimant {
    let metadata = json!({ "name": name, "namespace": "n", "uid": uid });
    Claimant::new("plugin", &Live::new(json!({ "apiVersion": "a.example/v1", "kind": "App", "metadata": metadata })))
}

/// A child of `claimant`, as `kubectl create` restores it.
fn restored(claimant: &Claimant, namespace: &str) -> Value {
    let body = json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": { "name": "c", "namespace": namespace } });
    let (id, api_version) = (ObjectId::of(&body), "v1".to_owned());
    let wanted = Wanted { id, api_version, kind: None, action: Action::Apply(body), options: Default::default() };
    let mut child = Target::new(&wanted, claimant, &Default::default(), &[], None).unwrap().manifest;
    let owned = json!({ "f:metadata": { "f:annotations": { format!("f:{}", claimant.key): {} } } });
    child["metadata"]["managedFields"] = json!([{ "manager": "kubectl", "operation": "Update", "fieldsV1": owned }]);
    child
}

fn with_new_parent<T>(child: &Value, absent_owner: &str, ask: impl Fn(&Adoption) -> T) -> T {
    ask(&Adoption { child, claimant: &parent("p", "new"), may_leave: false, absent_owners: &[absent_owner.to_owned()] })
}

#[test]
fn a_stale_owner_reference_gives_way_to_one_for_the_new_parent() {
    let child = restored(&parent("p", "old"), "n");
    let Some(Step::Merge(patch)) = with_new_parent(&child, "old", |it| it.step()) else { panic!("no patch") };
    let owners = list_at(&patch, "/metadata/ownerReferences");
    assert_eq!((owners.len(), &owners[0]["uid"], &owners[0]["controller"]), (1, &json!("new"), &json!(true)));
    assert_eq!(patch["metadata"]["annotations"].get(parent("p", "old").key), Some(&Value::Null));
}

#[test]
fn each_refusal_gives_its_cause_and_leads_to_no_write() {
    let child = restored(&parent("p", "old"), "n");
    let with = |field: &str, value: Value| {
        let mut changed = child.clone();
        changed["metadata"][field] = value;
        changed
    };
    let rival = parent("q", "rival");
    let mut contested = child.clone();
    contested["metadata"]["annotations"][&rival.key] =
        restored(&rival, "n")["metadata"]["annotations"][&rival.key].take();
    let controller = json!([{ "kind": "Job", "name": "j", "uid": "j", "controller": true }]);
    for (child, absent_owner, cause) in [
        (child.clone(), "", "owned by App p, which exists"),
        (with("ownerReferences", controller), "old", "owned by Job j"),
        (with("name", json!("copy")), "old", "a copy"),
        (with("deletionTimestamp", json!("now")), "old", "being deleted"),
        (restored(&parent("p", "old"), "elsewhere"), "old", "may not reach"),
        (contested, "old", "App n/q has a claim"),
    ] {
        let (verdict, step) = with_new_parent(&child, absent_owner, |it| (it.verdict(), it.step()));
        assert!(matches!(&verdict, Verdict::Refuse(why) if why.contains(cause)), "{cause}: {verdict:?}");
        assert_eq!(step, None);
    }
    assert_eq!(with_new_parent(&restored(&rival, "n"), "rival", |it| it.verdict()), Verdict::Nothing);
}

#[test]
fn an_owner_takes_whole_list_items_and_a_contributor_only_what_it_added() {
    let pod = |container: Value| json!({ "f:spec": { "f:containers": { r#"k:{"name":"app"}"#: container } } });
    let env = json!({ r#"k:{"name":"A"}"#: { ".": {}, "f:name": {}, "f:value": {} } });
    let left_to_restorer = |role| {
        let claim = Claim { role, ..written_claims(&restored(&parent("p", "old"), "n")).remove(0) };
        let ours = pod(json!({ ".": {}, "f:name": {}, "f:env": env }));
        let theirs = pod(json!({ ".": {}, "f:name": {}, "f:image": {}, "f:env": env }));
        let child = json!({ "metadata": { "managedFields": [
            { "manager": claim.manager(), "operation": "Apply", "fieldsV1": ours },
            { "manager": RESTORED_MANAGER, "operation": "Update", "fieldsV1": theirs },
        ] } });
        let patch = hand_over(&child, &claim);
        assert!(is_hand_over_due(&Live::new(child), &claim) && !is_hand_over_due(&Live::new(patch.clone()), &claim));
        patch["metadata"]["managedFields"][1]["fieldsV1"].clone()
    };
    assert_eq!(left_to_restorer(Role::Owner), Value::Null);
    assert_eq!(left_to_restorer(Role::Contributor), pod(json!({ ".": {}, "f:name": {}, "f:image": {} })));
}
