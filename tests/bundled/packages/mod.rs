//! The three package plugins, with packages in real registries.
//!
//! Their kinds are fixed and cluster-scoped, so one test installs them and runs each scenario on a thread of its name.

mod bad_input;
mod dependencies;
mod fixtures;
mod pulling;
mod revisions;
mod rights;
mod runtimes;
mod setting;
mod tls;

use std::thread;

use fixtures::*;
use rehook_tests::*;
use setting::*;

macro_rules! side_by_side {
    ($setting:expr, $($scenario:path),+ $(,)?) => {
        thread::scope(|scope| {
            $(thread::Builder::new().name(stringify!($scenario).into()).spawn_scoped(scope, || $scenario($setting)).unwrap();)+
        })
    };
}

#[test]
fn the_package_plugins_serve_alone_and_together() {
    let s = &Setting::start();
    for kind in ["Configuration", "Provider", "Function"] {
        s.install(kind).ok();
        let name = format!("lone-{}", kind.to_lowercase());
        s.push(&name, "v1", &[meta(kind, &name, json!({}))]);
        let package = s.package(kind, &name, json!({ "package": format!("acme/{name}:v1") }));
        let revision = s.wait_healthy(&package);
        package.delete();
        revision.wait_gone();
        if kind != "Function" {
            s.t.rehook(&["uninstall", &s.plugin_name(kind), "--yes"]).ok();
        }
    }
    s.install("Provider").ok();
    s.install("Configuration").ok();

    side_by_side!(
        s,
        runtimes::a_function_gets_its_service_certificate_and_deployment,
        runtimes::a_runtime_config_shapes_every_object,
        runtimes::an_external_account_is_not_made_and_an_unavailable_deployment_is_unhealthy,
        revisions::a_provider_is_upgraded_rolled_back_pruned_and_deleted,
        revisions::manual_activation_is_left_to_the_user,
    );
    side_by_side!(
        s,
        bad_input::a_bad_package_leaves_the_active_revision_running,
        dependencies::a_dependency_that_cannot_be_installed_is_named_until_it_fits,
        dependencies::a_chain_is_installed_and_cycles_and_conflicts_are_named,
        dependencies::a_shared_dependency_suits_all_that_need_it,
        rights::a_provider_reaches_its_own_kinds_and_no_others,
        pulling::a_pull_secret_logs_in,
        pulling::each_pull_policy_holds,
    );
    swapping_one_plugin_writes_nothing_to_packages(s);
    bad_input::an_outage_and_an_oversize_package_leave_the_active_revision_running(s);

    // The plugin may reach Deployments in one namespace only, and must still let go of them.
    let revision = s.current_revision(&s.t.object(API, "Provider", "bystander"));
    s.t.rehook(&["uninstall", &s.plugin_name("Provider"), "--yes"]).ok();
    assert_eq!(runtime("Deployment", &revision.name).at("/metadata/ownerReferences").as_array().unwrap().len(), 1);
}

fn swapping_one_plugin_writes_nothing_to_packages(s: &Setting) {
    s.push("bystander", "v1", &[meta("Provider", "bystander", json!({})), converting_crd("Bystander")]);
    s.push("swapped", "v1", &[meta("Function", "swapped", json!({}))]);
    let provider = s.package("Provider", "bystander", json!({ "package": "acme/bystander:v1" }));
    let function = s.package("Function", "swapped", json!({ "package": "acme/swapped:v1" }));
    let parents = [s.wait_healthy(&provider), s.wait_healthy(&function), provider, function];
    parents.iter().for_each(|parent| s.t.pass(parent));
    let module = modules::padded(modules::bytes("package-function"), b"the next release");

    let requests = s.t.requests_during(|| {
        s.t.install_as(&s.plugin_name("Function"), &s.t.file("next.wasm", &module)).ok();
        parents.iter().for_each(|parent| s.t.pass(parent));
    });

    assert_eq!(s.plugin("Function").at("/status/activeDigest"), modules::digest(&module));
    let (by_host, by_plugins): (Vec<_>, Vec<_>) =
        requests.into_iter().filter(Request::is_write).partition(|write| write.acting_as.is_empty());
    assert!(!by_host.is_empty(), "the audit log should show the swap itself");
    assert_eq!(by_plugins.iter().map(Request::to_string).collect::<Vec<_>>(), NO_WRITES);
}
