//! Every kind that a plugin has written, kept in its status. A kind is recorded before its first child is made, so
//! that after any crash or swap the host knows where to look for children.

use std::{
    collections::{BTreeSet, HashMap},
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use rehook_core::{
    Problem, names,
    object::{ApiKind, ObjectId},
    reason,
};
use rehook_engine::call::Evaluation;
use serde_json::json;

use crate::{Api, api::plugins};

const MANAGER: &str = "rehook-child-kinds";

const BETWEEN_SEARCHES: Duration = Duration::from_secs(30);

/// The objects of a kind that carry the plugin's label. That proves no claim.
pub async fn labelled_children(api: &Api, plugin: &str, kind: &ApiKind) -> Result<Vec<ObjectId>, Problem> {
    let label = names::child_label(plugin);
    match api.list_metadata(kind, "", &[("labelSelector", &label)], |child| ObjectId::of(&child)).await {
        Ok((children, _)) => Ok(children),
        Err(error) if error.is_missing() => Ok(Vec::new()),
        Err(error) => Err(Problem::new(reason::UNAVAILABLE, format!("listing {kind}: {error}"))),
    }
}

pub struct ChildKinds {
    searched: Mutex<HashMap<ApiKind, Instant>>,
    kinds: Mutex<Vec<ApiKind>>,
    /// The host's own client, and the Plugin's name and UID. Absent for a preview, which records nothing.
    record: tokio::sync::Mutex<Option<(Api, String, String)>>,
}

impl ChildKinds {
    pub fn new(kinds: Vec<ApiKind>, record: Option<(Api, String, String)>) -> Self {
        Self { searched: Mutex::default(), kinds: Mutex::new(kinds), record: record.into() }
    }

    pub fn all(&self) -> Vec<ApiKind> {
        self.kinds.lock().clone()
    }

    /// The version in which the kind's objects are watched.
    pub fn version_of(&self, kind: &ApiKind) -> Option<ApiKind> {
        self.kinds.lock().iter().find(|known| known.same_objects(kind)).cloned()
    }

    /// The kinds of a result's children that are not on record. The parent may have more of those than were seen.
    pub fn missing_for(&self, evaluation: &Evaluation) -> BTreeSet<ApiKind> {
        let children = evaluation.outcome.iter().flat_map(|changes| changes.children());
        let kinds = children.filter(|child| child.manifest().is_some()).filter_map(|child| child.kind.as_ref());
        kinds.map(|kind| &kind.api).filter(|kind| self.version_of(kind).is_none()).cloned().collect()
    }

    /// Whether to look for a kind that is not served in another version. An optional kind may stay absent for good.
    pub fn is_due_for_search(&self, kind: &ApiKind) -> bool {
        let mut searched = self.searched.lock();
        searched.retain(|_, at| at.elapsed() < BETWEEN_SEARCHES);
        !searched.contains_key(kind) && searched.insert(kind.clone(), Instant::now()).is_none()
    }

    /// Adds kinds, each in place of any other version of it.
    pub async fn remember(&self, new: impl IntoIterator<Item = &ApiKind>) -> Result<(), Problem> {
        let record = self.record.lock().await;
        let before = self.all();
        let mut kinds = before.clone();
        for kind in new {
            kinds.retain(|known| !known.same_objects(kind));
            kinds.push(kind.clone());
        }
        kinds.sort();
        if let Some((api, name, uid)) = record.as_ref().filter(|_| kinds != before) {
            let plugins = plugins();
            let body = json!({
                "apiVersion": plugins.api_version,
                "kind": plugins.kind,
                "metadata": { "name": name, "uid": uid },
                "status": { "childKinds": kinds },
            });
            let written = api.apply_status(&plugins, MANAGER, body, None).await;
            written.map_err(|error| error.problem("recording a kind on the Plugin", reason::UNAVAILABLE))?;
        }
        *self.kinds.lock() = kinds;
        Ok(())
    }
}
