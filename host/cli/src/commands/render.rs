//! `rehook render`

use std::{path::PathBuf, sync::Arc};

use anyhow::{Context as _, Result, anyhow, bail};
use rehook_core::{
    description::Description,
    grants::Grants,
    limits::Limits,
    object::{ObjectId, group_of, text_at},
    ports::{Ending, Hook, Input},
    validate::{Context, validate},
};
use serde_json::{Map, Value};

use super::Global;
use crate::{
    console,
    module::{LoadedModule, ModuleArgs},
    offline::{EmptyCluster, SERVER_VERSION},
    settings::{ConfigArgs, GrantArgs},
    yaml,
};

#[derive(clap::Args)]
pub struct Render {
    #[command(flatten)]
    module: ModuleArgs,
    /// A YAML or JSON file with one or more parents, or - for stdin
    #[arg(value_name = "PARENT")]
    parents: PathBuf,
    #[command(flatten)]
    config: ConfigArgs,
    #[command(flatten)]
    grants: GrantArgs,
}

impl Render {
    pub async fn execute(self, global: &Global) -> Result<()> {
        let documents = yaml::read_objects(&self.parents)?;
        let config = self.config.over(&Map::new())?;
        let module = self.module.load().await?;
        let description = module.describe(&config, &Limits::default())?;
        let renderer = Renderer {
            module: &module,
            grants: description.grants().union(&self.grants.grants()),
            cluster: Arc::new(EmptyCluster::new(description.clone())),
            description: &description,
            config: Value::Object(config).to_string().into(),
        };

        let source = yaml::source_name(&self.parents);
        let (parents, others): (Vec<_>, Vec<_>) = documents.into_iter().partition(|document| {
            let object = &document.value;
            description.parent(group_of(text_at(object, "/apiVersion")), text_at(object, "/kind")).is_some()
        });
        for other in others {
            let (id, api_version) = (ObjectId::of(&other.value), text_at(&other.value, "/apiVersion"));
            console::note(format!("{source}:{}: skipped {id} ({api_version}), which is no parent", other.line));
        }
        if parents.is_empty() {
            let served: Vec<String> = description.parents.iter().map(|parent| parent.kind.to_string()).collect();
            bail!("{source} holds no parent; {} serves {}", description.name, served.join(", "));
        }

        let mut children = Vec::new();
        for parent in parents {
            let subject = format!("{source}:{}: {}", parent.line, ObjectId::of(&parent.value));
            let rendered = tokio::task::block_in_place(|| renderer.render(parent.value, global.namespace.as_deref()));
            children.extend(rendered.context(subject.trim_end().to_owned())?);
        }
        global.console().print_list(&children)
    }
}

struct Renderer<'a> {
    module: &'a LoadedModule,
    description: &'a Description,
    grants: Grants,
    cluster: Arc<EmptyCluster>,
    config: Arc<str>,
}

impl Renderer<'_> {
    fn render(&self, parent: Value, namespace: Option<&str>) -> Result<Vec<Value>> {
        let parent = self.cluster.admit(parent, namespace)?;
        let id = ObjectId::of(&parent);
        let input = Input {
            plugin: self.description.name.clone(),
            parent_id: id.clone(),
            parent_uid: text_at(&parent, "/metadata/uid").to_owned(),
            parent: parent.to_string().into(),
            children: Vec::new(),
            config: self.config.clone(),
            server_version: SERVER_VERSION.into(),
            now: jiff::Timestamp::now(),
        };
        let call = self.module.hooks.call(Hook::Reconcile, Arc::new(input), self.cluster.clone(), &Limits::default());
        match call.ending {
            Ending::Success => {}
            Ending::Failure { problem, .. } | Ending::Fault(problem) => bail!(console::explain(&problem)),
            Ending::Pending => bail!("the hook waits for a read that cannot be answered offline"),
        }
        if let Some(wait) = &call.desired.wait {
            console::note(format!("{id} is waiting, so more children may follow: {}", console::explain(wait)));
        }
        let kinds = |api_version: &str, kind: &str| Some(self.cluster.kind(api_version, kind));
        let context = Context { parent: &id, grants: &self.grants, declared: self.description, kinds: &kinds };
        let valid = validate(&call.desired, &context).map_err(|problem| anyhow!(console::explain(&problem)))?;
        for push in &valid.pushes {
            console::note(format!("{id} would push to {:?}: {}", push.repository.url, push.summary()));
        }
        Ok(valid.manifests().cloned().collect())
    }
}
