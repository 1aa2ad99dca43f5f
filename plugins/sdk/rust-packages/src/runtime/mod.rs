//! The parts that a kind whose packages run as a server builds its hooks from.

mod config;
mod deployment;

use std::{collections::BTreeMap, time::Duration};

pub use config::RuntimeSpec;
use config::{Config, Metadata};
pub use deployment::Deployment;
use rehook_sdk::{Certificate, CertificateUsage, KeyAlgorithm, prelude::*};

use crate::{PackageKind, Revision, RevisionSpec, Settings, Step, api::Named, reference::qualified};

const ROOT_CA: &str = "crossplane-root-ca";

/// What sets one kind's runtime apart.
pub struct Workload<'a> {
    /// The label that selects the pods, besides the revision's.
    pub label: (&'a str, &'a str),
    /// The name of [`Runtime::PORT`].
    pub port_name: &'a str,
    /// Whether the Service leaves load balancing to clients.
    pub headless: bool,
    /// Whether it gets a client certificate too.
    pub is_client: bool,
    /// The image that the meta object names, if it is not the package's own.
    pub image: Option<&'a str>,
}

/// The Service, certificates, ServiceAccount and Deployment of one revision, as its runtime config shapes them.
pub struct Runtime<'a> {
    seen: &'a Observed<'a>,
    settings: &'a Settings,
    revision: &'a str,
    package: &'a str,
    spec: &'a RevisionSpec<RuntimeSpec>,
    workload: Workload<'a>,
    config: Config,
}

impl<'a> Runtime<'a> {
    /// Where the package serves TLS.
    pub const PORT: u16 = 9443;
    /// Where it serves metrics.
    pub const METRICS_PORT: u16 = 8080;

    /// Installs DeploymentRuntimeConfig, and asks for the rights that a runtime needs.
    pub fn describe(plugin: &mut Descriptor, settings: &Settings) {
        config::describe(plugin);
        for (api_version, kind, plural) in [
            ("v1", "Service", "services"),
            ("v1", "Secret", "secrets"),
            ("v1", "ServiceAccount", "serviceaccounts"),
            ("apps/v1", "Deployment", "deployments"),
        ] {
            plugin.manages(ApiKind::new(api_version, kind, plural)).in_namespaces([&settings.namespace]);
        }
    }

    /// Fails if the revision's runtime config is missing.
    pub fn new<K: PackageKind<Spec = RuntimeSpec>>(revision: &Revision<'a, K>, workload: Workload<'a>) -> Result<Self> {
        let Revision { seen, settings, name, package, spec, .. } = *revision;
        Ok(Self { seen, settings, revision: name, package, spec, workload, config: spec.own.load(seen)? })
    }

    /// The package's name, unless the config gives another.
    pub fn service_name(&self) -> &str {
        self.config.service_template.metadata.name.as_deref().unwrap_or(self.package)
    }

    /// For `pre`: the Service and the certificates, which the package's webhooks then use.
    pub fn prepare(&self, step: &mut Step) {
        let (service, namespace) = (self.service_name(), &self.settings.namespace);
        let port =
            json!({ "name": self.workload.port_name, "protocol": "TCP", "port": Self::PORT, "targetPort": Self::PORT });
        let mut manifest = self.object("v1", "Service", service, &self.config.service_template.metadata);
        let cluster_ip = self.workload.headless.then_some("None");
        manifest["spec"] = json!({ "selector": self.selector(), "ports": [port], "clusterIP": cluster_ip });
        step.inherit(manifest);

        let secret = |name: &str| self.object("v1", "Secret", name, &Metadata::default());
        let authority = certificate(CertificateUsage::Authority, Vec::new());
        step.apply(secret(ROOT_CA)).share().adopt().set_disposal(Disposal::Retain).generate_certificate(authority);
        let names = vec![service.into(), format!("{service}.{namespace}"), format!("{service}.{namespace}.svc")];
        step.inherit(secret(&self.secret_name("server")))
            .generate_certificate(certificate(CertificateUsage::Server, names));
        if self.workload.is_client {
            let client = certificate(CertificateUsage::Client, vec![self.revision.into()]);
            step.inherit(secret(&self.secret_name("client"))).generate_certificate(client);
        }
        step.serve_webhooks(service, Self::PORT, &self.secret_name("server"));
    }

    /// The Deployment with its ports and certificates, for the kind to add to.
    pub fn deployment(&self) -> Deployment {
        let image = qualified(self.workload.image.unwrap_or(&self.spec.image), &self.settings.default_registry);
        let mut deployment = Deployment::new(self.config.deployment_template.spec.clone(), &image, self.account_name());
        deployment.port("metrics", Self::METRICS_PORT).port(self.workload.port_name, Self::PORT);
        deployment.mount_certificate("server", &self.secret_name("server"));
        if self.workload.is_client {
            deployment.mount_certificate("client", &self.secret_name("client"));
        }
        deployment
    }

    /// The ServiceAccount that the pods run as.
    pub fn pod_account(&self) -> String {
        let account = self.deployment().into_spec().template.spec.rest.remove("serviceAccountName");
        account.as_ref().and_then(Value::as_str).unwrap_or(self.account_name()).to_owned()
    }

    /// For `post`: the ServiceAccount if the pods use it, and the Deployment, which is ready once it is available.
    pub fn run(&self, mut deployment: Deployment, step: &mut Step) -> Result {
        let options = &self.spec.options;
        deployment.container.rest.insert("imagePullPolicy".into(), json!(options.package_pull_policy));
        let mut spec = deployment.into_spec();
        spec.rest.insert("selector".into(), json!({ "matchLabels": self.selector() }));
        spec.template.metadata.labels.extend(self.selector());
        spec.template.spec.image_pull_secrets.clone_from(&options.package_pull_secrets);
        if spec.template.spec.rest.get("serviceAccountName").is_some_and(|name| name == self.account_name()) {
            self.apply_account(step)?;
        }
        let metadata = &self.config.deployment_template.metadata;
        let mut manifest =
            self.object("apps/v1", "Deployment", metadata.name.as_deref().unwrap_or(self.revision), metadata);
        manifest["spec"] = json!(spec);
        step.apply(manifest).ready_when_condition("Available");
        Ok(())
    }

    fn apply_account(&self, step: &mut Step) -> Result {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Account {
            image_pull_secrets: Option<Vec<Named>>,
        }
        // The list is applied as a whole, so it has to repeat what others have added.
        let target = ObjectRef::new("v1", "ServiceAccount", self.account_name()).in_namespace(&self.settings.namespace);
        let mut secrets =
            self.seen.get_object::<Account>(&target)?.and_then(|it| it.image_pull_secrets).unwrap_or_default();
        for name in self.settings.pull_secrets_for(&self.spec.options) {
            if !secrets.iter().any(|secret| secret.name == *name) {
                secrets.push(Named { name: name.clone() });
            }
        }
        let metadata = &self.config.service_account_template.metadata;
        let mut manifest = self.object("v1", "ServiceAccount", &target.name, metadata);
        if !secrets.is_empty() {
            manifest["imagePullSecrets"] = json!(secrets);
        }
        let options = step.apply(manifest).adopt();
        if metadata.name.is_some() {
            // Every revision of every package with this config runs as it, and its user may have made it.
            options.share().set_disposal(Disposal::Retain);
        }
        Ok(())
    }

    fn account_name(&self) -> &str {
        self.config.service_account_template.metadata.name.as_deref().unwrap_or(self.revision)
    }

    fn secret_name(&self, side: &str) -> String {
        format!("{}-tls-{side}", self.package)
    }

    fn selector(&self) -> BTreeMap<String, String> {
        let labels = [("pkg.crossplane.io/revision", self.revision), self.workload.label];
        labels.into_iter().map(|(key, value)| (key.into(), value.into())).collect()
    }

    fn object(&self, api_version: &str, kind: &str, name: &str, template: &Metadata) -> Value {
        let (namespace, Metadata { labels, annotations, .. }) = (&self.settings.namespace, template);
        let metadata = json!({ "name": name, "namespace": namespace, "labels": labels, "annotations": annotations });
        json!({ "apiVersion": api_version, "kind": kind, "metadata": metadata })
    }
}

fn certificate(usage: CertificateUsage, dns_names: Vec<String>) -> Certificate {
    let mut certificate = Certificate::new(usage, "Crossplane");
    certificate.dns_names = dns_names;
    certificate.issuer = (usage != CertificateUsage::Authority).then(|| ROOT_CA.into());
    certificate.valid_for = Duration::from_hours(3652 * 24);
    certificate.algorithm = KeyAlgorithm::Rsa2048;
    certificate
}
