//! `set-namespace`.

use std::collections::BTreeSet;

use super::{each_existing, is_deployed};
use crate::{scaffold::CONTEXT_NAME, yaml::Node};

const DEPENDS_ON: &str = "config.kubernetes.io/depends-on";

/// The API groups of Kubernetes itself. Their kinds are namespaced, apart from `CLUSTER_KINDS`.
const KUBERNETES_GROUPS: &str = "admissionregistration.k8s.io apiextensions.k8s.io apiregistration.k8s.io apps \
    autoscaling batch certificates.k8s.io coordination.k8s.io discovery.k8s.io events.k8s.io extensions \
    flowcontrol.apiserver.k8s.io networking.k8s.io node.k8s.io policy rbac.authorization.k8s.io resource.k8s.io \
    scheduling.k8s.io storage.k8s.io";

const CLUSTER_KINDS: &str = "APIService CSIDriver CSINode CertificateSigningRequest ClusterRole ClusterRoleBinding \
    ClusterTrustBundle ComponentStatus CustomResourceDefinition DeviceClass DeviceTaintRule FlowSchema IPAddress \
    IngressClass MutatingAdmissionPolicy MutatingAdmissionPolicyBinding MutatingWebhookConfiguration Namespace Node \
    PersistentVolume PodSecurityPolicy PriorityClass PriorityLevelConfiguration ResourceSlice RuntimeClass \
    ServiceCIDR StorageClass ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding \
    ValidatingWebhookConfiguration VolumeAttachment VolumeAttributesClass";

pub fn set_namespace(config: &Node, resources: &mut [&mut Node]) -> Result<(), String> {
    let (namespace, matcher) = match config.kind() {
        "ConfigMap" if config.name() == CONTEXT_NAME => (config.text_at(&["data", "name"]), ""),
        "ConfigMap" => (config.text_at(&["data", "namespace"]), config.text_at(&["data", "namespaceMatcher"])),
        "SetNamespace" => (config.text_at(&["namespace"]), config.text_at(&["namespaceMatcher"])),
        _ => ("", ""),
    };
    if namespace.is_empty() {
        return Err("there is no namespace to set; give `namespace` in a `configMap` or in a SetNamespace \
                    resource, or use `configPath: package-context.yaml`"
            .to_owned());
    }
    let moves = |old: &str| matcher.is_empty() || old == matcher;
    let mut set = |field: &mut Node| {
        if field.text().is_some_and(moves) {
            field.set_string(namespace);
        }
        Ok(())
    };
    let mut moved = BTreeSet::new();
    let mut arrived = BTreeSet::new();
    for resource in resources.iter_mut().filter(|resource| is_deployed(resource)) {
        let group = resource.group_and_version().0.to_owned();
        let moves_itself = match (group.as_str(), resource.kind()) {
            ("", "Namespace") => {
                let moves_itself = moves(resource.name());
                each_existing(resource, &["metadata", "name"], &mut set)?;
                moves_itself
            }
            _ if is_namespaced(resource) && moves(resource.namespace()) => {
                moved.insert(reference(resource));
                resource.ensure(&["metadata", "namespace"])?.set_string(namespace);
                true
            }
            _ => false,
        };
        if moves_itself && !arrived.insert(reference(resource)) {
            let title = resource.title();
            return Err(format!(
                "two resources would become {title}; use `namespaceMatcher` or `exclude` to leave one"
            ));
        }
        match (group.as_str(), resource.kind()) {
            ("rbac.authorization.k8s.io", "RoleBinding" | "ClusterRoleBinding") => {
                each_existing(resource, &["subjects"], &mut |subject| match subject.kind() {
                    "ServiceAccount" => each_existing(subject, &["namespace"], &mut set),
                    _ => Ok(()),
                })?;
            }
            ("apiextensions.k8s.io", "CustomResourceDefinition") => {
                let path = ["spec", "conversion", "webhook", "clientConfig", "service", "namespace"];
                each_existing(resource, &path, &mut set)?;
            }
            ("apiregistration.k8s.io", "APIService") => {
                each_existing(resource, &["spec", "service", "namespace"], &mut set)?
            }
            _ => {}
        }
    }
    resources.iter_mut().filter(|it| is_deployed(it)).for_each(|it| follow_dependencies(it, &moved, namespace));
    Ok(())
}

/// The scope of a custom kind is not known here, so it counts as namespaced if it has a namespace.
fn is_namespaced(resource: &Node) -> bool {
    let group = resource.group_and_version().0;
    if group.is_empty() || KUBERNETES_GROUPS.split(' ').any(|known| known == group) {
        !CLUSTER_KINDS.split(' ').any(|kind| kind == resource.kind())
    } else {
        !resource.namespace().is_empty()
    }
}

/// How a `depends-on` annotation names the resource.
fn reference(resource: &Node) -> String {
    format!("{}/namespaces/{}/{}", resource.group_and_version().0, resource.namespace(), resource.title())
}

fn follow_dependencies(resource: &mut Node, moved: &BTreeSet<String>, namespace: &str) {
    let Some(field) = resource.at_mut(&["metadata", "annotations", DEPENDS_ON]) else { return };
    let Some(old) = field.text() else { return };
    let follow = |target: &str| match target.splitn(4, '/').collect::<Vec<_>>()[..] {
        [group, _, _, title] if moved.contains(target.trim()) => format!("{group}/namespaces/{namespace}/{title}"),
        _ => target.to_owned(),
    };
    let new = old.split(',').map(follow).collect::<Vec<_>>().join(",");
    field.set_string(&new);
}
