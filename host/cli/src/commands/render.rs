//! `rehook render`

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail};
use jiff::Timestamp;
use rehook_core::{
    object::{ObjectId, list_at, text_at},
    policy::limits::Limits,
};
use rehook_offline::Scene;
use serde_json::{Map, Value};

use super::Global;
use crate::{
    cases, console,
    module::ModuleArgs,
    played::Played,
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
    /// The children that exist already. With several parents, each needs an owner reference to its own
    #[arg(long, value_name = "FILE")]
    children: Vec<PathBuf>,
    /// The other objects that the hook may look up
    #[arg(long, value_name = "FILE")]
    lookups: Vec<PathBuf>,
    /// Answers for reads outside the cluster
    #[arg(long, value_name = "FILE")]
    reads: Vec<PathBuf>,
    /// What the admission hooks are asked: `operation`, `oldObject` and `user` [default: a creation]
    #[arg(long, value_name = "FILE")]
    request: Option<PathBuf>,
    /// The time that the hook sees, such as 2025-01-01T00:00:00Z [default: the present]
    #[arg(long, value_name = "TIME")]
    now: Option<Timestamp>,
    /// Print the whole result: stages and other options, status, conditions, events, pushes and other versions
    #[arg(long)]
    full: bool,
    #[command(flatten)]
    config: ConfigArgs,
    #[command(flatten)]
    grants: GrantArgs,
}

impl Render {
    pub async fn execute(self, global: &Global) -> Result<()> {
        let documents = yaml::read_objects(&self.parents)?;
        let children = read_all(&self.children, cases::read_objects)?;
        let shared = Scene {
            now: self.now.unwrap_or_else(Timestamp::now),
            config: self.config.over(&Map::new())?,
            grants: self.grants.grants(),
            lookups: read_all(&self.lookups, cases::read_objects)?,
            canned: read_all(&self.reads, cases::read_reads)?,
            request: self.request.as_deref().map(cases::read_request).transpose()?,
            ..Scene::default()
        };
        let module = self.module.load().await?;
        let description = module.describe(&shared.config, &Limits::default())?;

        let source = yaml::source_name(&self.parents);
        let (parents, others): (Vec<_>, Vec<_>) = documents.into_iter().partition(|document| {
            let id = ObjectId::of(&document.value);
            description.parent(&id.group, &id.kind).is_some() || description.reviews(&id)
        });
        for other in others {
            let (id, api_version) = (ObjectId::of(&other.value), text_at(&other.value, "/apiVersion"));
            console::note(format!("{source}:{}: skipped {id} ({api_version}), which is no parent", other.line));
        }
        if parents.is_empty() {
            let served: Vec<String> = description.parents.iter().map(|parent| parent.kind.to_string()).collect();
            bail!("{source} holds no parent; {} serves {}", description.name, served.join(", "));
        }
        let belongs = |child: &Value, parent: &Value| parents.len() == 1 || owns(parent, child);
        if let Some(stray) = children.iter().find(|child| !parents.iter().any(|parent| belongs(child, &parent.value))) {
            bail!("{} names none of the parents as its owner; render one parent at a time", ObjectId::of(stray));
        }

        let (mut printed, mut failure) = (Vec::new(), Ok(()));
        for parent in &parents {
            let id = ObjectId::of(&parent.value);
            let subject = format!("{source}:{}: {id}", parent.line).trim_end().to_owned();
            let own = children.iter().filter(|child| belongs(child, &parent.value)).cloned().map(Into::into);
            let scene = Scene { parent: parent.value.clone(), children: own.collect(), ..shared.clone() };
            let played = Played::new(&module.hooks, scene, global.namespace.as_deref()).context(subject.clone())?;
            played.note_unanswered();
            if let Some(reviewed) = &played.reviewed {
                let warnings = reviewed.warnings.iter().cloned().chain(reviewed.faults());
                warnings.for_each(|warning| console::note(format!("warning: {id}: {warning}")));
            }
            let result = played.changes().context(subject);
            if self.full {
                printed.push(played.result());
                failure = failure.and(result.map(drop));
                continue;
            }
            // Of an object that is no parent, it shows what would be stored.
            let Some(changes) = result? else {
                match played.reviewed.and_then(|reviewed| reviewed.object) {
                    Some(object) => printed.push(object),
                    None => console::note(format!("{id} may be deleted")),
                }
                continue;
            };
            if let Some(wait) = &changes.result.wait {
                console::note(format!("{id} is waiting, so more children may follow: {}", console::explain(wait)));
            }
            for effect in &changes.effects {
                console::note(format!("{id} would {}", effect.describe()));
            }
            for action in changes.open_actions() {
                console::note(format!("{id} would {}, as the action {}", action.task.describe(), action.key));
            }
            printed.extend(changes.result.manifests().cloned());
        }
        let console = global.console();
        if self.full { console.print_objects(&printed) } else { console.print_list(&printed) }.and(failure)
    }
}

fn read_all<T>(paths: &[PathBuf], read: fn(&Path) -> Result<Vec<T>>) -> Result<Vec<T>> {
    Ok(paths.iter().map(|path| read(path)).collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
}

fn owns(parent: &Value, child: &Value) -> bool {
    let [own, theirs] = [parent, child].map(|object| text_at(object, "/metadata/namespace"));
    let is_parent = |owner: &Value| owner["kind"] == parent["kind"] && owner["name"] == parent["metadata"]["name"];
    (own == theirs || own.is_empty() || theirs.is_empty())
        && list_at(child, "/metadata/ownerReferences").iter().any(is_parent)
}
