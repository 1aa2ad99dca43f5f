//! Keeps the objects of `examples/` in the cluster.

use std::{
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use kube::{
    Api,
    api::{DeleteParams, DynamicObject, GroupVersionKind, Patch, PatchParams, Preconditions},
    discovery::{Scope, pinned_kind},
};
use rehook_core::{
    names,
    object::{ObjectId, text_at},
};
use serde_json::Value;
use tokio::time::{Instant, sleep};

use super::dev_cluster::DevCluster;
use crate::{
    cluster::{POLL, kinds},
    console::{self, Console},
    yaml,
};

/// The server takes a moment to follow a change to a CRD.
const ATTEMPTS_AFTER_A_SWAP: u32 = 10;
const FINALIZE_PATIENCE: Duration = Duration::from_secs(30);

struct Applied {
    /// As its file gives it.
    id: ObjectId,
    manifest: Value,
    api: Api<DynamicObject>,
    uid: Option<String>,
}

pub struct Examples<'a> {
    folder: PathBuf,
    dev_cluster: &'a DevCluster,
    console: Console,
    applied: Vec<Applied>,
}

impl<'a> Examples<'a> {
    pub fn new(project: &Path, dev_cluster: &'a DevCluster, console: Console) -> Self {
        Self { folder: project.join("examples"), dev_cluster, console, applied: Vec::new() }
    }

    /// Applies those that changed, and deletes those that went. A fault in one is shown, and stops no other.
    pub async fn sync(&mut self, plugin: &str, after_a_swap: bool) {
        let (mut wanted, mut is_complete) = (Vec::new(), true);
        for file in files(&self.folder) {
            match yaml::read_objects(&file) {
                Ok(documents) => {
                    wanted.extend(documents.into_iter().map(|it| (format!("{}:{}", file.display(), it.line), it.value)))
                }
                Err(error) => {
                    is_complete = false;
                    console::note(format!("error: {error:#}"));
                }
            }
        }
        wanted.sort_by_key(|(_, manifest)| !kinds::NAMESPACE.matches(manifest) && !kinds::CRD.matches(manifest));
        let mut retries = if after_a_swap { ATTEMPTS_AFTER_A_SWAP } else { 0 };
        for (place, manifest) in &wanted {
            while let Err(error) = self.apply(plugin, manifest).await {
                if retries == 0 {
                    // It may be one that is there already, under a misspelt kind.
                    is_complete = false;
                    console::note(format!("error: {place}: cannot apply {}: {error:#}", ObjectId::of(manifest)));
                    break;
                }
                retries -= 1;
                sleep(POLL).await;
            }
        }
        let is_wanted = |old: &Applied| wanted.iter().any(|(_, manifest)| ObjectId::of(manifest) == old.id);
        for old in self.applied.extract_if(.., |old| is_complete && !is_wanted(old)).collect::<Vec<_>>() {
            // The same object may only have gained or lost its `namespace` line.
            if self.applied.iter().all(|kept| kept.uid != old.uid) {
                self.delete(&old).await.unwrap_or_else(|error| console::note(format!("error: {error:#}")));
            }
        }
    }

    /// Makes the next sync apply them all.
    pub fn forget_manifests(&mut self) {
        self.applied.iter_mut().for_each(|applied| applied.manifest = Value::Null);
    }

    /// Deletes them all, and gives the hooks time to finalize them.
    pub async fn clear(&self) -> Result<()> {
        for applied in self.applied.iter().rev() {
            self.delete(applied).await?;
        }
        let deadline = Instant::now() + FINALIZE_PATIENCE;
        for Applied { id, api, uid, .. } in self.applied.iter().filter(|applied| !self.keeps(&applied.id)) {
            while api.get_opt(&id.name).await.map_err(words)?.is_some_and(|live| live.metadata.uid == *uid) {
                if Instant::now() >= deadline {
                    console::note(format!("warning: {id} is still being deleted"));
                    break;
                }
                sleep(POLL).await;
            }
        }
        Ok(())
    }

    async fn apply(&mut self, plugin: &str, manifest: &Value) -> Result<()> {
        // Its entry in `managedFields` marks an object as this plugin's example, also for a later run.
        let manager = format!("rehook-dev/{}", names::plugin_id(plugin));
        if self.applied.iter().any(|applied| applied.manifest == *manifest) {
            return Ok(());
        }
        let (id, api) = (ObjectId::of(manifest), self.api_for(manifest).await?);
        ensure!(!id.name.is_empty(), "it needs a metadata.name");
        let is_example = |live: &DynamicObject| {
            live.metadata.managed_fields.iter().flatten().any(|entry| entry.manager.as_deref() == Some(&*manager))
                || self.applied.iter().any(|applied| applied.uid == live.metadata.uid)
        };
        if !self.dev_cluster.is_disposable()
            && api.get_opt(&id.name).await.map_err(words)?.is_some_and(|it| !is_example(&it))
        {
            bail!("it exists, and `rehook dev` did not make it; rename the example, or choose a namespace with -n");
        }
        let params = PatchParams::apply(&manager).force().validation_strict();
        let live = api.patch(&id.name, &params, &Patch::Apply(manifest)).await.map_err(words)?;
        self.console.say(format!("Applied the example {id}"));
        self.applied.retain(|applied| applied.id != id);
        self.applied.push(Applied { id, manifest: manifest.clone(), api, uid: live.metadata.uid });
        Ok(())
    }

    async fn api_for(&self, manifest: &Value) -> Result<Api<DynamicObject>> {
        let (api_version, client) = (text_at(manifest, "/apiVersion"), self.dev_cluster.cluster.client());
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        let kind = GroupVersionKind::gvk(group, version, text_at(manifest, "/kind"));
        let found = pinned_kind(&client, &kind).await.map_err(words);
        let (resource, served) =
            found.with_context(|| format!("cannot find the kind {} in {api_version}", kind.kind))?;
        Ok(match (served.scope, text_at(manifest, "/metadata/namespace")) {
            (Scope::Cluster, _) => Api::all_with(client, &resource),
            (Scope::Namespaced, "") => Api::namespaced_with(client, &self.dev_cluster.namespace, &resource),
            (Scope::Namespaced, namespace) => Api::namespaced_with(client, namespace, &resource),
        })
    }

    /// What others have put in it would go with it.
    fn keeps(&self, id: &ObjectId) -> bool {
        id.holds_data() && !self.dev_cluster.is_disposable()
    }

    async fn delete(&self, Applied { id, api, uid, .. }: &Applied) -> Result<()> {
        if self.keeps(id) {
            self.console.say(format!("Kept the example {id}, since it may hold data"));
            return Ok(());
        }
        let params =
            DeleteParams::background().preconditions(Preconditions { uid: uid.clone(), resource_version: None });
        match api.delete(&id.name, &params).await {
            Ok(_) => self.console.say(format!("Deleted the example {id}")),
            // It is gone, or someone has made another of that name.
            Err(kube::Error::Api(status)) if [404, 409].contains(&status.code) => {}
            Err(error) => return Err(words(error).context(format!("cannot delete the example {id}"))),
        }
        Ok(())
    }
}

/// The server's own message, without the dump of its answer.
fn words(error: kube::Error) -> anyhow::Error {
    match error {
        kube::Error::Api(status) => anyhow!(status.message),
        other => anyhow!(other.to_string()),
    }
}

/// The YAML and JSON files in and below a folder, by name.
fn files(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> = fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path()).collect();
    paths.retain(|path| path.file_name().is_some_and(|name| !name.as_encoded_bytes().starts_with(b".")));
    paths.sort();
    let expand = |path: PathBuf| match path.extension().and_then(|extension| extension.to_str()) {
        _ if path.is_dir() && !path.is_symlink() => files(&path),
        Some("yaml" | "yml" | "json") => vec![path],
        _ => Vec::new(),
    };
    paths.into_iter().flat_map(expand).collect()
}
