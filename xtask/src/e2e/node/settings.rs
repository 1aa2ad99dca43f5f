//! The flags and files of the node's servers. Paths are relative to the node's folder.

use std::path::Path;

use serde_json::{Value, json};

use super::{names::DOMAIN, namespaces::ADDRESS};
use crate::e2e::NAMESPACE;

const PODS: &str = "10.201.0.0/24";
/// The API server makes this itself, and it holds its CA too.
pub const CERTIFICATE: &str = "tls/apiserver.crt";
/// Only root can enter the node's network, and the test's own Pods are all that run in it.
const TOKEN: &str = "e2e-admin";

/// Those that need no API server to start.
pub fn first_servers() -> Vec<String> {
    vec![
        "containerd --config=containerd.toml".into(),
        "etcd --data-dir=etcd --unsafe-no-fsync".into(),
        format!(
            "kube-apiserver --etcd-servers=http://127.0.0.1:2379 --advertise-address={ADDRESS} --cert-dir=tls \
             --token-auth-file=tokens.csv --authorization-mode=RBAC --service-cluster-ip-range=10.96.0.0/16 \
             --service-account-issuer=https://kubernetes.default.svc --service-account-key-file=accounts.key \
             --service-account-signing-key-file=accounts.key --kubelet-preferred-address-types=InternalIP"
        ),
    ]
}

pub fn other_servers() -> Vec<String> {
    let alone = "--kubeconfig=kubeconfig --leader-elect=false --secure-port=0";
    vec![
        format!(
            "kube-controller-manager {alone} --root-ca-file={CERTIFICATE} \
             --service-account-private-key-file=accounts.key"
        ),
        format!("kube-scheduler {alone}"),
        format!("kubelet --kubeconfig=kubeconfig --config=kubelet.yaml --node-ip={ADDRESS}"),
        // The zeros keep it from setting sysctls that belong to the machine.
        format!(
            "kube-proxy --kubeconfig=kubeconfig --cluster-cidr={PODS} --conntrack-max-per-core=0 \
             --conntrack-tcp-timeout-established=0 --conntrack-tcp-timeout-close-wait=0"
        ),
    ]
}

pub fn files(folder: &Path, pause_image: &str) -> [(&'static str, String); 5] {
    let ipam = json!({ "type": "host-local", "subnet": PODS, "routes": [{ "dst": "0.0.0.0/0" }] });
    let network = json!({ "cniVersion": "0.4.0", "name": "e2e", "plugins": [{ "type": "ptp", "ipam": ipam }] });
    [
        ("kubeconfig", kubeconfig(folder).to_string()),
        ("tokens.csv", format!("{TOKEN},admin,admin,system:masters\n")),
        ("pods.conflist", network.to_string()),
        ("containerd.toml", containerd(folder, pause_image)),
        ("kubelet.yaml", kubelet().to_string()),
    ]
}

pub fn kubeconfig(folder: &Path) -> Value {
    let cluster =
        json!({ "server": format!("https://{ADDRESS}:6443"), "certificate-authority": folder.join(CERTIFICATE) });
    json!({
        "apiVersion": "v1", "kind": "Config", "current-context": "e2e",
        "clusters": [{ "name": "e2e", "cluster": cluster }],
        "users": [{ "name": "admin", "user": { "token": TOKEN } }],
        "contexts": [{ "name": "e2e", "context": { "cluster": "e2e", "user": "admin", "namespace": NAMESPACE } }],
    })
}

/// The node may change no cgroup, AppArmor profile or OOM score.
fn containerd(folder: &Path, pause_image: &str) -> String {
    let folder = folder.display();
    format!(
        r#"version = 2
root = "{folder}/containerd"

[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{pause_image}"
disable_apparmor = true
disable_cgroup = true
restrict_oom_score_adj = true

[plugins."io.containerd.grpc.v1.cri".cni]
bin_dir = "{folder}/bin"
conf_dir = "{folder}"
"#
    )
}

fn kubelet() -> Value {
    json!({
        "apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration",
        "featureGates": { "KubeletInUserNamespace": true },
        "cgroupsPerQOS": false, "enforceNodeAllocatable": [], "failSwapOn": false,
        // However full the machine's disk is, an image that went could not be pulled again.
        "localStorageCapacityIsolation": false, "imageGCHighThresholdPercent": 100,
        "evictionHard": { "nodefs.available": "0%", "imagefs.available": "0%" },
        "clusterDNS": [ADDRESS], "clusterDomain": DOMAIN,
        "resolvConf": "", "volumePluginDir": "/var/lib/kubelet/volume-plugins",
        // The API server has no certificate to show it for `logs` and `exec`.
        "authentication": { "anonymous": { "enabled": true }, "webhook": { "enabled": false } },
        "authorization": { "mode": "AlwaysAllow" },
    })
}
