//! A revision as its two objects.

use porch_kpt::{KPTFILE, Kptfile};
use rehook_sdk::{k8s_openapi::jiff::Timestamp, prelude::*};

use super::package_name;
use crate::{api::*, note::Step, record::Record, store::Entry};

pub struct View<'a> {
    pub repository: &'a Repository,
    /// The package's, from the root of the git repository.
    pub path: &'a str,
    pub entry: &'a Entry,
    pub record: &'a Record,
    pub kptfile: Option<&'a str>,
    /// The package's highest version.
    pub latest: Option<&'a str>,
}

fn timestamp(seconds: u64) -> Option<String> {
    Some(Timestamp::from_second(seconds.try_into().ok()?).ok()?.to_string())
}

/// If the head commit does not tell, all that is known is how the revision began.
pub fn steps_of(entry: &Entry, record: &Record, kptfile: Option<&Kptfile>) -> Vec<Step> {
    if !entry.note.steps.is_empty() {
        return entry.note.steps.clone();
    }
    let mut steps: Vec<Step> = record.spec.tasks.iter().cloned().map(Step::given).collect();
    if let Some(upstream) = kptfile
        .and_then(|it| it.upstream_lock.as_ref())
        .filter(|_| steps.first().is_none_or(|it| it.task["type"] != "clone"))
    {
        steps.insert(0, Step::clone_of(upstream));
    }
    steps.extend((!steps.is_empty()).then(|| Step::edits_of(record.name())));
    steps
}

impl View<'_> {
    fn key(&self) -> Key {
        let (package_name, workspace_name) = (package_name(self.repository, self.path), self.entry.workspace.clone());
        Key { repository: self.repository.name().into(), package_name, workspace_name }
    }

    fn created(&self) -> Value {
        let in_git = self.entry.note.created.or(self.entry.head.as_ref().map(|head| head.authorship.time));
        self.record
            .spec
            .revision_metadata
            .get("creationTimestamp")
            .cloned()
            .unwrap_or(in_git.and_then(timestamp).into())
    }

    fn readiness(&self, kptfile: Option<&Result<Kptfile, String>>) -> porch_kpt::Condition {
        let render_error = self.entry.note.render_status.as_ref().map(|it| &it.error).filter(|error| !error.is_empty());
        let (status, reason, message) = match (kptfile, render_error) {
            (Some(Err(fault)), _) => ("False", "InvalidKptfile", fault.clone()),
            (_, Some(error)) => ("False", "RenderFailed", error.clone()),
            _ => ("True", "Ready", String::new()),
        };
        porch_kpt::Condition { r#type: "Ready".into(), status: status.into(), reason: reason.into(), message }
    }

    pub fn revision(&self) -> Value {
        let Self { entry, record, .. } = self;
        let parsed = self.kptfile.map(|text| Kptfile::parse(KPTFILE, text));
        let (ready, kptfile) = (self.readiness(parsed.as_ref()), parsed.and_then(Result::ok).unwrap_or_default());
        let tasks = steps_of(entry, record, Some(&kptfile)).into_iter().map(|step| step.task).collect();

        let mut metadata = Value::Object(record.spec.revision_metadata.clone());
        (metadata["name"], metadata["creationTimestamp"]) = (record.name().into(), self.created());
        let is_latest = entry.revision.is_some() && entry.revision.as_deref() == self.latest;
        if is_latest {
            metadata["labels"][LATEST_LABEL] = "true".into();
        }
        // Clients take one version for one state, so what can change while the commit stays is part of it.
        let is_superseded = !is_latest && entry.revision.is_some() && entry.head.is_some();
        let is_plain =
            record.is_empty() && !is_superseded && matches!(entry.lifecycle, Lifecycle::Draft | Lifecycle::Published);
        let rest = if is_plain {
            String::new()
        } else {
            format!(".{}", short_hash(&(&record.spec, entry.lifecycle, is_latest)))
        };
        metadata["resourceVersion"] = format!("{}{rest}", entry.place.id).into();

        let gates = kptfile.readiness_gates.into_iter().map(|condition_type| ReadinessGate { condition_type });
        let spec = RevisionSpec {
            key: self.key(),
            revision: entry.revision.clone(),
            lifecycle: Some(entry.lifecycle),
            tasks: Some(tasks),
            readiness_gates: Some(record.spec.readiness_gates.clone().unwrap_or_else(|| gates.collect())),
        };
        let mut conditions = kptfile.conditions;
        conditions.extend(conditions.iter().all(|it| it.r#type != ready.r#type).then_some(ready));
        // porchctl shows no warnings, so the reply's are not enough.
        conditions.extend(entry.note.conflicts.as_ref().map(|conflicts| {
            let (status, reason) = if conflicts.is_empty() { ("True", "NoConflicts") } else { ("False", "Conflicts") };
            porch_kpt::Condition {
                r#type: "MergedCleanly".into(),
                status: status.into(),
                reason: reason.into(),
                message: conflicts.join("\n"),
            }
        }));
        let publication = entry.head.as_ref().filter(|_| entry.revision.is_some()).map(|head| &head.authorship);
        let status = RevisionStatus {
            lifecycle: entry.lifecycle,
            commit: entry.head.as_ref().map(|_| entry.place.id.clone()),
            published_by: publication.map(|it| it.email.clone()),
            publish_timestamp: publication.and_then(|it| timestamp(it.time)),
            deployment: self.repository.spec.deployment,
            upstream_lock: kptfile.upstream_lock.map(|git| json!({ "type": "git", "git": git })),
            conditions,
        };
        served(REVISION, metadata, spec, status)
    }

    /// Without the files.
    pub fn resources(&self, own: &Record) -> Value {
        let mut metadata = Value::Object(own.spec.revision_metadata.clone());
        let rest = if own.is_empty() { String::new() } else { format!(".{}", short_hash(&own.spec)) };
        (metadata["name"], metadata["creationTimestamp"]) = (self.record.name().into(), self.created());
        metadata["resourceVersion"] = format!("{}{rest}", self.entry.place.id).into();
        let spec = ResourcesSpec { key: self.key(), revision: self.entry.revision.clone(), resources: None };
        let render_status = self.entry.note.render_status.as_ref().map(RenderStatus::shown);
        served(RESOURCES, metadata, spec, ResourcesStatus { render_status, conditions: vec![self.readiness(None)] })
    }
}
