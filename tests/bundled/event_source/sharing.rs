//! One ServiceAccount for all of a kind's sources.

use super::*;

#[test]
fn fifty_sources_share_one_account_which_goes_with_the_last() {
    let t = Sources::installed();
    t.hold_pods();
    t.host.stop();
    let sources: Vec<_> = (0..50).map(|n| t.queue(&format!("s{n:02}"), json!({ "uri": SINK }))).collect();
    t.host.start();
    for source in &sources {
        wait_condition(source, "Synced", "True", "Applied");
    }
    let account = t.object("v1", "ServiceAccount", "awssqssource-adapter");
    let binding = t.object(RBAC, "RoleBinding", "awssqssource-adapter");
    assert_eq!(owners(&account), sources.iter().map(|source| (source.name.clone(), false)).collect::<Vec<_>>());
    assert_eq!(t.list("apps/v1", "Deployment").len(), 50);
    t.wait_event("UpdateRBAC", &t.name);

    let token = json!([{ "name": "awssqssource-adapter-token-abcde" }]);
    account.patch(json!({ "secrets": token }));
    sources[1..].iter().for_each(Object::delete);
    sources[1..].iter().for_each(Object::wait_gone);
    assert_eq!((owners(&account), account.at("/secrets")), (vec![("s00".to_owned(), false)], token));
    assert_eq!(owners(&binding), [("awssqssource-adapter".to_owned(), true)]);

    sources[0].delete();
    for object in [&sources[0], &account, &binding, &t.deployment("awssqssource-s00")] {
        object.wait_gone();
    }
}
