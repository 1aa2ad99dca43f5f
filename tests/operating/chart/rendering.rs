//! What needs no cluster.

use std::fs;

use rehook_core::names;
use rehook_tests::{Run, Value, assert_mentions, documents, helm, json, workspace};

use super::{IN_NAMESPACE, MONITORED, chart, container, find, rendered, template};

#[test]
fn it_lints() {
    helm(&["lint", "--strict", &chart(), IN_NAMESPACE]).ok();
    helm(&["lint", "--strict", &chart(), IN_NAMESPACE, MONITORED, "--set=shards={a,b}"]).ok();
}

#[test]
fn it_has_the_version_of_the_host() {
    let about = documents(&helm(&["show", "chart", &chart()]).ok()).remove(0);
    assert_eq!(about["version"], env!("CARGO_PKG_VERSION"));
    assert_eq!(about["appVersion"], env!("CARGO_PKG_VERSION"));
}

#[test]
fn it_has_no_link_for_flux_to_drop() {
    assert_eq!(Run::program("find").args([&chart(), "-type", "l"]).ok(), "");
}

#[test]
fn it_refuses_a_kubernetes_before_the_oldest_that_is_tested() {
    rendered(&["--kube-version", rehook_tools::OLDEST_KUBERNETES]);
    assert_mentions(&template(&["--kube-version=1.29.9"]).fails(), &["kubeVersion"]);
}

#[test]
fn the_user_can_be_left_to_the_cluster() {
    let context = |flags: &[&str]| {
        find(&rendered(flags), "Deployment", "rehook")["spec"]["template"]["spec"]["securityContext"].clone()
    };
    assert_eq!(context(&[])["runAsUser"], 65532);
    for flag in ["podSecurityContext=null", "podSecurityContext.runAsUser=null,podSecurityContext.runAsGroup=null"] {
        assert_eq!(
            context(&["--set", flag]),
            json!({ "runAsNonRoot": true, "seccompProfile": { "type": "RuntimeDefault" } })
        );
    }
}

#[test]
fn another_namespace_is_refused() {
    let refusal = helm(&["template", "rehook", &chart(), "--namespace=elsewhere"]).fails();
    assert_mentions(&refusal, &["--namespace rehook-system", "elsewhere"]);
}

#[test]
fn the_schema_refuses_bad_values() {
    for (assignment, field) in [
        ("replica=3", "replica"),
        ("replicas=-1", "replicas"),
        ("replicas=two", "replicas"),
        ("image.digest=latest", "digest"),
        ("shards={Blue}", "shards"),
        ("shards={a,a}", "shards"),
        ("http.port=80", "port"),
        ("log.format=xml", "format"),
        ("cache.sizeLimit=lots", "sizeLimit"),
        ("resources.limits.memory=4GB", "memory"),
        ("otlpEndpoint=collector", "otlpEndpoint"),
        ("extraArgs={--identity=same}", "extraArgs"),
        ("extraEnv[0].name=REHOOK_IDENTITY", "extraEnv"),
    ] {
        assert_mentions(&template(&["--set", assignment]).fails(), &["schema", field]);
    }
}

#[test]
fn no_role_has_a_wildcard() {
    let roles: Vec<Value> = rendered(&[]).into_iter().filter(|object| object["rules"].is_array()).collect();
    assert!(!roles.is_empty());
    for role in roles {
        assert!(!role["rules"].to_string().contains('*'), "{role}");
    }
}

#[test]
fn each_shard_has_its_own_pods_and_budget() {
    let objects = rendered(&[r#"--set-json=shards=["","blue"]"#]);
    for (name, flags) in [("rehook", vec![]), ("rehook-blue", vec!["--shard=blue"])] {
        let deployment = find(&objects, "Deployment", name);
        let args = container(deployment)["args"].as_array().unwrap().iter().filter_map(Value::as_str);
        assert_eq!(args.filter(|arg| arg.starts_with("--shard")).collect::<Vec<_>>(), flags);
        let selector = &deployment["spec"]["selector"];
        assert_eq!(selector["matchLabels"]["app.kubernetes.io/instance"], name);
        assert_eq!(&find(&objects, "PodDisruptionBudget", name)["spec"]["selector"], selector);
    }
}

#[test]
fn the_service_monitor_leads_to_the_hosts_port() {
    let objects = rendered(&[MONITORED]);
    let [monitor, service, deployment] =
        ["ServiceMonitor", "Service", "Deployment"].map(|kind| find(&objects, kind, "rehook"));
    assert_eq!(monitor["spec"]["selector"]["matchLabels"], service["metadata"]["labels"]);
    assert_eq!(monitor["spec"]["endpoints"][0]["port"], service["spec"]["ports"][0]["name"]);
    for (label, value) in service["spec"]["selector"].as_object().unwrap() {
        assert_eq!(&deployment["spec"]["template"]["metadata"]["labels"][label], value);
    }
    let port = json!({ "name": service["spec"]["ports"][0]["targetPort"], "containerPort": 8080 });
    assert_eq!(container(deployment)["ports"][0], port);
}

#[test]
fn a_packaged_chart_carries_the_crd() {
    let folder = tempfile::tempdir().unwrap();
    helm(&["package", &chart(), "--destination"]).args([folder.path()]).ok();
    let package = fs::read_dir(folder.path()).unwrap().next().unwrap().unwrap().path();
    assert_eq!(documents(&helm(&["template", "rehook", IN_NAMESPACE]).args([package]).ok()), rendered(&[]));
}

#[test]
fn kustomize_builds_what_the_chart_renders() {
    let kubectl = rehook_tools::control_plane().unwrap().kubectl.display().to_string();
    let built = documents(&Run::program(&kubectl).args(["kustomize"]).args([workspace().join("deploy")]).ok());
    let wanted = rendered(&["--set=renderSystemNamespace=true"]);
    assert_eq!(built.len(), wanted.len());
    for object in wanted {
        assert!(built.contains(&object), "kustomize does not build {object}");
    }
}

#[test]
fn each_shard_has_the_service_that_its_hosts_name() {
    let long = "a".repeat(50);
    let objects = rendered(&[&format!("--set-json=shards=[\"\",\"blue\",\"{long}\"]")]);
    for shard in [None, Some("blue"), Some(&*long)] {
        let service = &find(&objects, "Service", &names::webhook_service(shard))["spec"];
        let deployment = find(&objects, "Deployment", &names::lease(shard));
        assert_eq!(service["selector"], deployment["spec"]["selector"]["matchLabels"]);
        assert_eq!(service["ports"][0]["targetPort"], container(deployment)["ports"][1]["name"]);
    }
    let without = json!(rendered(&["--set=webhooks.enabled=false"])).to_string();
    assert!(!without.contains("--webhook-address") && !without.contains(r#""kind":"Service","#));
}
