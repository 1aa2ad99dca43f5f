//! A runtime's Deployment, built on the one in its config.

use rehook_sdk::prelude::*;

use super::config::{Container, DeploymentSpec};

const CONTAINER: &str = "package-runtime";

/// A Deployment under construction. What the runtime config already sets is left as it is.
pub struct Deployment {
    pub(super) spec: DeploymentSpec,
    pub(super) container: Container,
}

impl Deployment {
    pub(super) fn new(mut spec: DeploymentSpec, image: &str, service_account: &str) -> Self {
        let pod = &mut spec.template.spec;
        let mut container = match pod.containers.iter().position(|container| container.name == CONTAINER) {
            Some(position) => pod.containers.remove(position),
            None => Container { name: CONTAINER.into(), ..Container::default() },
        };
        let mut security = json!({ "runAsNonRoot": true, "runAsUser": 2000, "runAsGroup": 2000 });
        pod.rest.entry("securityContext").or_insert(security.clone());
        pod.rest.entry("serviceAccountName").or_insert(json!(service_account));
        (security["privileged"], security["allowPrivilegeEscalation"]) = (json!(false), json!(false));
        container.rest.entry("securityContext").or_insert(security);
        container.rest.entry("image").or_insert(json!(image));
        spec.rest.entry("replicas").or_insert(json!(1));
        Self { spec, container }
    }

    /// Adds a port to the package's container.
    pub fn port(&mut self, name: &str, number: u16) -> &mut Self {
        if !self.container.ports.iter().any(|port| port["containerPort"] == number) {
            add(&mut self.container.ports, json!({ "name": name, "containerPort": number, "protocol": "TCP" }));
        }
        self
    }

    /// Adds an environment variable, such as `{"name": "A", "value": "b"}`.
    pub fn env(&mut self, variable: Value) -> &mut Self {
        add(&mut self.container.env, variable);
        self
    }

    /// Adds an annotation to the pods.
    pub fn annotate_pods(&mut self, key: &str, value: &str) -> &mut Self {
        self.spec.template.metadata.annotations.entry(key.into()).or_insert_with(|| value.into());
        self
    }

    /// `side` is `server` or `client`.
    pub(super) fn mount_certificate(&mut self, side: &str, secret: &str) {
        let (volume, path) = (format!("tls-{side}-certs"), format!("/tls/{side}"));
        add(&mut self.spec.template.spec.volumes, json!({ "name": volume, "secret": { "secretName": secret } }));
        add(&mut self.container.volume_mounts, json!({ "name": volume, "mountPath": path, "readOnly": true }));
        self.env(json!({ "name": format!("TLS_{}_CERTS_DIR", side.to_uppercase()), "value": path }));
    }

    pub(super) fn into_spec(mut self) -> DeploymentSpec {
        self.spec.template.spec.containers.insert(0, self.container);
        self.spec
    }
}

/// Server-side apply refuses a list that has a name twice.
fn add(list: &mut Vec<Value>, item: Value) {
    if !list.iter().any(|present| present["name"] == item["name"]) {
        list.push(item);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_config_wins_and_the_package_runs_first() {
        let own = json!({ "name": CONTAINER, "image": "mine", "env": [{ "name": "A", "value": "mine" }],
            "ports": [{ "name": "http", "containerPort": 8080 }], "securityContext": { "runAsUser": 1 } });
        let base = json!({ "replicas": 0, "template": { "spec": { "containers": [{ "name": "side" }, own] } } });
        let mut deployment = Deployment::new(serde_json::from_value(base).unwrap(), "theirs", "account");
        deployment.port("metrics", 8080).port("grpc", 9443).env(json!({ "name": "A", "value": "theirs" }));

        let spec = json!(deployment.into_spec());
        let [first, second] = [0, 1].map(|index| &spec["template"]["spec"]["containers"][index]);
        for field in ["name", "image", "env", "securityContext"] {
            assert_eq!(first[field], own[field]);
        }
        assert_eq!(
            first["ports"],
            json!([own["ports"][0], { "name": "grpc", "containerPort": 9443, "protocol": "TCP" }])
        );
        assert_eq!((&second["name"], &spec["replicas"]), (&json!("side"), &json!(0)));
    }
}
