//! `rehook:plugin/description`.

use rehook_core::{
    Problem,
    policy::{
        description::{ParentKind, Request, Subject},
        grants::SecretAccess,
        webhook::{AdmissionHook, Webhook},
    },
    reason,
};
use serde_json::Value;
use wasmtime::{Result, component::Resource, format_err};

use super::{State, Task};
use crate::{
    abi::description::{self as abi, ApiKind, Descriptor},
    positions::{ParentPosition, RequestPosition, WebhookPosition},
};

type This = Resource<Descriptor>;

impl State {
    pub(super) fn parse(&mut self, json: String, what: &str) -> Result<Value> {
        serde_json::from_str(&self.budget.accept_json(json)?).map_err(|error| {
            let message = format!("{what} from `describe` is not JSON: {error}; fix the plugin");
            Problem::new(reason::INVALID_DESCRIPTION, message).into()
        })
    }

    fn add_request(&mut self, subject: Subject) -> Result<Resource<RequestPosition>> {
        self.description.requests.push(Request::new(subject));
        Ok(self.handles.push(RequestPosition(self.description.requests.len() - 1))?)
    }

    fn request(&mut self, handle: &Resource<RequestPosition>) -> Result<&mut Request> {
        Ok(&mut self.description.requests[self.handles.get(handle)?.0])
    }

    fn add_webhook(&mut self, hook: AdmissionHook, kind: ApiKind) -> Result<Resource<WebhookPosition>> {
        self.description.webhooks.push(Webhook::new(hook, self.budget.accept(kind)?.into()));
        Ok(self.handles.push(WebhookPosition(self.description.webhooks.len() - 1))?)
    }

    fn webhook(&mut self, handle: &Resource<WebhookPosition>) -> Result<&mut Webhook> {
        Ok(&mut self.description.webhooks[self.handles.get(handle)?.0])
    }

    fn parent_kind(&mut self, handle: &Resource<ParentPosition>) -> Result<&mut ParentKind> {
        Ok(&mut self.description.parents[self.handles.get(handle)?.0])
    }
}

impl abi::Host for State {}

impl abi::HostDescriptor for State {
    fn config(&mut self, _: This) -> Result<String> {
        match &self.task {
            Task::Describe { config } => Ok(config.to_string()),
            Task::Hook { .. } | Task::Function { .. } => Err(format_err!("only `describe` has a descriptor")),
        }
    }

    fn identify(&mut self, _: This, name: String, version: String) -> Result<()> {
        self.description.name = self.budget.accept(name)?;
        self.description.version = self.budget.accept(version)?;
        Ok(())
    }

    fn set_config_schema(&mut self, _: This, schema: String) -> Result<()> {
        self.description.config_schema = Some(self.parse(schema, "the config schema")?);
        Ok(())
    }

    fn add_manifest(&mut self, _: This, manifest: String) -> Result<()> {
        let manifest = self.parse(manifest, &format!("static manifest {}", self.description.manifests.len() + 1))?;
        self.description.manifests.push(manifest);
        Ok(())
    }

    fn serves(&mut self, _: This, kind: ApiKind) -> Result<Resource<ParentPosition>> {
        let kind = self.budget.accept(kind)?.into();
        self.description.parents.push(ParentKind::new(kind));
        Ok(self.handles.push(ParentPosition(self.description.parents.len() - 1))?)
    }

    fn validates(&mut self, _: This, kind: ApiKind) -> Result<Resource<WebhookPosition>> {
        self.add_webhook(AdmissionHook::Validate, kind)
    }

    fn mutates(&mut self, _: This, kind: ApiKind) -> Result<Resource<WebhookPosition>> {
        self.add_webhook(AdmissionHook::Mutate, kind)
    }

    fn manages(&mut self, _: This, kind: ApiKind) -> Result<Resource<RequestPosition>> {
        let kind = self.budget.accept(kind)?.into();
        self.add_request(Subject::Manages(kind))
    }

    fn contributes_to(&mut self, _: This, kind: ApiKind) -> Result<Resource<RequestPosition>> {
        let kind = self.budget.accept(kind)?.into();
        self.add_request(Subject::ContributesTo(kind))
    }

    fn reads(&mut self, _: This, kind: ApiKind) -> Result<Resource<RequestPosition>> {
        let kind = self.budget.accept(kind)?.into();
        self.add_request(Subject::Reads(kind))
    }

    fn request_rule(
        &mut self,
        _: This,
        api_groups: Vec<String>,
        resources: Vec<String>,
        verbs: Vec<String>,
    ) -> Result<Resource<RequestPosition>> {
        let rule = Subject::Rule {
            api_groups: self.budget.accept(api_groups)?,
            resources: self.budget.accept(resources)?,
            verbs: self.budget.accept(verbs)?,
        };
        self.add_request(rule)
    }

    fn request_secrets(&mut self, _: This, level: abi::SecretAccess) -> Result<()> {
        self.description.secrets = self.description.secrets.max(match level {
            abi::SecretAccess::UseOnly => SecretAccess::Use,
            abi::SecretAccess::Read => SecretAccess::Read,
        });
        Ok(())
    }

    fn request_cross_namespace(&mut self, _: This) -> Result<()> {
        self.description.cross_namespace = true;
        Ok(())
    }

    fn request_git_host(&mut self, _: This, host: String) -> Result<()> {
        self.description.remote.git_hosts.push(self.budget.accept(host)?);
        Ok(())
    }

    fn request_http_host(&mut self, _: This, host: String) -> Result<()> {
        self.description.remote.http_hosts.push(self.budget.accept(host)?);
        Ok(())
    }

    fn request_http_actions(&mut self, _: This, host: String) -> Result<()> {
        self.description.remote.http_actions.push(self.budget.accept(host)?);
        Ok(())
    }

    fn request_exec(&mut self, _: This, reach: abi::PodReach) -> Result<()> {
        self.description.remote.exec = self.description.remote.exec.max(Some(reach.into()));
        Ok(())
    }

    fn request_eviction(&mut self, _: This, reach: abi::PodReach) -> Result<()> {
        self.description.remote.evict = self.description.remote.evict.max(Some(reach.into()));
        Ok(())
    }

    fn request_sending_secrets(&mut self, _: This) -> Result<()> {
        self.description.remote.send_secrets = true;
        Ok(())
    }

    fn request_any_login(&mut self, _: This) -> Result<()> {
        self.description.remote.any_login = true;
        Ok(())
    }

    fn request_git_push(&mut self, _: This) -> Result<()> {
        self.description.remote.git_push = true;
        Ok(())
    }

    fn request_registry(&mut self, _: This, host: String) -> Result<()> {
        self.description.remote.registries.push(self.budget.accept(host)?);
        Ok(())
    }

    fn drop(&mut self, _: This) -> Result<()> {
        Ok(())
    }
}

impl abi::HostParentKind for State {
    fn finalize(&mut self, this: Resource<ParentPosition>) -> Result<()> {
        self.parent_kind(&this)?.finalize = true;
        Ok(())
    }

    fn attach(&mut self, this: Resource<ParentPosition>) -> Result<()> {
        self.parent_kind(&this)?.attach = true;
        Ok(())
    }

    fn select(&mut self, this: Resource<ParentPosition>, selector: String) -> Result<()> {
        self.parent_kind(&this)?.selector = self.budget.accept(selector)?;
        Ok(())
    }

    fn drop(&mut self, this: Resource<ParentPosition>) -> Result<()> {
        self.release(this)
    }
}

impl abi::HostWebhook for State {
    fn on(&mut self, this: Resource<WebhookPosition>, what: abi::Operation) -> Result<()> {
        let operations = &mut self.webhook(&this)?.operations;
        if let Err(place) = operations.binary_search(&what.into()) {
            operations.insert(place, what.into());
        }
        Ok(())
    }

    fn select(&mut self, this: Resource<WebhookPosition>, selector: String) -> Result<()> {
        self.webhook(&this)?.selector = self.budget.accept(selector)?;
        Ok(())
    }

    fn select_namespaces(&mut self, this: Resource<WebhookPosition>, selector: String) -> Result<()> {
        self.webhook(&this)?.namespace_selector = self.budget.accept(selector)?;
        Ok(())
    }

    fn fail_closed(&mut self, this: Resource<WebhookPosition>) -> Result<()> {
        self.webhook(&this)?.fail_closed = true;
        Ok(())
    }

    fn drop(&mut self, this: Resource<WebhookPosition>) -> Result<()> {
        self.release(this)
    }
}

impl abi::HostAccess for State {
    fn in_namespaces(&mut self, this: Resource<RequestPosition>, namespaces: Vec<String>) -> Result<()> {
        let namespaces = self.budget.accept(namespaces)?;
        self.request(&this)?.namespaces.extend(namespaces);
        Ok(())
    }

    fn named(&mut self, this: Resource<RequestPosition>, names: Vec<String>) -> Result<()> {
        let names = self.budget.accept(names)?;
        self.request(&this)?.names.extend(names);
        Ok(())
    }

    fn reveal_data(&mut self, this: Resource<RequestPosition>) -> Result<()> {
        self.request(&this)?.reveal_data = true;
        Ok(())
    }

    fn optional(&mut self, this: Resource<RequestPosition>) -> Result<()> {
        self.request(&this)?.optional = true;
        Ok(())
    }

    fn drop(&mut self, this: Resource<RequestPosition>) -> Result<()> {
        self.release(this)
    }
}
