//! A bad package is named in a condition, and displaces nothing.

use super::*;

#[track_caller]
pub fn assert_refused(s: &Setting, package: &Object, active: &Object, spec: Value, reason: &str, cause: &str) {
    let deployment = runtime("Deployment", &active.name);
    let state = || (active.at("/spec"), deployment.uid(), deployment.at("/spec"));
    let before = state();

    let kind = package.patch(json!({ "spec": spec }))["kind"].take();

    assert_mentions(&package.wait_problem(reason), &[cause]);
    assert_mentions(&wait_condition(package, "Installed", "False", "UnpackingPackage"), &[cause]);
    assert_eq!([&package.condition("Healthy")["status"], &package.condition("Ready")["status"]], ["True", "False"]);
    assert_eq!(package.at("/status/currentRevision"), active.name);
    assert_eq!(s.revisions(kind.as_str().unwrap(), &package.name), [&*active.name]);
    assert_eq!(state(), before);
}

pub fn a_bad_package_leaves_the_active_revision_running(s: &Setting) {
    let good = meta("Provider", "steady", json!({}));
    s.push("steady", "v1", &[good.clone(), crd("Steady")]);
    s.push("rival", "v1", &[meta("Provider", "rival", json!({})), crd("Claim")]);
    let provider = s.package("Provider", "steady", json!({ "package": "acme/steady:v1" }));
    let rival = s.package("Provider", "rival", json!({ "package": "acme/rival:v1" }));
    let (active, rival_revision) = (s.wait_healthy(&provider), s.wait_healthy(&rival));

    let of = |objects: &[Value]| vec![base_layer(&stream(objects))];
    let demanding = meta("Provider", "steady", json!({ "crossplane": { "version": ">=v9" } }));
    let taken = format!("claims.acme.example is controlled by ProviderRevision {}", rival_revision.name);
    let mut rescoped = crd("Steady");
    rescoped["spec"]["scope"] = json!("Namespaced");
    let needy = meta("Provider", "steady", json!({ "dependsOn": [{ "provider": "acme/absent" }] }));
    for (tag, layers, reason, cause) in [
        ("kind", of(&[meta("Function", "f", json!({}))]), "InvalidPackage", "a Function package, not a Provider"),
        ("bases", [of(&[crd("A")]), of(&[crd("B")])].concat(), "InvalidPackage", "2 base layers"),
        ("malformed", vec![base_layer("kind: [unclosed")], "InvalidPackage", "package.yaml is malformed"),
        ("empty", Vec::new(), "InvalidPackage", "no package.yaml"),
        ("foreign", of(&[good.clone(), config_map("a", "1")]), "InvalidPackage", "v1 ConfigMap a"),
        ("future", of(&[demanding]), "IncompatiblePackage", "needs Crossplane >=v9"),
        ("refused", of(&[good.clone(), rescoped]), "ChildRejected", "spec.scope"),
        ("needy", of(&[needy]), "UnmetDependency", "acme/absent cannot be installed: xpkg.upbound.io/acme/absent: "),
        ("taken", of(&[good, crd("Claim")]), "OwnedByOther", &taken),
    ] {
        s.public.push_image("acme/steady", tag, &layers, &[]).unwrap();
        assert_refused(s, &provider, &active, json!({ "package": format!("acme/steady:{tag}") }), reason, cause);
    }

    rival.delete();
    let successor = s.wait_healthy(&provider);
    assert_eq!(owners(&definition("claims.acme.example").get()), ["steady".into(), format!("{}*", successor.name)]);
    provider.patch(json!({ "spec": { "package": "acme/steady:future", "ignoreCrossplaneConstraints": true } }));
    s.wait_healthy(&provider);
    active.wait_gone();
}

pub fn an_outage_and_an_oversize_package_leave_the_active_revision_running(s: &Setting) {
    let described = meta("Function", "hardy", json!({}));
    push_to(&s.fragile.lock(), "hardy", "v1", std::slice::from_ref(&described));
    let function = s.package("Function", "hardy", json!({ "package": "fragile.example/acme/hardy:v1" }));
    let active = s.wait_healthy(&function);

    // After a restart, only the cache on disk is left to answer.
    s.fragile.lock().stop();
    s.t.host.stop();
    s.plugin("Function").patch(json!({ "spec": { "limits": { "artifactMiB": 1 } } }));
    runtime("Service", "hardy").delete();
    s.t.host.start();
    runtime("Service", "hardy").wait_exists();
    s.plugin("Function").wait_ready();
    s.wait_healthy(&function);

    let unreachable = json!({ "package": "fragile.example/acme/hardy:v2" });
    assert_refused(s, &function, &active, unreachable, "Unavailable", "acme/hardy");
    let padded = stream(&[described]) + &"# padding\n".repeat(200_000);
    s.public.push_image("acme/hardy", "huge", &[base_layer(&padded)], &[]).unwrap();
    assert_refused(s, &function, &active, json!({ "package": "acme/hardy:huge" }), "LimitExceeded", "artifactMiB");

    function.set("/spec/package", json!("fragile.example/acme/hardy:v1"));
    assert_eq!(s.wait_healthy(&function).name, active.name);
}
