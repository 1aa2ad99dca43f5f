//! The objects in a package, and what is changed in them on their way to the cluster.

use std::collections::BTreeMap;

use rehook_sdk::prelude::*;

use crate::contents::Metadata;

/// A cluster-scoped kind that a package may hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Content {
    /// Such as `apiextensions.k8s.io/v1`.
    pub api_version: &'static str,
    /// Such as `CustomResourceDefinition`.
    pub kind: &'static str,
    /// Such as `customresourcedefinitions`.
    pub plural: &'static str,
}

impl Content {
    /// CustomResourceDefinitions.
    pub const CRD: Self = Self::new("apiextensions.k8s.io/v1", "CustomResourceDefinition", "customresourcedefinitions");
    /// Validating admission webhooks.
    pub const VALIDATING_WEBHOOKS: Self =
        Self::new(ADMISSION, "ValidatingWebhookConfiguration", "validatingwebhookconfigurations");
    /// Mutating admission webhooks.
    pub const MUTATING_WEBHOOKS: Self =
        Self::new(ADMISSION, "MutatingWebhookConfiguration", "mutatingwebhookconfigurations");
    /// Crossplane's CompositeResourceDefinitions.
    pub const XRD: Self = Self::new(CROSSPLANE, "CompositeResourceDefinition", "compositeresourcedefinitions");
    /// Crossplane's Compositions.
    pub const COMPOSITION: Self = Self::new(CROSSPLANE, "Composition", "compositions");

    /// Any other kind.
    pub const fn new(api_version: &'static str, kind: &'static str, plural: &'static str) -> Self {
        Self { api_version, kind, plural }
    }

    /// Only a package that holds the kind needs the cluster to serve it.
    pub(crate) fn describe(&self, plugin: &mut Descriptor) {
        plugin.manages(ApiKind::new(self.api_version, self.kind, self.plural)).optional();
    }
}

const ADMISSION: &str = "admissionregistration.k8s.io/v1";
const CROSSPLANE: &str = "apiextensions.crossplane.io/v1";

/// Where a package's webhooks are served, and the certificate to trust there, in base64.
pub struct WebhookTarget {
    pub service: Value,
    pub ca_bundle: String,
}

pub struct PackageObject {
    pub content: Content,
    name: String,
    manifest: Value,
}

impl PackageObject {
    /// An error says what the document is instead.
    pub fn new(mut manifest: Value, allowed: &[Content]) -> Result<Self, String> {
        let (Some(api_version), Some(kind)) = (manifest["apiVersion"].as_str(), manifest["kind"].as_str()) else {
            return Err("a document with no apiVersion or kind".into());
        };
        let Metadata { name, labels, annotations } = Deserialize::deserialize(&manifest["metadata"])
            .map_err(|error| format!("a {kind} with malformed metadata: {error}"))?;
        let Some(&content) = allowed.iter().find(|it| it.api_version == api_version && it.kind == kind) else {
            let kinds: Vec<_> = allowed.iter().map(|it| format!("{} {}", it.api_version, it.kind)).collect();
            return Err(format!("{api_version} {kind} {name}, and may hold only [{}]", kinds.join(", ")));
        };
        manifest["metadata"] = json!({ "labels": labels, "annotations": annotations });
        Ok(Self { content, name, manifest })
    }

    /// What must be unique within a package.
    pub fn identity(&self) -> String {
        if self.is_admission() { self.content.kind.into() } else { format!("{} {}", self.content.kind, self.name) }
    }

    /// Webhook configurations are renamed, as every package's generator gives them the same name.
    pub fn reference(&self, package_kind: &str, package: &str) -> ObjectRef {
        let renamed = || format!("crossplane-{}-{package}", package_kind.to_lowercase());
        let name = if self.is_admission() { renamed() } else { self.name.clone() };
        ObjectRef::new(self.content.api_version, self.content.kind, name)
    }

    pub fn calls_webhooks(&self) -> bool {
        self.is_admission()
            || (self.content == Content::CRD && self.manifest["spec"]["conversion"]["strategy"] == "Webhook")
    }

    pub fn into_manifest(
        mut self,
        name: &str,
        labels: &BTreeMap<String, String>,
        target: Option<&WebhookTarget>,
    ) -> Value {
        if let Some(target) = target.filter(|_| self.calls_webhooks()) {
            if self.is_admission() {
                let webhooks = self.manifest["webhooks"].as_array_mut();
                webhooks.into_iter().flatten().for_each(|webhook| target.inject(webhook));
            } else {
                target.inject(&mut self.manifest["spec"]["conversion"]["webhook"]);
            }
        }
        self.manifest["metadata"]["name"] = json!(name);
        for (key, value) in labels {
            self.manifest["metadata"]["labels"][key] = json!(value);
        }
        self.manifest
    }

    fn is_admission(&self) -> bool {
        [Content::VALIDATING_WEBHOOKS, Content::MUTATING_WEBHOOKS].contains(&self.content)
    }
}

impl WebhookTarget {
    /// A webhook that is no object is left for the server to refuse.
    fn inject(&self, webhook: &mut Value) {
        if webhook.is_object() || webhook.is_null() {
            let mut service = self.service.clone();
            service["path"] = webhook["clientConfig"]["service"]["path"].clone();
            webhook["clientConfig"] = json!({ "service": service, "caBundle": self.ca_bundle });
        }
    }
}
