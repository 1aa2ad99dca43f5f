//! Tries a candidate's webhooks on the objects that are stored, before the API server ever calls them.

use std::{
    collections::{BTreeMap, HashSet},
    sync::Arc,
};

use futures::{StreamExt, TryStreamExt, stream};
use rehook_core::{
    Problem,
    key::HostKey,
    object::{ApiKind, Name, ObjectId, kept::KeptFields, live::Live, text_at},
    policy::{
        limits::Limits,
        selection::Selected,
        webhook::{AdmissionHook, Operation, Webhook},
    },
    problem::truncate,
    reason,
    schema::crd,
};
use rehook_engine::{
    changeset::Loss,
    review::{self, Request},
};
use rehook_install::is_own;
use serde_json::{Value, json};

use crate::{
    api::{Api, crds},
    call::{ReviewContext, Reviewer},
    revisions::LoadedRevision,
};

const OBJECTS_AT_ONCE: usize = 4;
/// Whom the hooks take the requests to be from.
const USER: &str = "system:rehook:rehearsal";

pub struct StoredRehearsal<'a> {
    /// The host's own.
    pub api: &'a Api,
    pub plugin: &'a str,
    pub key: Option<Arc<HostKey>>,
    pub limits: Limits,
    pub selected: &'a Selected,
    pub active: Option<&'a LoadedRevision>,
    pub candidate: &'a LoadedRevision,
}

/// What the candidate would do, and the serving module does not.
#[derive(Default)]
pub struct StoredFindings {
    /// Each needs an approval, and has a line that names the object and the field.
    pub objections: Vec<(Loss, String)>,
    /// How many objects those are about.
    pub objects: u32,
    pub unconvertible: Vec<String>,
    /// The served objects that would be new or different, which is no loss.
    pub changes: Vec<String>,
}

/// By what they are about, so that a reworded refusal is no new one.
type Objections = BTreeMap<String, String>;

/// The key of an object that cannot be converted.
const UNCONVERTIBLE: &str = "";

impl StoredRehearsal<'_> {
    /// Fails only if the cluster cannot be read, which says nothing of the candidate.
    pub async fn run(&self) -> Result<StoredFindings, Problem> {
        let (module, mut found) = (self.candidate.description(), StoredFindings::default());
        let is_alike =
            |it: &LoadedRevision| it.key == self.candidate.key && it.grants.webhooks == self.candidate.grants.webhooks;
        if self.active.is_some_and(is_alike) {
            return Ok(found);
        }
        let mut affected = HashSet::new();
        for (uid, about, line) in self.lost_with_versions().await? {
            found.objections.push((Loss::of_stored_object(&uid, about), truncate(&line, 600)));
            affected.insert(uid);
        }
        if !module.needs_webhooks() {
            return Ok(StoredFindings { objects: affected.len() as u32, ..found });
        }
        let context = ReviewContext::new(self.api, self.plugin, self.key.clone()).await?;
        let candidate = context.reviewer(self.candidate, self.limits, "");
        let active = self.active.map(|active| context.reviewer(active, self.limits, ""));

        let webhooks = module.granted_webhooks(&self.candidate.grants).map(|webhook| webhook.kind.clone());
        let mut kinds: Vec<ApiKind> = Vec::new();
        for kind in module.converted_crds().map(crd::stored_kind).chain(webhooks) {
            if !kinds.iter().any(|known| known.same_objects(&kind)) {
                kinds.push(kind);
            }
        }
        for kind in kinds {
            let (objects, trial) = self.read(&kind).await?;
            let (candidate, active, trial, objects) = (&candidate, &active, &trial, &objects);
            let compare = |index: usize| async move {
                let mut new = trial.objections(candidate, &objects[index]).await?;
                if let Some(active) = active.as_ref().filter(|_| !new.is_empty()) {
                    let old = trial.objections(active, &objects[index]).await?;
                    new.retain(|about, _| !old.contains_key(about));
                }
                Ok::<_, Problem>(new)
            };
            let all: Vec<Objections> =
                stream::iter(0..objects.len()).map(compare).buffered(OBJECTS_AT_ONCE).try_collect().await?;
            for (object, (about, what)) in
                objects.iter().zip(all).flat_map(|(object, new)| new.into_iter().map(move |it| (object, it)))
            {
                if about == UNCONVERTIBLE {
                    found.unconvertible.push(truncate(&what, 600));
                } else {
                    let line = truncate(&format!("{} {what}", object.id), 600);
                    found.objections.push((Loss::of_stored_object(&object.uid, about), line));
                    affected.insert(object.uid.clone());
                }
            }
        }
        Ok(StoredFindings { objects: affected.len() as u32, ..found })
    }

    /// The values that only a version has which the candidate drops. Each comes with its object's UID, and in a line.
    async fn lost_with_versions(&self) -> Result<Vec<(String, String, String)>, Problem> {
        let mut lost = Vec::new();
        for old in Vec::from_iter(self.active.iter().flat_map(|active| active.description().converted_crds())) {
            let kind = crd::stored_kind(old);
            let Some(new) = self.candidate.description().crd(kind.group(), &kind.kind) else { continue };
            let dropped = Vec::from_iter(crd::served_versions(old).filter(|it| crd::version(new, it).is_none()));
            if dropped.is_empty() {
                continue;
            }
            let listed = self.api.as_installer(self.plugin).list_metadata(&kind, "", &[], |object| object).await;
            for mut object in listed.map_err(|it| it.problem(format_args!("listing {kind}"), reason::UNAVAILABLE))?.0 {
                let kept = KeptFields::take(&mut object);
                for (version, field) in
                    dropped.iter().flat_map(|it| kept.only_in(it).into_iter().map(move |field| (it, field)))
                {
                    let line = format!("{} would lose {field}, which only {version} has", ObjectId::of(&object));
                    lost.push((text_at(&object, "/metadata/uid").to_owned(), format!("{version} {field}"), line));
                }
            }
        }
        Ok(lost)
    }

    /// The kind's objects in the version that they are stored in, since the candidate's may not be served yet.
    async fn read(&self, kind: &ApiKind) -> Result<(Vec<Live>, Trial<'_>), Problem> {
        let module = self.candidate.description();
        let failed = |error: crate::api::ApiError| error.problem(format_args!("listing {kind}"), reason::UNAVAILABLE);
        let mut trial = Trial { selected: self.selected, converts: false, namespaces: BTreeMap::new() };
        let mut kind = kind.clone();
        if let Some(own) = module.crd(kind.group(), &kind.kind) {
            let live = self.api.get(&crds(), "", text_at(own, "/metadata/name")).await.map_err(failed)?;
            let Some(live) = live else { return Ok((Vec::new(), trial)) };
            (kind, trial.converts) = (crd::served_kind(&live), crd::is_converted(own) && is_own(&live, self.plugin));
        }
        let webhooks: Vec<&Webhook> = module.webhooks.iter().filter(|it| it.kind.same_objects(&kind)).collect();
        // A conversion is for every object of the kind, whichever Plugin serves it.
        let (api, places) = match trial.converts {
            true => (self.api.as_installer(self.plugin), vec![""]),
            false => (self.api.as_plugin(self.plugin), self.selected.places()),
        };
        let is_shared = |selector: &&str| !trial.converts && webhooks.iter().all(|it| it.selector == *selector);
        let selector = webhooks.first().map(|it| &*it.selector).filter(is_shared).unwrap_or_default();
        let mut objects = Vec::new();
        for place in places {
            objects.extend(api.list(&kind, place, &[("labelSelector", selector)], |it| it).await.map_err(failed)?.0);
        }
        let (api, namespaces) = (self.api.as_plugin(self.plugin), ApiKind::new("v1", "Namespace", "namespaces"));
        for selector in webhooks.iter().map(|it| &it.namespace_selector).filter(|it| !it.is_empty()) {
            match api.list(&namespaces, "", &[("labelSelector", selector)], |it| it.id.name).await {
                // A Plugin that is limited to namespaces cannot list them, so each is taken to match.
                Err(error) if error.is_denied() => {}
                listed => {
                    drop(trial.namespaces.insert(selector.clone(), listed.map_err(failed)?.0.into_iter().collect()))
                }
            }
        }
        Ok((objects, trial))
    }
}

/// How the objects of one kind are tried.
struct Trial<'a> {
    selected: &'a Selected,
    converts: bool,
    /// The namespaces that each selector matches.
    namespaces: BTreeMap<String, HashSet<Name>>,
}

impl Trial<'_> {
    async fn objections(&self, reviewer: &Reviewer<'_>, stored: &Live) -> Result<Objections, Problem> {
        let (revision, mut found) = (reviewer.revision, Objections::new());
        let (module, mut object) = (&revision.module, stored.value());
        match if self.converts { review::round_trips(reviewer, module, &object).await } else { Ok(Vec::new()) } {
            Err(problem) => return Ok([(UNCONVERTIBLE.into(), problem.message)].into()),
            Ok(trips) => {
                for (trip, fault) in trips.iter().flat_map(|trip| trip.faults.iter().map(move |fault| (trip, fault))) {
                    let what =
                        format!("would lose something in {} and back: {fault}", text_at(&trip.object, "/apiVersion"));
                    found.insert(what.clone(), what);
                }
            }
        }
        for hook in AdmissionHook::ALL {
            let mut granted = module.description.granted_webhooks(&revision.grants);
            let Some(webhook) = granted.find(|it| it.hook == hook && it.is_for(&stored.id)) else { continue };
            if stored.deleting || !self.covers(reviewer, webhook, stored) {
                continue;
            }
            let verdict = match review::admit(reviewer, module, webhook, request(webhook, stored, &object)).await {
                Ok(verdict) => verdict,
                Err(problem) if problem.is_outage() => return Err(problem),
                Err(problem) => {
                    found.insert(
                        format!("{} fails", hook.name()),
                        format!("would fail its review: {}", problem.explain()),
                    );
                    continue;
                }
            };
            found.extend(
                verdict.refusals.iter().map(|it| (format!("refused {}", it.field), format!("would be refused: {it}"))),
            );
            found.extend(
                verdict.differences().iter().map(|it| (format!("changed {it}"), format!("would be changed at {it}"))),
            );
            object = verdict.change.map_or(object, |(_, after)| after);
        }
        Ok(found)
    }

    fn covers(&self, reviewer: &Reviewer<'_>, webhook: &Webhook, object: &Live) -> bool {
        let (module, id) = (reviewer.revision.description(), &object.id);
        let namespace = if id.is("", "Namespace") { &id.name } else { &id.namespace };
        let matching = self.namespaces.get(&webhook.namespace_selector).filter(|_| !namespace.is_empty());
        module.covers(webhook, self.selected, id, &object.labels) && matching.is_none_or(|all| all.contains(namespace))
    }
}

/// The object's next edit if the hook sees edits, and else its creation or its deletion.
fn request(webhook: &Webhook, stored: &Live, object: &Value) -> Request {
    let operations = webhook.operations();
    let operation = operations.iter().find(|it| **it == Operation::Update).unwrap_or(&operations[0]);
    let old_object = (*operation != Operation::Create).then(|| stored.value());
    Request { operation: *operation, object: object.clone(), old_object, user: json!({ "username": USER }) }
}
