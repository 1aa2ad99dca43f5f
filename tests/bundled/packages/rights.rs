//! What a provider's account may do.

use super::*;

fn may(s: &Setting, revision: &Object, request: &str) -> bool {
    let account = format!("--as=system:serviceaccount:{NAMESPACE}:{}", revision.name);
    s.t.kubectl(&["auth", "can-i", &account]).args(request.split(' ')).output().stdout.trim() == "yes"
}

pub fn a_provider_reaches_its_own_kinds_and_no_others(s: &Setting) {
    let rule = |resource: &str| json!({ "apiGroups": [""], "resources": [resource], "verbs": ["get"] });
    let (api, name) = ("rbac.authorization.k8s.io/v1", "crossplane:allowed-provider-permissions");
    s.t.apply(
        json!({ "apiVersion": api, "kind": "ClusterRole", "metadata": { "name": name }, "rules": [rule("pods")] }),
    );
    let push = |path: &str, tag: &str, kind: &str, family: &str| {
        let mut meta = meta(
            "Provider",
            "member",
            json!({ "controller": { "permissionRequests": [rule("pods"), rule("nodes")] } }),
        );
        meta["metadata"]["labels"] = json!({ "pkg.crossplane.io/provider-family": family });
        s.public.push_image(path, tag, &[base_layer(&stream(&[meta, crd(kind)]))], &[]).unwrap();
        s.package("Provider", &kind.to_lowercase(), json!({ "package": format!("{path}:{tag}") }))
    };
    let packages = [
        ("acme/db", "Table", "cloud"),
        ("acme/net", "Route", "cloud"),
        ("acme/mail", "Letter", "post"),
        ("other/spy", "Bug", "cloud"),
    ];
    let [table, _, _, bug] =
        packages.map(|(path, kind, family)| push(path, "v1", kind, family)).map(|it| s.wait_healthy(&it));

    for request in [
        "watch tables.acme.example",
        "update tables.acme.example --subresource=status",
        "update tables.acme.example --subresource=finalizers",
        "get secrets",
        "create events",
        "update leases.coordination.k8s.io",
        "get pods",
        "get routes.acme.example",
    ] {
        eventually(request, || ensure(may(s, &table, request), "no"));
    }
    for request in ["get letters.acme.example", "get bugs.acme.example", "delete tables.acme.example", "get nodes"] {
        assert!(!may(s, &table, request), "{request}");
    }
    assert!(!may(s, &bug, "get tables.acme.example"));
    assert_eq!(table.at("/status/rejectedPermissionRequests"), json!([rule("nodes")]));

    s.public
        .push_image(
            "acme/db",
            "v2",
            &[base_layer(&stream(&[meta("Provider", "member", json!({})), crd("Table")]))],
            &[],
        )
        .unwrap();
    let successor = s.wait_healthy(&s.package("Provider", "table", json!({ "package": "acme/db:v2" })));
    eventually("only the new revision has rights", || {
        ensure([&table, &successor].map(|it| may(s, it, "get secrets")) == [false, true], "both or neither")
    });
}
