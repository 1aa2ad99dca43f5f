use std::time::Duration;

use rehook_sdk::{prelude::*, testing::Remote};

use crate::widget;

#[test]
fn a_branch_comes_before_a_tag_and_a_commit_needs_no_remote() {
    let remote =
        Remote::default().reference("refs/tags/x", "t").reference("refs/heads/x", "b").reference("refs/tags/v1", "1");
    let scenario =
        widget(json!({})).repository("up", Ok(remote)).repository("down", Err(Problem::new("Unavailable", "")));
    let outcome = scenario.run(|seen, _| {
        let (up, down, commit) = (seen.repository("up"), seen.repository("down"), "a".repeat(40));
        up.log_in_with("login").refresh_every(Duration::from_secs(9));
        assert_eq!([up.resolve("x")?, up.resolve("v1")?], ["b", "1"]);
        assert_eq!(up.resolve("y").unwrap_err().reason, "NotFound");
        assert_eq!(down.resolve("x").unwrap_err().reason, "Unavailable");
        assert_eq!(down.resolve(&commit)?, commit);
        Ok(())
    });
    assert_eq!(outcome.failure, None);
    let read = &outcome.reads.repositories[0];
    assert_eq!((read.secret.as_deref(), read.refresh_every), (Some("login"), Some(Duration::from_secs(9))));
}

#[test]
fn a_description_holds_git_hosts_and_the_scale_subresource() {
    let mut plugin = Descriptor::default();
    plugin.request_git_host("git.example");
    plugin.serves_crd(Crd::namespaced::<Value>(crate::widget_kind()).scale(".spec.n", ".status.n", ".status.pods"));
    assert_eq!(plugin.git_hosts, ["git.example"]);
    let scale = json!({ "specReplicasPath": ".spec.n", "statusReplicasPath": ".status.n", "labelSelectorPath": ".status.pods" });
    assert_eq!(plugin.manifests[0]["spec"]["versions"][0]["subresources"], json!({ "status": {}, "scale": scale }));
}
