//! Changes to a revision: its metadata, its tasks and its files.

use porch_kpt::KPTFILE;
use rehook_sdk::prelude::*;

use super::{Stored, Write, draft::Draft, invalid};
use crate::{
    api::{APPROVAL, Lifecycle, ResourcesSpec, Revision},
    functions,
    note::{Note, Step},
    record::Record,
    store::{Entry, working_branch},
};

/// Clients written in Go add and drop fields that have their zero value.
fn essence(value: &Value) -> Value {
    let is_zero = |it: &Value| [json!(null), json!(""), json!(false), json!({}), json!([])].contains(it);
    match value {
        Value::Object(fields) => {
            fields.iter().map(|(key, it)| (key, essence(it))).filter(|(_, it)| !is_zero(it)).collect()
        }
        Value::Array(items) => items.iter().map(essence).collect(),
        other => other.clone(),
    }
}

/// Of a clone only the type counts, since its upstream can be changed.
fn is_same(step: &Step, task: &Value) -> bool {
    (step.task["type"] == "clone" && task["type"] == "clone") || essence(&step.task) == essence(task)
}

/// Adds to `steps` what `tasks` has beyond them, and returns the tasks to run. A manifest may lack the implied ones.
fn extend(steps: &mut Vec<Step>, tasks: &[Value]) -> Result<Vec<Value>> {
    let (mut rest, mut moved) = (tasks, None);
    for step in steps.iter_mut() {
        match rest.split_first().filter(|(task, _)| is_same(step, task)) {
            Some((task, others)) => {
                let upstream = |task: &Value| essence(&task["clone"]["upstreamRef"]);
                if upstream(&step.task) != upstream(task) {
                    moved = Some(json!({ "type": "update", "update": { "upstreamRef": upstream(task) } }));
                    step.task = task.clone();
                }
                rest = others;
            }
            None if step.implied => {}
            None => {
                return Err(invalid(
                    "tasks that have run cannot be changed or removed; add a task, or edit the PackageRevisionResources",
                ));
            }
        }
    }
    let edits = steps.pop_if(|step| step.is_edits());
    steps.extend(rest.iter().cloned().map(Step::given).chain(edits));
    Ok(moved
        .filter(|_| rest.iter().all(|task| task["type"] != "update"))
        .into_iter()
        .chain(rest.iter().cloned())
        .collect())
}

impl Write<'_, '_> {
    pub fn update(mut self) -> Result {
        let Revision { spec, metadata, .. } = self.call.object()?;
        let old = self.call.old_object::<Revision>()?.map(|old| old.spec).unwrap_or_default();
        if spec.key != old.key
            || spec.revision.as_ref().is_some_and(|it| !it.is_empty() && spec.revision != old.revision)
        {
            return Err(invalid(
                "repository, packageName, workspaceName and revision cannot be changed; create another revision",
            ));
        }
        let lifecycle = spec.lifecycle.filter(|_| spec.lifecycle != old.lifecycle);
        if self.call.subresource() == APPROVAL {
            return lifecycle.map_or(Ok(()), |lifecycle| self.move_to(lifecycle));
        }
        self.record.set_metadata(json!(metadata));
        if spec.readiness_gates.is_some() && spec.readiness_gates != old.readiness_gates {
            if old.revision.is_some() {
                return Err(invalid("a published revision cannot be changed; create a Draft with an edit task"));
            }
            self.record.spec.readiness_gates = spec.readiness_gates;
        }
        self.record.save(self.call);
        // Git is left alone if only the metadata changes, so that works while git is down.
        let tasks = spec.tasks.filter(|tasks| essence(&json!(tasks)) != essence(&json!(old.tasks)));
        if let Some(tasks) = tasks {
            let stored = self.stored()?;
            let mut note = self.note(&stored)?;
            let pending = extend(&mut note.steps, &tasks)?;
            if !pending.is_empty() {
                if lifecycle.is_some() {
                    return Err(invalid("tasks and lifecycle cannot change together; add the tasks first"));
                }
                return self.run_more(stored, note, &pending);
            }
        }
        lifecycle.map_or(Ok(()), |lifecycle| self.move_to(lifecycle))
    }

    fn run_more(&mut self, stored: Stored, mut note: Note, tasks: &[Value]) -> Result {
        let mut draft = draft_of(&stored)?;
        tasks.iter().try_for_each(|task| self.change(&mut draft, task))?;
        note.render_status = Some(self.render(&mut draft)?);
        note.conflicts = draft.conflicts.take().or(note.conflicts);
        let entry = self.advance(stored, &mut draft, note);
        let shown = self.view(&entry, draft.content.text.get(KPTFILE).map(String::as_str)).revision();
        self.call.show(shown);
        Ok(())
    }

    /// If rendering fails, the files are committed as they were sent.
    pub fn edit_files(mut self) -> Result {
        let Object::<ResourcesSpec> { spec, metadata, .. } = self.call.object()?;
        if metadata.finalizers.is_some() || metadata.owner_references.is_some() {
            self.call.warn("finalizers and owners are not kept here; set them on the PackageRevision of the same name");
        }
        let mut own = Record::of_resources(self.seen, self.record.name())?;
        let before = own.spec.clone();
        own.set_resources_metadata(&json!(metadata));
        own.save(self.call);
        let old = self.call.old_object::<Object<ResourcesSpec>>()?;
        if own.spec != before && old.is_some_and(|old| old.spec.resources == spec.resources) {
            return Ok(());
        }
        let files = spec.resources.filter(|files| !files.is_empty());
        let files = files.ok_or_else(|| {
            invalid("spec.resources must have the package's files; to remove them all, delete the revision")
        })?;
        porch_kpt::check_files(&files).map_err(|fault| Failure::permanent("InvalidPath", fault))?;
        let stored = self.stored()?;
        let (mut draft, mut note) = (draft_of(&stored)?, self.note(&stored)?);
        let (rendered, status) = functions::render(self.seen, self.call, &files)?;
        let files = rendered.unwrap_or(files);
        if !status.error.is_empty() {
            self.call.warn(format!("the files are saved as they are, since rendering failed: {}", status.error));
        }
        let mut entry = if files == draft.content.text && note.render_status.as_ref() == Some(&status) {
            stored.entry
        } else {
            draft.set_text("Edit", &self.path, files)?;
            note.steps.extend(
                note.steps.last().is_none_or(|last| !last.is_edits()).then(|| Step::edits_of(self.record.name())),
            );
            self.advance(stored, &mut draft, Note { render_status: Some(status.clone()), ..note })
        };
        entry.note.render_status = Some(status);
        let mut shown = self.view(&entry, None).resources(&own);
        shown["spec"]["resources"] = json!(draft.content.text);
        self.call.show(shown);
        Ok(())
    }

    fn advance(&mut self, Stored { store, entry, .. }: Stored, draft: &mut Draft, note: Note) -> Entry {
        let push = self.wanted.push(&store.git);
        let head = draft.commit(&store, push, entry.place.id.clone(), &note);
        push.set_ref(
            working_branch(Lifecycle::Draft, &self.path, &entry.workspace),
            Some(&entry.place.id),
            Some(&head),
        );
        Entry { note, ..entry }
    }
}

fn draft_of(Stored { store, entry, .. }: &Stored) -> Result<Draft> {
    if entry.lifecycle != Lifecycle::Draft {
        let remedy = if entry.revision.is_some() { "copy it with an edit task" } else { "reject it first" };
        return Err(invalid(format!(
            "a package can only be edited in a Draft, and this is {:?}; {remedy}",
            entry.lifecycle
        )));
    }
    entry.place.content(&store.git).map(Draft::of)
}
