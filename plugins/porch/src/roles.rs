//! ClusterRoles for those who write packages and those who approve them. Nobody is bound to them.

use rehook_sdk::prelude::*;

pub fn manifests() -> [Value; 2] {
    let rule = |resource: &str, verbs: &[&str]| json!({ "apiGroups": ["porch.kpt.dev"], "resources": [resource], "verbs": verbs });
    let all = ["get", "list", "watch", "update", "patch", "create", "delete"];
    let (read, change) = (&all[..3], &all[..5]);
    let role = |name: &str, rules: &[Value]| {
        let rules = [rules, &[rule("packages", read), rule("functions", read)]].concat();
        json!({ "apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": { "name": name }, "rules": rules })
    };
    [
        role("porch-editor", &[rule("packagerevisions", &all), rule("packagerevisionresources", change)]),
        role(
            "porch-approver",
            &[
                rule("packagerevisions", change),
                rule("packagerevisions/approval", &["get", "update", "patch"]),
                rule("packagerevisionresources", read),
            ],
        ),
    ]
}
