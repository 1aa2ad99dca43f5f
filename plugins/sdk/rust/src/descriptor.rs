//! What a plugin says of itself.

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{ApiKind, Crd, Result, ServedApi, Webhook, json::parse_config, schema::structural};

/// The description under construction. `rehook install` shows it to the operator, and makes the plugin's RBAC from it.
/// Plugins call the methods, and tests read the fields.
#[derive(Clone, Debug, Default)]
pub struct Descriptor {
    /// The name and version from [`Self::identify`].
    pub identity: Option<(String, String)>,
    /// The schema that the config must fit.
    pub config_schema: Option<Value>,
    /// What `install` applies, CRDs included.
    pub manifests: Vec<Value>,
    /// The kinds that the hooks run for.
    pub parents: Vec<ParentKind>,
    /// See [`Self::validates`].
    pub validating: Vec<Webhook>,
    /// See [`Self::mutates`].
    pub mutating: Vec<Webhook>,
    /// See [`Self::serves_api`].
    pub apis: Vec<ServedApi>,
    /// The rights that it asks for.
    pub requests: Vec<Access>,
    /// See [`Self::request_secrets`].
    pub secrets: Option<SecretAccess>,
    /// See [`Self::request_cross_namespace`].
    pub cross_namespace: bool,
    /// See [`Self::request_registry`].
    pub registries: Vec<String>,
    /// See [`Self::request_git_host`].
    pub git_hosts: Vec<String>,
    /// See [`Self::request_git_push`].
    pub git_push: bool,
    /// See [`Self::request_http_host`].
    pub http_hosts: Vec<String>,
    /// See [`Self::request_http_actions`].
    pub http_actions: Vec<String>,
    /// See [`Self::request_exec`].
    pub exec: Option<PodReach>,
    /// See [`Self::request_eviction`].
    pub eviction: Option<PodReach>,
    /// See [`Self::request_sending_secrets`].
    pub sends_secrets: bool,
    /// See [`Self::request_any_login`].
    pub any_login: bool,
    config: String,
}

impl Descriptor {
    /// Runs a `describe` hook. The contract takes only the message of its failure.
    pub(crate) fn collect(config: String, hook: impl FnOnce(&mut Self) -> Result) -> Result<Self, String> {
        let mut plugin = Self { config, ..Self::default() };
        hook(&mut plugin).map_err(|failure| failure.problem().message.clone())?;
        Ok(plugin)
    }

    /// The Plugin's default name, a DNS label, and the plugin's own version. Required.
    pub fn identify(&mut self, name: impl Into<String>, version: impl Into<String>) {
        self.identity = Some((name.into(), version.into()));
    }

    /// Declares the type of the Plugin's `spec.config`, and reads it. A config that does not fit is refused.
    pub fn config<T: DeserializeOwned + JsonSchema>(&mut self) -> Result<T> {
        self.set_config_schema(structural::<T>());
        parse_config(&self.config)
    }

    /// An OpenAPI v3 schema for the config, in place of the one that [`Self::config`] derived.
    pub fn set_config_schema(&mut self, schema: Value) {
        self.config_schema = Some(schema);
    }

    /// Installs this CRD, with the status that the host writes, and runs the hooks for each of its objects.
    pub fn serves_crd(&mut self, crd: Crd) -> &mut ParentKind {
        self.add_manifest(crd.parent_manifest());
        self.serves(crd.kind)
    }

    /// Runs the hooks for each object of a kind that is defined elsewhere.
    pub fn serves(&mut self, kind: ApiKind) -> &mut ParentKind {
        self.parents.push_mut(ParentKind { kind, finalize: false, attach: false, selector: String::new() })
    }

    /// Serves a kind through the aggregation layer, with objects that are derived from those of `parent`, a kind in
    /// [`Self::serves`]. No CRD is installed: of the definition, the names, the scope, the types and the columns count.
    pub fn serves_api(&mut self, definition: Crd, parent: ApiKind) -> &mut ServedApi {
        #[cfg(target_arch = "wasm32")]
        crate::wasm::on_demand::link_apis();
        self.apis.push_mut(ServedApi::new(definition.plain_manifest(), parent))
    }

    /// Runs [`Plugin::validate`](crate::Plugin::validate) on requests for this kind.
    pub fn validates(&mut self, kind: ApiKind) -> &mut Webhook {
        self.validating.push_mut(Webhook::new(kind))
    }

    /// Runs [`Plugin::mutate`](crate::Plugin::mutate) on requests for this kind.
    pub fn mutates(&mut self, kind: ApiKind) -> &mut Webhook {
        self.mutating.push_mut(Webhook::new(kind))
    }

    /// Installs the CRD of a kind that the hooks do not run for. Rights on it are asked for separately.
    pub fn add_crd(&mut self, crd: Crd) {
        self.add_manifest(crd.plain_manifest());
    }

    /// An object for `install` to apply. Allowed are CRDs, Namespaces, unaggregated ClusterRoles, and
    /// ValidatingAdmissionPolicies (with bindings) on the plugin's own kinds.
    pub fn add_manifest(&mut self, manifest: Value) {
        self.manifests.push(manifest);
    }

    /// Asks to create, change and delete children of this kind.
    pub fn manages(&mut self, kind: ApiKind) -> &mut Access {
        self.request(Right::Manage(kind))
    }

    /// Asks to contribute fields to objects of this kind.
    pub fn contributes_to(&mut self, kind: ApiKind) -> &mut Access {
        self.request(Right::Contribute(kind))
    }

    /// Asks to look up objects of this kind.
    pub fn reads(&mut self, kind: ApiKind) -> &mut Access {
        self.request(Right::Read(kind))
    }

    /// Asks for any other RBAC rule, such as `bind` or a wildcard.
    pub fn request_rule(&mut self, api_groups: &[&str], resources: &[&str], verbs: &[&str]) -> &mut Access {
        self.request(Right::Rule { api_groups: owned(api_groups), resources: owned(resources), verbs: owned(verbs) })
    }

    /// Asks to see Secrets' data, or to log in with Secrets. The highest level asked for counts.
    pub fn request_secrets(&mut self, level: SecretAccess) {
        self.secrets = self.secrets.max(Some(level));
    }

    /// Asks that a namespaced parent may read and write in other namespaces, and have cluster-scoped children.
    pub fn request_cross_namespace(&mut self) {
        self.cross_namespace = true;
    }

    /// Asks to read from a registry: `host`, `host:port`, `*.domain` or `*`.
    pub fn request_registry(&mut self, host: impl Into<String>) {
        self.registries.push(host.into());
    }

    /// Asks to reach a git host, named as a registry is.
    pub fn request_git_host(&mut self, host: impl Into<String>) {
        self.git_hosts.push(host.into());
    }

    /// Asks to push to the git hosts that it may reach.
    pub fn request_git_push(&mut self) {
        self.git_push = true;
    }

    /// Asks to read from an HTTP server, named as a registry is.
    pub fn request_http_host(&mut self, host: impl Into<String>) {
        #[cfg(target_arch = "wasm32")]
        crate::wasm::on_demand::link_outside_requests();
        self.http_hosts.push(host.into());
    }

    /// Asks to send actions to an HTTP server, named as a registry is.
    pub fn request_http_actions(&mut self, host: impl Into<String>) {
        #[cfg(target_arch = "wasm32")]
        crate::wasm::on_demand::link_outside_requests();
        self.http_actions.push(host.into());
    }

    /// Asks to run commands in Pods. The widest reach asked for counts.
    pub fn request_exec(&mut self, reach: PodReach) {
        #[cfg(target_arch = "wasm32")]
        crate::wasm::on_demand::link_outside_requests();
        self.exec = self.exec.max(Some(reach));
    }

    /// Asks to evict Pods. The widest reach asked for counts.
    pub fn request_eviction(&mut self, reach: PodReach) {
        #[cfg(target_arch = "wasm32")]
        crate::wasm::on_demand::link_outside_requests();
        self.eviction = self.eviction.max(Some(reach));
    }

    /// Asks to give Secrets' values to servers and commands, in the body or the input of an action.
    pub fn request_sending_secrets(&mut self) {
        #[cfg(target_arch = "wasm32")]
        crate::wasm::on_demand::link_outside_requests();
        self.sends_secrets = true;
    }

    /// Asks to log in with any Secret that a parent names, even one that is not marked for the host.
    /// Only for a kind whose author can read the Secrets of its namespace anyway.
    pub fn request_any_login(&mut self) {
        self.any_login = true;
    }

    fn request(&mut self, right: Right) -> &mut Access {
        self.requests.push_mut(Access {
            right,
            namespaces: Vec::new(),
            names: Vec::new(),
            optional: false,
            reveal_data: false,
        })
    }
}

/// How much of a Secret a plugin may know.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SecretAccess {
    /// The host generates Secrets and logs in with them. The hook sees only certificates and public keys.
    UseOnly,
    /// The hook sees the data too.
    Read,
}

/// Which Pods commands and evictions reach.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum PodReach {
    /// Those that are the parent's children, or that a built-in workload among them controls.
    Children,
    /// Also those under the children of the plugin's other parents, in the same namespace.
    Plugin,
    /// Any that the plugin's rights cover.
    Any,
}

/// A kind of parent, and its options.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ParentKind {
    /// The kind.
    pub kind: ApiKind,
    /// See [`Self::finalize`].
    pub finalize: bool,
    /// See [`Self::attach`].
    pub attach: bool,
    /// See [`Self::select`].
    pub selector: String,
}

impl ParentKind {
    /// Holds each parent until the `finalize` hook has finished with it.
    pub fn finalize(&mut self) -> &mut Self {
        self.finalize = true;
        self
    }

    /// The kind has a controller of its own: the host leaves its status alone, and reports by events.
    pub fn attach(&mut self) -> &mut Self {
        self.attach = true;
        self
    }

    /// Limits an attached kind to the objects that match this label selector.
    pub fn select(&mut self, selector: impl Into<String>) -> &mut Self {
        self.selector = selector.into();
        self
    }
}

/// What a request for rights is for.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Right {
    /// Children of this kind.
    Manage(ApiKind),
    /// Contributions to this kind.
    Contribute(ApiKind),
    /// Look-ups of this kind.
    Read(ApiKind),
    /// An RBAC rule.
    Rule {
        /// Its `apiGroups`.
        api_groups: Vec<String>,
        /// Its `resources`.
        resources: Vec<String>,
        /// Its `verbs`.
        verbs: Vec<String>,
    },
}

/// A request for rights, which its methods narrow.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Access {
    /// What it is for.
    pub right: Right,
    /// Empty means all.
    pub namespaces: Vec<String>,
    /// Empty means all.
    pub names: Vec<String>,
    /// See [`Self::optional`].
    pub optional: bool,
    /// See [`Self::reveal_data`].
    pub reveal_data: bool,
}

impl Access {
    /// Only in these namespaces.
    pub fn in_namespaces(&mut self, namespaces: impl IntoIterator<Item: AsRef<str>>) -> &mut Self {
        self.namespaces = owned(namespaces);
        self
    }

    /// Only objects with these names. Kubernetes cannot limit `create` by name, so this is not for children.
    pub fn named(&mut self, names: impl IntoIterator<Item: AsRef<str>>) -> &mut Self {
        self.names = owned(names);
        self
    }

    /// The plugin may start on a cluster that does not serve the kind.
    pub fn optional(&mut self) -> &mut Self {
        self.optional = true;
        self
    }

    /// Only for Secrets: the hook sees the data of those that this request covers, with no `Read` for the rest.
    pub fn reveal_data(&mut self) -> &mut Self {
        self.reveal_data = true;
        self
    }
}

pub(crate) fn owned(texts: impl IntoIterator<Item: AsRef<str>>) -> Vec<String> {
    texts.into_iter().map(|text| text.as_ref().to_owned()).collect()
}
