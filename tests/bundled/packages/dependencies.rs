//! Dependencies, across plugins.

use super::*;

const CROSSPLANE: &str = "apiextensions.crossplane.io";

pub fn a_dependency_that_cannot_be_installed_is_named_until_it_fits(s: &Setting) {
    let needs = json!({ "dependsOn": [{ "provider": "xpkg.upbound.io/acme/needed", "version": ">=v1.1.0" }] });
    let api = format!("{CROSSPLANE}/v1");
    let composition =
        json!({ "apiVersion": api, "kind": "Composition", "metadata": { "name": "stack" }, "spec": { "a": 1 } });
    s.push("platform", "v1", &[meta("Configuration", "platform", needs.clone()), composition]);
    s.push("hasty", "v1", &[meta("Configuration", "hasty", needs)]);
    s.push("needed", "v1.0.0", &[meta("Provider", "needed", json!({}))]);

    let platform = s.package("Configuration", "platform", json!({ "package": "acme/platform:v1" }));
    wait_message(
        &platform,
        "Healthy",
        "missing dependency Provider xpkg.upbound.io/acme/needed >=v1.1.0 has no tag that fits",
    );
    wait_condition(&platform, "Healthy", "Unknown", "UnknownPackageRevisionHealth");
    let skipping = json!({ "package": "acme/hasty:v1", "skipDependencyResolution": true });
    s.wait_healthy(&s.package("Configuration", "hasty", skipping));

    let needed = s.package("Provider", "needed", json!({ "package": "acme/needed:v1.0.0" }));
    wait_message(&platform, "Healthy", "in place of acme/needed:v1.0.0");
    s.push("needed", "v1.1.0", &[meta("Provider", "needed", json!({}))]);
    needed.set("/spec/package", json!("acme/needed:v1.1.0"));

    // The kind of its objects may arrive late too.
    wait_message(&platform, "Healthy", "waits for the server to serve Composition");
    s.t.apply(crd_in(CROSSPLANE, "Composition"));
    let revision = s.wait_healthy(&platform);
    assert_eq!(revision.at("/status/installedDependencies"), 1);
    assert_eq!(
        owners(&s.t.object(&api, "Composition", "stack").get()),
        ["platform".into(), format!("{}*", revision.name)]
    );
    s.wait_healthy(&needed);
}

fn needing(kind: &str, name: &str, needs: &[(&str, &str, &str)]) -> [Value; 1] {
    let need = |(kind, name, version): &(&str, &str, &str)| json!({ "apiVersion": API, "kind": kind, "package": format!("xpkg.upbound.io/acme/{name}"), "version": version });
    [meta(kind, name, json!({ "dependsOn": Value::from_iter(needs.iter().map(need)) }))]
}

pub fn a_chain_is_installed_and_cycles_and_conflicts_are_named(s: &Setting) {
    s.push("top", "v1", &needing("Configuration", "top", &[("Configuration", "middle", ">=v1.0.0")]));
    s.push("middle", "v1.0.0", &needing("Configuration", "middle", &[("Provider", "lower", "^1.0")]));
    let pinned = s.push("bottom", "v0.1.0", &needing("Function", "bottom", &[])).to_string();
    for tag in ["v1.2.0", "v1.10.0", "v1.11.0-rc.1", "v2.0.0", "latest"] {
        s.push("lower", tag, &needing("Provider", "lower", &[("Function", "bottom", &pinned)]));
    }
    let top = s.package("Configuration", "top", json!({ "package": "acme/top:v1" }));
    assert_eq!(s.wait_healthy(&top).at("/status/installedDependencies"), 3);
    let chain = [("Configuration", "middle"), ("Provider", "lower"), ("Function", "bottom")]
        .map(|(kind, name)| s.t.object(API, kind, &format!("acme-{name}")));
    let images =
        ["middle:v1.0.0", "lower:v1.10.0", &format!("bottom@{pinned}")].map(|it| format!("xpkg.upbound.io/acme/{it}"));
    assert_eq!(chain.each_ref().map(|it| it.at("/spec/package")), images);

    s.push("picky", "v1", &needing("Configuration", "picky", &[("Provider", "lower", ">=v2")]));
    let picky = s.package("Configuration", "picky", json!({ "package": "acme/picky:v1" }));
    wait_message(&picky, "Healthy", "lower:v1.10.0, minding that xpkg.upbound.io/acme/middle needs ^1.0");

    for (name, other) in [("hen", "egg"), ("egg", "hen")] {
        s.push(name, "v1.0.0", &needing("Configuration", name, &[("Configuration", other, "")]));
    }
    let hen = s.package("Configuration", "hen", json!({ "package": "acme/hen:v1.0.0" }));
    wait_message(
        &hen,
        "Healthy",
        "cycle xpkg.upbound.io/acme/hen → xpkg.upbound.io/acme/egg → xpkg.upbound.io/acme/hen",
    );

    // A provider takes its users' objects with it, so none goes with the package that brought it.
    for package in [top, hen] {
        let revision = s.current_revision(&package);
        s.t.kubectl(&["delete", "configuration", &package.name, "--cascade=foreground"]).ok();
        revision.wait_gone();
    }
    for kept in chain.iter().chain([&s.t.object(API, "Configuration", "acme-egg")]) {
        assert_eq!(kept.at("/metadata/deletionTimestamp"), Value::Null);
    }
}

pub fn a_shared_dependency_suits_all_that_need_it(s: &Setting) {
    let needs = [("Provider", "shared", ">=v1"), ("Configuration", "left", ""), ("Configuration", "right", "")];
    s.push("diamond", "v1", &needing("Configuration", "diamond", &needs));
    for (side, constraint) in [("left", "!=v1.9.0"), ("right", "<v2")] {
        s.push(side, "v1.0.0", &needing("Configuration", side, &[("Provider", "shared", constraint)]));
    }
    for tag in ["v1.5.0", "v1.9.0", "v2.0.0"] {
        s.push("shared", tag, &needing("Provider", "shared", &[]));
    }
    s.wait_healthy(&s.package("Configuration", "diamond", json!({ "package": "acme/diamond:v1" })));
    assert_eq!(s.t.object(API, "Provider", "acme-shared").at("/spec/package"), "xpkg.upbound.io/acme/shared:v1.5.0");
}
