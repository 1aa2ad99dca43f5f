//! The APIService that sends a version's requests to the host. The plugin's account may write just that one.

use rehook_core::{
    Problem, names,
    object::{ApiKind, ObjectId, live::Live, readiness, text_at},
    policy::{description::Description, served::api_service_name},
    reason,
};
use rehook_install::{is_own, kinds, mark_owner};
use serde_json::{Value, json};

use super::{carry_over, front_proxy::FrontProxy};
use crate::{
    api::{Api, ApiError},
    authority::Identity,
};

/// With this label the API server keeps the APIService of a CRD, and undoes any change to it.
const AUTOMANAGED: &str = "kube-aggregator.kubernetes.io/automanaged";

pub fn kind() -> ApiKind {
    kinds::API_SERVICE.api_kind()
}

pub struct ApiService<'a> {
    /// As the plugin.
    pub api: Api,
    pub plugin: &'a str,
    pub name: String,
}

impl<'a> ApiService<'a> {
    pub fn new(host_api: &Api, plugin: &'a str, api_version: &str) -> Self {
        Self { api: host_api.as_plugin(plugin), plugin, name: api_service_name(api_version) }
    }

    fn failed(&self, error: &ApiError) -> Problem {
        error.problem(format_args!("the APIService {}", self.name), reason::UNAVAILABLE)
    }

    /// Absent also if it only stands for CRDs. Fails if it is someone else's.
    pub async fn own(&self) -> Result<Option<Value>, Problem> {
        match self.api.get(&kind(), "", &self.name).await.map_err(|error| self.failed(&error))? {
            Some(live) if is_own(&live, self.plugin) => Ok(Some(live)),
            Some(live) if !live["spec"]["service"].is_null() => {
                let message = format!("the APIService {} is not this plugin's; remove what serves it now", self.name);
                Err(Problem::new(reason::KIND_TAKEN, message))
            }
            _ => Ok(None),
        }
    }

    /// Fails unless the module could serve the version, and writes nothing.
    pub async fn check(&self, host_api: &Api, module: &Description, api_version: &str) -> Result<(), Problem> {
        self.own().await?;
        carry_over::replaced_crds(host_api, self.plugin, module, api_version).await?;
        FrontProxy::check(&self.api).await
    }

    /// Writes only if that is a change. It goes with its `owner`, the Plugin, even if no host runs then.
    pub async fn apply(&self, live: Option<&Value>, identity: &Identity, owner: &Live) -> Result<(), Problem> {
        let (trust, (version, group)) =
            (identity.trust.borrow().clone()?, self.name.split_once('.').unwrap_or_default());
        let spec = json!({
            "group": group, "version": version, "groupPriorityMinimum": 1000, "versionPriority": 15,
            "service": identity.endpoint.service_reference(self.plugin), "caBundle": trust.bundle(),
        });
        let owners = json!([{ "apiVersion": owner.api_version, "kind": owner.id.kind, "name": owner.id.name, "uid": owner.uid }]);
        if live.is_some_and(|live| live["spec"] == spec && live["metadata"]["ownerReferences"] == owners) {
            return Ok(());
        }
        let mut wanted = mark_owner(kinds::API_SERVICE.object("", &self.name), self.plugin);
        (wanted["spec"], wanted["metadata"]["ownerReferences"]) = (spec, owners);
        let mut patch = wanted.clone();
        (patch["metadata"]["labels"][AUTOMANAGED], patch["spec"]["insecureSkipTLSVerify"]) = (Value::Null, Value::Null);
        let written = match self.api.merge(&kind(), &ObjectId::of(&wanted), names::WEBHOOKS_MANAGER, &patch).await {
            Err(error) if error.is_missing() => self.api.apply(&kind(), names::WEBHOOKS_MANAGER, &wanted).await,
            written => written,
        };
        written.map(drop).map_err(|error| self.failed(&error))
    }

    /// Fails until the API server has reached the host.
    pub fn check_available(&self, live: Option<&Value>) -> Result<(), Problem> {
        let condition = live.and_then(|live| readiness::condition(live, "Available"));
        // One that stood for a CRD is available at first, as that was.
        if condition.is_some_and(|it| it["status"] == "True" && it["reason"] != "Local") {
            return Ok(());
        }
        let why = condition.filter(|it| it["reason"] != "Local").map(|it| format!(": {}", text_at(it, "/message")));
        let message = format!("the API server has yet to reach the host for {}{}", self.name, why.unwrap_or_default());
        Err(Problem::new(reason::UNAVAILABLE, message))
    }

    pub async fn remove(&self) -> Result<(), Problem> {
        match self.own().await {
            Ok(Some(live)) => {
                self.api.delete(&kind(), &Live::new(live)).await.map(drop).map_err(|error| self.failed(&error))
            }
            Err(problem) if problem.is_outage() => Err(problem),
            // Without the right, it is left to `uninstall`, or to the garbage collector.
            _ => Ok(()),
        }
    }
}
