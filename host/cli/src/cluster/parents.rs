//! Finds the parent that `KIND/NAME` means, and the Plugin that serves it.

use anyhow::{Context, Result, bail};
use http::header::CONTENT_TYPE;
use rehook_api::{Plugin, Revision};
use rehook_controller::object_path;
use rehook_core::{
    object::{ApiKind, live::Live},
    policy::canary,
};
use serde_json::{Value, json};

use super::{Cluster, status_code};
use crate::settings::{parse_parent, parse_plugin_name};

#[derive(clap::Args)]
pub struct ParentArgs {
    /// The parent, such as webapp/shop
    #[arg(value_name = "KIND/NAME", value_parser = parse_parent)]
    pub parent: (String, String),
    /// The Plugin, if several serve the parent
    #[arg(long, value_name = "NAME", value_parser = parse_plugin_name)]
    pub plugin: Option<String>,
}

pub struct Parent {
    pub plugin: Plugin,
    pub kind: ApiKind,
    pub live: Live,
}

impl Parent {
    pub fn plugin_name(&self) -> &str {
        self.plugin.metadata.name.as_deref().unwrap_or_default()
    }

    /// During a rollout, a parent that has moved runs on the candidate.
    pub fn revision(&self) -> Result<&Revision> {
        let status = self.plugin.status.as_ref();
        let moved_to = status.and_then(|status| status.rollout.as_ref()).filter(|rollout| {
            let rank = canary::rank(&self.live.uid, &rollout.candidate.key());
            let mut steps = rollout.canary.iter().flat_map(|canary| &canary.steps);
            !rollout.phase.has_ended() && steps.any(|step| step.started_at.is_some() && rank <= step.cutoff)
        });
        let revision = moved_to.map(|rollout| &rollout.candidate).or_else(|| status?.active.as_ref());
        revision.with_context(|| format!("no module of {} is serving yet", self.plugin_name()))
    }
}

impl Cluster {
    /// Fails if several Plugins serve it.
    pub async fn parent(&self, args: &ParentArgs, namespace: Option<&str>) -> Result<Parent> {
        let (parent, others) = self.find_parent(args, namespace).await?;
        if !others.is_empty() {
            let names: Vec<&str> = others.iter().chain([&parent]).map(Parent::plugin_name).collect();
            bail!("several plugins serve {}: {}; choose one with --plugin", args.parent.0, names.join(", "));
        }
        Ok(parent)
    }

    /// With any of the Plugins that serve it.
    pub async fn any_parent(&self, args: &ParentArgs, namespace: Option<&str>) -> Result<Parent> {
        let (parent, others) = self.find_parent(args, namespace).await?;
        if let Some(other) = others.iter().find(|other| other.live.uid != parent.live.uid) {
            let [a, b] = [other, &parent].map(|it| format!("{}.{}", it.kind.plural, it.kind.group()));
            bail!("{} may mean {a} or {b}; write one of those", args.parent.0);
        }
        Ok(parent)
    }

    async fn find_parent(&self, args: &ParentArgs, namespace: Option<&str>) -> Result<(Parent, Vec<Parent>)> {
        let (called, name) = &args.parent;
        let serving = |plugin: Plugin| {
            let kind = plugin.status.as_ref()?.parent_kinds.iter().find(|kind| kind.is_called(called))?.clone();
            (args.plugin.is_none() || args.plugin == plugin.metadata.name).then_some((plugin, kind))
        };
        let servers: Vec<(Plugin, ApiKind)> = self.plugins().await?.into_iter().filter_map(serving).collect();
        let kind = servers.first().map(|(_, kind)| kind.kind.clone()).with_context(|| match &args.plugin {
            Some(plugin) => format!("no plugin named {plugin} serves {called}; `kubectl get plugins` lists them"),
            None => format!("no plugin serves {called}; check the spelling, or install its plugin"),
        })?;

        let client = self.client();
        let (namespace, mut found) = (namespace.unwrap_or(client.default_namespace()), Vec::new());
        for (plugin, kind) in servers {
            found.extend(self.get_any(&kind, namespace, name).await?.map(|live| Parent { plugin, kind, live }));
        }
        let id = found.first().map(|parent| parent.live.id.clone());
        let id = id.with_context(|| {
            format!("there is no {kind} {name} in the namespace {namespace}; check the name, and -n")
        })?;
        found.retain(|Parent { plugin, live, .. }| {
            plugin.spec.parents.check().is_ok_and(|selected| selected.includes(&live.id.namespace, &live.labels))
        });
        let parent =
            found.pop().with_context(|| format!("no Plugin's spec.parents selects {id}; label it, or widen one"))?;
        Ok((parent, found))
    }

    pub(super) async fn get_any(&self, kind: &ApiKind, namespace: &str, name: &str) -> Result<Option<Live>> {
        // The server answers 404 for a path of the wrong scope.
        for namespace in [namespace, ""] {
            match self.send(http::Request::get(object_path(kind, namespace, name)).body(Vec::new())?).await {
                Err(error) if status_code(&error) == Some(404) => {}
                reply => {
                    return reply.map(Live::new).map(Some).with_context(|| format!("cannot read {} {name}", kind.kind));
                }
            }
        }
        Ok(None)
    }

    /// A null removes an annotation. Gives the parent as it then is.
    pub async fn annotate(&self, Parent { kind, live, .. }: &Parent, annotations: Value) -> Result<Value> {
        let patch = json!({ "metadata": { "uid": live.uid, "annotations": annotations } });
        let path = format!("{}?fieldManager=rehook-cli", object_path(kind, &live.id.namespace, &live.id.name));
        let request = http::Request::patch(path).header(CONTENT_TYPE, "application/merge-patch+json");
        self.send(request.body(patch.to_string().into())?).await.with_context(|| format!("cannot annotate {}", live.id))
    }
}
