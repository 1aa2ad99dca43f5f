//! Makes a draft from its tasks.

use porch_kpt::KPTFILE;
use rehook_sdk::prelude::*;

use super::{Write, draft::Draft, invalid};
use crate::{
    api::{Key, Lifecycle, REVISION, Revision},
    note::{Note, Step},
    record::Record,
    store::{Entry, Place, working_branch},
};

const STARTS: [&str; 3] = ["init", "clone", "edit"];

/// Letters and digits at both ends, and between them also these.
fn is_word(text: &str, is_letter: fn(char) -> bool, inner: &str) -> bool {
    text.starts_with(is_letter) && text.ends_with(is_letter) && text.chars().all(|c| is_letter(c) || inner.contains(c))
}

fn check_key(Key { package_name, workspace_name, .. }: &Key) -> Result {
    if workspace_name.len() > 63 || !is_word(workspace_name, |c| c.is_ascii_lowercase() || c.is_ascii_digit(), "-") {
        return Err(invalid("workspaceName must be up to 63 lowercase letters, digits and inner hyphens"));
    }
    let is_segment = |it: &str| {
        is_word(it, |c| c.is_ascii_alphanumeric() || c == '_', "-.") && !it.contains("..") && !it.ends_with(".lock")
    };
    if package_name.len() > 1024 || !package_name.split('/').all(is_segment) {
        return Err(invalid(
            "packageName must be a path inside the repository, of letters, digits, underscores and inner dots or hyphens",
        ));
    }
    Ok(())
}

fn looks_derived(name: &str) -> bool {
    name.rsplit_once('-').is_some_and(|(_, hash)| hash.len() == 40 && hash.chars().all(|c| c.is_ascii_hexdigit()))
}

impl Write<'_, '_> {
    pub fn create(mut self) -> Result {
        let Revision { spec, metadata, .. } = self.call.object()?;
        check_key(&self.key)?;
        if spec.lifecycle.unwrap_or_default() != Lifecycle::Draft || spec.revision.is_some_and(|it| !it.is_empty()) {
            return Err(invalid("a revision can only be created as a Draft, and without spec.revision"));
        }
        if metadata.name.as_ref().is_some_and(|name| looks_derived(name) && *name != self.record.derived_name) {
            return Err(invalid("metadata.name is of the form that is derived for other revisions; leave it out"));
        }
        let (store, workspace) = (self.open()?, self.key.workspace_name.clone());
        if workspace == store.spec.branch {
            return Err(invalid(format!(
                "the workspace {workspace} belongs to the Repository's branch; choose another workspaceName"
            )));
        }
        if store
            .package(&self.key.package_name)?
            .entries(&store.git, &store.spec.branch)?
            .iter()
            .any(|it| it.workspace == workspace)
        {
            let message =
                format!("the workspace {workspace} belongs to {}; choose another workspaceName", self.record.name());
            return Err(Failure::permanent("AlreadyExists", message));
        }
        store.check_room(&self.path)?;
        let main = store.main()?;
        self.record.clear();
        self.record.set_metadata(json!(metadata));
        self.record.spec.readiness_gates = spec.readiness_gates.filter(|gates| !gates.is_empty());

        let mut steps: Vec<Step> = spec.tasks.unwrap_or_default().into_iter().map(Step::given).collect();
        if !steps.first().is_some_and(|first| STARTS.iter().any(|start| first.task["type"] == *start)) {
            steps.insert(0, Step::implied(json!({ "type": "init", "init": {} })));
        }
        // An `edit` takes another revision's files, so the tasks before it only tell how those came about.
        let start = steps.iter().rposition(|step| step.task["type"] == "edit").unwrap_or(0);
        let mut draft = Draft::default();
        self.start(&mut draft, &steps[start].task)?;
        steps[start + 1..].iter().try_for_each(|step| self.change(&mut draft, &step.task))?;
        // Clients look for the upstream in the first task, also in a copy.
        if let Some(source) = steps[0].task["edit"]["sourceRef"]["name"].as_str() {
            let tasks = self.call.get_served::<Revision>(REVISION, source)?.and_then(|source| source.spec.tasks);
            let first = tasks.into_iter().flatten().next().filter(|task| task["type"] == "clone");
            steps.splice(0..0, first.map(Step::implied));
        }
        let created = Some(self.seen.now().as_second().unsigned_abs());
        let note = Note {
            steps,
            created,
            render_status: Some(self.render(&mut draft)?),
            conflicts: draft.conflicts.take(),
            ..self.bare_note()
        };

        let push = self.wanted.push(&store.git);
        let base = main.map_or_else(|| store.create_main(push), Into::into);
        let head = draft.commit(&store, push, base, &note);
        push.set_ref(working_branch(Lifecycle::Draft, &self.path, &workspace), None, Some(&head));
        self.record.save(self.call);
        Record::of_resources(self.seen, self.record.name())?.remove(self.call);
        let place = Place { id: String::new(), path: self.path.clone() };
        let entry = Entry { workspace, lifecycle: Lifecycle::Draft, revision: None, head: None, place, note };
        let shown = self.view(&entry, draft.content.text.get(KPTFILE).map(String::as_str)).revision();
        self.call.show(shown);
        Ok(())
    }
}
