//! Dependencies, across plugins.

use super::*;

const CROSSPLANE: &str = "apiextensions.crossplane.io";

pub fn a_missing_dependency_is_named_until_it_is_installed(s: &Setting) {
    let needs = json!({ "dependsOn": [{ "provider": "xpkg.upbound.io/acme/needed", "version": ">=v1.1.0" }] });
    let api = format!("{CROSSPLANE}/v1");
    let composition =
        json!({ "apiVersion": api, "kind": "Composition", "metadata": { "name": "stack" }, "spec": { "a": 1 } });
    s.push("platform", "v1", &[meta("Configuration", "platform", needs.clone()), composition]);
    s.push("hasty", "v1", &[meta("Configuration", "hasty", needs)]);
    for tag in ["v1.0.0", "v1.1.0"] {
        s.push("needed", tag, &[meta("Provider", "needed", json!({}))]);
    }

    let platform = s.package("Configuration", "platform", json!({ "package": "acme/platform:v1" }));
    wait_message(&platform, "Healthy", "missing dependency Provider xpkg.upbound.io/acme/needed >=v1.1.0");
    wait_condition(&platform, "Healthy", "Unknown", "UnknownPackageRevisionHealth");
    let skipping = json!({ "package": "acme/hasty:v1", "skipDependencyResolution": true });
    s.wait_healthy(&s.package("Configuration", "hasty", skipping));

    let needed = s.package("Provider", "needed", json!({ "package": "acme/needed:v1.0.0" }));
    wait_message(&platform, "Healthy", "in place of acme/needed:v1.0.0");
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
