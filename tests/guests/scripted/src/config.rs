//! What `describe` says.

use rehook_sdk::{Access, SecretAccess, prelude::*};

use crate::terms::PodReach;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Config {
    /// The API group of the parent kind `Script`, whose version is `v1`.
    group: Option<String>,
    cluster_scoped: bool,
    /// Serves this kind in place of `Script`. Its CRD, if it needs one, goes in `manifests`. Its objects carry their
    /// scripts in an annotation.
    pub serves: Option<Kind>,
    attach: bool,
    selector: String,
    finalize: bool,
    /// Runs `spec.variants.NAME` in place of `spec`, for the parents that have it.
    pub variant: Option<String>,
    version: Option<String>,
    manifests: Vec<Value>,
    manages: Vec<Kind>,
    contributes_to: Vec<Kind>,
    reads: Vec<Kind>,
    validates: Vec<Reviewed>,
    mutates: Vec<Reviewed>,
    rules: Vec<Rule>,
    secrets: Option<Secrets>,
    cross_namespace: bool,
    registries: Vec<String>,
    git_hosts: Vec<String>,
    git_push: bool,
    http_hosts: Vec<String>,
    http_actions: Vec<String>,
    exec: Option<PodReach>,
    evict: Option<PodReach>,
    sends_secrets: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Kind {
    api_version: String,
    kind: String,
    plural: String,
    #[serde(flatten)]
    narrowing: Narrowing,
}

#[derive(Deserialize)]
struct Reviewed {
    #[serde(flatten)]
    kind: Kind,
    #[serde(default)]
    selector: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Rule {
    api_groups: Vec<String>,
    resources: Vec<String>,
    verbs: Vec<String>,
    #[serde(flatten)]
    narrowing: Narrowing,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Narrowing {
    namespaces: Vec<String>,
    names: Vec<String>,
    optional: bool,
    reveal_data: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Secrets {
    Use,
    Read,
}

impl Config {
    pub fn describe(self, plugin: &mut Descriptor) {
        plugin.identify("scripted", self.version.as_deref().unwrap_or(env!("CARGO_PKG_VERSION")));
        let kind = self.serves.as_ref().map(Kind::api_kind).unwrap_or_else(|| {
            let group = self.group.as_deref().unwrap_or("tests.rehook.dev");
            plugin.add_manifest(script_crd(group, self.cluster_scoped));
            ApiKind::new(format!("{group}/v1"), "Script", "scripts")
        });
        let parent = plugin.serves(kind).select(self.selector);
        if self.attach {
            parent.attach();
        }
        if self.finalize {
            parent.finalize();
        }

        self.manifests.into_iter().for_each(|manifest| plugin.add_manifest(manifest));
        self.manages.iter().for_each(|kind| kind.narrowing.apply(plugin.manages(kind.api_kind())));
        self.contributes_to.iter().for_each(|kind| kind.narrowing.apply(plugin.contributes_to(kind.api_kind())));
        self.reads.iter().for_each(|kind| kind.narrowing.apply(plugin.reads(kind.api_kind())));
        for Reviewed { kind, selector } in self.validates {
            plugin.validates(kind.api_kind()).select(selector);
        }
        for Reviewed { kind, selector } in self.mutates {
            plugin.mutates(kind.api_kind()).select(selector);
        }
        for Rule { api_groups, resources, verbs, narrowing } in &self.rules {
            let [api_groups, resources, verbs] =
                [api_groups, resources, verbs].map(|list| list.iter().map(String::as_str).collect::<Vec<_>>());
            narrowing.apply(plugin.request_rule(&api_groups, &resources, &verbs));
        }
        match self.secrets {
            Some(Secrets::Use) => plugin.request_secrets(SecretAccess::UseOnly),
            Some(Secrets::Read) => plugin.request_secrets(SecretAccess::Read),
            None => {}
        }
        if self.cross_namespace {
            plugin.request_cross_namespace();
        }
        self.registries.into_iter().for_each(|host| plugin.request_registry(host));
        if self.git_push {
            plugin.request_git_push();
        }
        self.git_hosts.into_iter().for_each(|host| plugin.request_git_host(host));
        self.http_hosts.into_iter().for_each(|host| plugin.request_http_host(host));
        self.http_actions.into_iter().for_each(|host| plugin.request_http_actions(host));
        if let Some(reach) = self.exec {
            plugin.request_exec(reach.into());
        }
        if let Some(reach) = self.evict {
            plugin.request_eviction(reach.into());
        }
        if self.sends_secrets {
            plugin.request_sending_secrets();
        }
    }
}

impl Kind {
    fn api_kind(&self) -> ApiKind {
        ApiKind::new(&self.api_version, &self.kind, &self.plural)
    }
}

impl Narrowing {
    fn apply(&self, access: &mut Access) {
        access.in_namespaces(&self.namespaces).named(&self.names);
        if self.optional {
            access.optional();
        }
        if self.reveal_data {
            access.reveal_data();
        }
    }
}

fn script_crd(group: &str, cluster_scoped: bool) -> Value {
    let anything = json!({ "type": "object", "x-kubernetes-preserve-unknown-fields": true });
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": { "name": format!("scripts.{group}") },
        "spec": {
            "group": group,
            "scope": if cluster_scoped { "Cluster" } else { "Namespaced" },
            "names": { "kind": "Script", "plural": "scripts", "singular": "script" },
            "versions": [{
                "name": "v1", "served": true, "storage": true, "subresources": { "status": {} },
                "schema": {
                    "openAPIV3Schema": { "type": "object", "properties": { "spec": anything, "status": anything } },
                },
            }],
        },
    })
}
