//! From `helm install` to `helm uninstall`. The chart's names are fixed, so this has a control plane of its own.

use std::{fs, path::PathBuf};

use rehook_tests::{
    Client, OwnCluster, PodHost, Run, Value, assert_mentions, block_on, documents, ensure, eventually, http_get, json,
    modules, workspace,
};

use super::{IN_NAMESPACE, chart, container};

const CRD: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/plugins.rehook.dev";
const PLUGINS: &str = "/apis/rehook.dev/v1alpha1/plugins";
const HOSTS: &str = "/apis/apps/v1/namespaces/rehook-system/deployments";
const WEBAPP: &str = "/apis/plugins.rehook.dev/v1alpha1/namespaces/tenant/webapps/hello";
const WORKLOADS: &str = "/apis/apps/v1/namespaces/tenant/deployments";
const COLUMNS: &str = "/spec/versions/0/additionalPrinterColumns";

#[test]
fn it_installs_serves_upgrades_and_uninstalls() {
    let c = OwnCluster::start();
    c.kubectl(&["create", "namespace", "tenant"]).ok();
    c.kubectl(&["create", "namespace", "rehook-system"]).ok();
    c.kubectl(&["label", "namespace", "rehook-system", "pod-security.kubernetes.io/enforce=restricted"]).ok();
    assert_pod_security_is_enforced(&c);

    c.helm(&["install", "rehook", &chart_with_an_older_crd(&c), IN_NAMESPACE]).ok();
    let deployment = wait_for_pods(&c, "rehook");
    assert_eq!(c.admin.get(CRD).ok().pointer(COLUMNS), None);

    let account = account_of(&c, &deployment);
    assert_reaches_no_tenant(&c, &Client::new(&account), &deployment);
    let host = c.run_container(container(&deployment), &account);
    install_bundled_plugins(&c);
    c.kubectl(&["apply", "-n", "tenant", "-f"]).args([workspace().join("plugins/webapp/examples/hello.yaml")]).ok();
    c.wait(WEBAPP, "is ready", is_ready);
    assert_answers_probes(&host, container(&deployment));
    // The plugins' rights have not become the host's.
    assert_reaches_no_tenant(&c, &Client::new(&account), &deployment);
    let before = lasting(&c);

    c.helm(&["upgrade", "rehook", &chart(), IN_NAMESPACE, r#"--set-json=shards=["","blue"]"#])
        .args(["--set=image.tag=next,service.enabled=true"])
        .ok();
    for name in ["rehook", "rehook-blue"] {
        assert_eq!(container(&wait_for_pods(&c, name))["image"], "rehook.example/rehook:next");
    }
    assert_eq!(c.admin.get(CRD).ok().pointer(COLUMNS), current_crd().pointer(COLUMNS));
    assert_eq!(lasting(&c), before);

    drop(host);
    c.helm(&["uninstall", "rehook", IN_NAMESPACE]).ok();
    for path in [HOSTS, "/api/v1/namespaces/rehook-system/pods"] {
        c.wait(path, "is empty", |list| list["items"] == json!([]));
    }
    assert_eq!(lasting(&c), before);

    // With no host left, the command releases the finalizers.
    let workloads = identities(&c, WORKLOADS);
    let plugin = format!("{PLUGINS}/webapp");
    assert_ne!(c.admin.get(&plugin).ok()["metadata"]["finalizers"], Value::Null);
    c.rehook(&["uninstall", "webapp", "--yes"]).ok();
    assert_eq!(c.admin.get(&plugin).code, 404);
    assert_eq!(c.admin.get(WEBAPP).ok()["metadata"]["finalizers"], Value::Null);
    assert_eq!(identities(&c, WORKLOADS), workloads);

    // What was kept does not stand in the way of a new release.
    c.helm(&["install", "rehook", &chart(), IN_NAMESPACE]).ok();
    wait_for_pods(&c, "rehook");
}

fn current_crd() -> Value {
    documents(&fs::read_to_string(workspace().join("crds/plugins.yaml")).unwrap()).remove(0)
}

fn chart_with_an_older_crd(c: &OwnCluster) -> String {
    let copy = c.local.folder().join("chart").display().to_string();
    Run::program("cp").args(["-RL", chart().as_str(), copy.as_str()]).ok();
    let mut crd = current_crd();
    crd["spec"]["versions"][0].as_object_mut().unwrap().remove("additionalPrinterColumns").unwrap();
    fs::write(format!("{copy}/files/plugins.yaml"), crd.to_string()).unwrap();
    copy
}

/// This Pod passes the baseline profile, so only the restricted one refuses it.
fn assert_pod_security_is_enforced(c: &OwnCluster) {
    let spec = json!({ "containers": [{ "name": "plain", "image": "rehook.example/plain" }] });
    let pod = json!({ "apiVersion": "v1", "kind": "Pod", "metadata": { "name": "plain" }, "spec": spec });
    eventually("a plain Pod is refused", || {
        let reply = c.admin.post("/api/v1/namespaces/rehook-system/pods?dryRun=All", &pod);
        ensure(reply.code == 403 && reply.text.contains("restricted:latest"), reply.text)
    });
}

/// Only Pods that were admitted can be ready.
fn wait_for_pods(c: &OwnCluster, name: &str) -> Value {
    c.wait(&format!("{HOSTS}/{name}"), "has two new and ready Pods", |deployment| {
        let status = &deployment["status"];
        status["observedGeneration"] == deployment["metadata"]["generation"]
            && ["replicas", "updatedReplicas", "readyReplicas"].into_iter().all(|count| status[count] == 2)
    })
}

/// A kubeconfig with the token that the Deployment's Pods would get.
fn account_of(c: &OwnCluster, deployment: &Value) -> PathBuf {
    let name = deployment["spec"]["template"]["spec"]["serviceAccountName"].as_str().unwrap();
    let kubeconfig = block_on(c.local.service_account_kubeconfig("rehook-system", name)).unwrap();
    let client = Client::new(&kubeconfig);
    eventually("the host may list Plugins", || {
        let reply = client.get(PLUGINS);
        ensure(reply.code == 200, reply.text)
    });
    kubeconfig
}

fn assert_reaches_no_tenant(c: &OwnCluster, account: &Client, deployment: &Value) {
    let secrets = "/api/v1/namespaces/tenant/secrets";
    let secret = format!("{secrets}/login");
    c.admin.apply(&secret, &json!({ "apiVersion": "v1", "kind": "Secret", "metadata": { "name": "login" } })).ok();
    let new = json!({
        "apiVersion": "apps/v1", "kind": "Deployment", "metadata": { "name": "new" }, "spec": deployment["spec"],
    });
    for reply in [account.get(&secret), account.get(secrets), account.post(WORKLOADS, &new), account.post(HOSTS, &new)]
    {
        assert_eq!(reply.code, 403, "{reply:?}");
        assert_mentions(&reply.text, &["system:serviceaccount:rehook-system:rehook", "cannot"]);
    }
}

fn install_bundled_plugins(c: &OwnCluster) {
    let folders = fs::read_dir(workspace().join("plugins")).unwrap().map(Result::unwrap);
    let mut bundled: Vec<String> = folders
        .filter(|folder| fs::read_to_string(folder.path().join("Cargo.toml")).is_ok_and(|text| text.contains("cdylib")))
        .map(|folder| folder.file_name().into_string().unwrap())
        .collect();
    bundled.sort();
    assert!(!bundled.is_empty());
    for module in &bundled {
        // A second version serves the same kind, so it goes in as a swap.
        let name = module.trim_end_matches("-v2");
        c.rehook(&["install", &modules::path(module), "--name", name, "--yes"]).ok();
        let digest = modules::digest(&modules::bytes(module));
        c.wait(&format!("{PLUGINS}/{name}"), "serves", |plugin| {
            is_ready(plugin) && plugin["status"]["activeDigest"] == digest
        });
    }
}

fn assert_answers_probes(host: &PodHost, container: &Value) {
    let address = host.address();
    for probe in ["livenessProbe", "readinessProbe"] {
        let path = container[probe]["httpGet"]["path"].as_str().unwrap();
        eventually(&format!("{path} answers 200"), || {
            let (code, body) = http_get(&address, path);
            ensure(code == 200, body)
        });
    }
    eventually("the series that RehookNoLeader looks for is there", || {
        let (_, metrics) = http_get(&address, "/metrics");
        ensure(metrics.contains(r#"rehook_leader{shard=""} 1"#), metrics)
    });
}

fn is_ready(object: &Value) -> bool {
    let mut conditions = object["status"]["conditions"].as_array().into_iter().flatten();
    conditions.any(|condition| condition["type"] == "Ready" && condition["status"] == "True")
}

/// All that must outlive the release.
fn lasting(c: &OwnCluster) -> Vec<Value> {
    let namespaces = ["/api/v1/namespaces/rehook-system", "/api/v1/namespaces/rehook-plugins"];
    [CRD, PLUGINS, WEBAPP, WORKLOADS].into_iter().chain(namespaces).flat_map(|path| identities(c, path)).collect()
}

/// Which objects are at a path, and whether they are being deleted.
fn identities(c: &OwnCluster, path: &str) -> Vec<Value> {
    let found = c.admin.get(path).ok();
    let objects = found["items"].as_array().map_or(std::slice::from_ref(&found), Vec::as_slice);
    assert!(!objects.is_empty(), "{path} is empty");
    let all = objects.iter().map(|object| &object["metadata"]);
    all.map(|metadata| json!([metadata["name"], metadata["uid"], metadata["deletionTimestamp"]])).collect()
}
