//! The parent of a pass, and the writes to it. Each is made only when something has changed.

use std::sync::Arc;

use rehook_core::{
    names,
    object::live::{Live, Part},
    ownership::removal::is_orphaning,
    policy::description::ParentKind,
    reason,
    result::validate::Valid,
};
use serde_json::{Value, json};

use super::Halt;
use crate::{api::ApiError, cache::Purpose, finalizers, finalizers::Finalizer, runtime::Runtime};

pub fn halt(error: &ApiError, doing: &str, refusal: &str) -> Halt {
    if error.is_conflict() || error.is_missing() { Halt::Stale } else { error.problem(doing, refusal).into() }
}

pub struct Parent<'a> {
    pub runtime: &'a Arc<Runtime>,
    pub kind: &'a ParentKind,
    /// As the server last showed it.
    pub live: Arc<Live>,
    pub was_written: bool,
    is_confirmed: bool,
}

impl std::ops::Deref for Parent<'_> {
    type Target = Live;

    fn deref(&self) -> &Live {
        &self.live
    }
}

impl<'a> Parent<'a> {
    pub fn new(runtime: &'a Arc<Runtime>, kind: &'a ParentKind, live: Arc<Live>) -> Self {
        Self { runtime, kind, live, was_written: false, is_confirmed: false }
    }

    /// Has the next [`Self::confirm`] ask the server again.
    pub fn doubt(&mut self) {
        self.is_confirmed = false;
    }

    /// Checks with the server that the parent is still the one that was evaluated. Done before anything is destroyed.
    pub async fn confirm(&mut self) -> Result<(), Halt> {
        if !self.is_confirmed {
            let live = self.runtime.reread(&self.kind.kind, &self.live.id).await?;
            // A request to orphan moves neither the generation nor the deletion time.
            let is_news = |live: &Live| is_orphaning(live) && !self.runtime.cache.waker().saw_orphaning(&self.live);
            // A CRD that lacked a field for a while leaves a copy without it in the cache, under the same version.
            if let Some(live) =
                live.as_ref().filter(|it| self.is_as_evaluated(it) && it.api_version == self.live.api_version)
                && live.value()["spec"] != self.live.value()["spec"]
            {
                self.runtime.cache.correct(Purpose::Parents, &self.live, live);
                return Err(Halt::Stale);
            }
            self.is_confirmed = live.is_some_and(|live| self.is_as_evaluated(&live) && !is_news(&live));
        }
        if self.is_confirmed { Ok(()) } else { Err(Halt::Stale) }
    }

    fn is_as_evaluated(&self, live: &Live) -> bool {
        let gist = |it: &Live| (it.generation, it.deleting, it.suspended, self.kind.selects(it));
        live.uid == self.live.uid && gist(live) == gist(&self.live) && self.runtime.serves(live)
    }

    /// The reply may carry someone else's edit, which the pass must not take for the spec that it evaluated.
    fn wrote(&mut self, written: Arc<Live>) -> Result<(), Halt> {
        self.was_written = true;
        if !self.is_as_evaluated(&written) {
            return Err(Halt::Stale);
        }
        self.live = written;
        Ok(())
    }

    pub fn is_held(&self) -> bool {
        self.live.finalizers.contains(&names::parent_finalizer(&self.runtime.plugin))
    }

    pub async fn set_finalizer(&mut self, wanted: Finalizer) -> Result<(), Halt> {
        let finalizer = names::parent_finalizer(&self.runtime.plugin);
        if Finalizer::on(&self.live, &finalizer) == wanted {
            return Ok(());
        }
        let written = finalizers::set(&self.runtime.api, &self.kind.kind, &self.live, &finalizer, wanted).await;
        match written.map_err(|error| halt(&error, "editing the parent's finalizers", reason::UNAVAILABLE))? {
            Some(written) => self.wrote(self.runtime.cache.wrote(Purpose::Parents, written, &self.live.id)),
            None => {
                self.runtime.cache.deleted(Purpose::Parents, &self.live, &self.live.id);
                if wanted == Finalizer::Present { Err(Halt::Stale) } else { Ok(()) }
            }
        }
    }

    /// Whether its status can say how it fares.
    pub fn has_conditions(&self) -> bool {
        !self.kind.attach && !self.runtime.status_shapes.known(&self.kind.kind).lacks_conditions()
    }

    /// The plugin's name, if it is only attached to this parent. It then has notes of its own.
    pub fn attached(&self) -> Option<&'a str> {
        self.kind.attach.then_some(&self.runtime.plugin)
    }

    /// Sets or removes one of the host's own annotations. Gives whether that took a write.
    pub async fn note(&mut self, key: &str, value: Option<&str>) -> Result<bool, Halt> {
        if self.live.annotation(key).as_deref() == value {
            return Ok(false);
        }
        self.annotate(json!({ "uid": self.live.uid, "annotations": { key: value } })).await.map(|()| true)
    }

    /// As [`Self::note`], provided that nothing has been written to the parent since it was seen.
    pub async fn note_if_unchanged(&mut self, key: &str, value: Option<&str>) -> Result<(), Halt> {
        self.annotate(json!({ "resourceVersion": self.live.resource_version, "annotations": { key: value } })).await
    }

    pub async fn annotate(&mut self, metadata: Value) -> Result<(), Halt> {
        let (id, patch) = (&self.live.id, json!({ "metadata": metadata }));
        let written = self.runtime.api.merge(&self.kind.kind, id, names::NOTES_MANAGER, &patch).await;
        let written = written.map_err(|error| halt(&error, "annotating the parent", reason::UNAVAILABLE))?;
        self.wrote(self.runtime.cache.wrote(Purpose::Parents, written, id))
    }

    pub async fn set_metadata(&mut self, result: &Valid) -> Result<(), Halt> {
        let manager = names::parent_manager(&self.runtime.plugin);
        let before = self.live.applied_by(&manager, Part::Main);
        let mut body = if result.wait.is_some() { before.clone() } else { self.live.bare_manifest() };
        for (field, entries) in [("labels", &result.labels), ("annotations", &result.annotations)] {
            for (key, value) in entries {
                body["metadata"][field][key] = json!(value);
            }
        }
        if body == before {
            return Ok(());
        }
        let refused = |error: &ApiError| halt(error, "labelling the parent", reason::INVALID_RESULT);
        self.apply(Part::Main, &manager, body, refused).await
    }

    pub async fn apply(
        &mut self,
        part: Part,
        manager: &str,
        body: Value,
        refused: impl FnOnce(&ApiError) -> Halt,
    ) -> Result<(), Halt> {
        let (cache, id) = (&self.runtime.cache, &self.live.id);
        let writing = cache.writing(Purpose::Parents, id, id);
        let (api, kind) = (&self.runtime.api, &self.kind.kind);
        let reply = match part {
            Part::Main => api.apply_for_text(kind, manager, &body).await,
            Part::Status => api.apply_status(kind, manager, body, Some(&self.live.resource_version)).await,
        };
        let written = reply.and_then(|text| cache.wrote_text(Purpose::Parents, id, &text, id));
        self.wrote(written.map_err(|error| refused(&error))?)?;
        writing.replied(&self.live);
        Ok(())
    }
}
