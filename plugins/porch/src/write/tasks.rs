//! Runs tasks on a draft.

use porch_kpt::{Config, Files, Function, Kptfile};
use rehook_sdk::prelude::*;

use super::{Write, draft::Draft, source::Fetched};
use crate::{
    api::{Eval, Fetch, Named, RenderStatus, Task},
    content::Content,
    functions::{self, Outcome},
};

pub fn failed(message: impl Into<String>) -> Failure {
    Failure::permanent("TaskFailed", message)
}

fn invalid_kptfile(fault: String) -> Failure {
    Failure::permanent("InvalidKptfile", fault)
}

fn read(task: &Value) -> Result<Task> {
    serde_json::from_str(&task.to_string()).map_err(|error| failed(format!("a task is malformed: {error}")))
}

fn details<T>(kind: &str, field: Option<T>) -> Result<T> {
    field.ok_or_else(|| failed(format!("a task of type {kind} needs the field `{kind}`")))
}

fn succeeded((files, status): Outcome) -> Result<(Files, RenderStatus)> {
    Ok((files.ok_or_else(|| Failure::permanent("RenderFailed", &status.error))?, status))
}

impl Write<'_, '_> {
    fn short_name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }

    pub fn start(&mut self, draft: &mut Draft, task: &Value) -> Result {
        let task = read(task)?;
        let content = match task.r#type.as_str() {
            "clone" => self.clone_of(&details("clone", task.clone)?)?,
            "edit" => self.sibling(&details("edit", task.edit)?.source_ref.name)?,
            _ => {
                let init = task.init.unwrap_or_default();
                Content::of_text(porch_kpt::init(self.short_name(), &init.description, &init.keywords, &init.site))
            }
        };
        draft.start(&self.path, content)
    }

    pub fn change(&mut self, draft: &mut Draft, task: &Value) -> Result {
        let (task, mut files) = (read(task)?, draft.content.text.clone());
        match task.r#type.as_str() {
            "patch" => {
                for patch in details("patch", task.patch)?.patches.unwrap_or_default() {
                    porch_kpt::patch(&mut files, &patch.file, patch.patch_type, &patch.contents.unwrap_or_default())
                        .map_err(failed)?;
                }
            }
            "eval" => files = succeeded(self.evaluate(&files, details("eval", task.eval)?)?)?.0,
            "update" => return self.merge(draft, &details("update", task.update)?),
            start @ ("init" | "clone" | "edit") => {
                return Err(failed(format!("a task of type {start} can only start a revision")));
            }
            other => {
                let message =
                    format!("the task type {other:?} is not supported; use init, clone, edit, patch, eval or update");
                return Err(Failure::permanent("UnsupportedTask", message));
            }
        }
        draft.set_text("Change", &self.path, files)
    }

    pub fn render(&self, draft: &mut Draft) -> Result<RenderStatus> {
        let (files, status) = succeeded(functions::render(self.seen, self.call, &draft.content.text)?)?;
        draft.set_text("Render", &self.path, files).map(|()| status)
    }

    fn clone_of(&mut self, task: &Fetch) -> Result<Content> {
        if let Some(strategy) = task.strategy.as_ref().filter(|it| !["", "resource-merge"].contains(&it.as_str())) {
            self.call.warn(format!("the strategy {strategy} has no effect: an update is always a resource-merge"));
        }
        let Fetched { mut content, upstream, .. } = self.fetch(&task.upstream_ref)?;
        let (files, name) = (&mut content.text, self.short_name());
        porch_kpt::set_name(files, name).map_err(invalid_kptfile)?;
        if self.repository.spec.deployment {
            porch_kpt::set_context(files, name).map_err(failed)?;
        }
        upstream.iter().try_for_each(|it| porch_kpt::set_upstream(files, it)).map_err(invalid_kptfile)?;
        Ok(content)
    }

    fn merge(&mut self, draft: &mut Draft, task: &Fetch) -> Result {
        let lock = Kptfile::of(&draft.content.text).map_err(invalid_kptfile)?.upstream_lock;
        let lock = lock.ok_or_else(|| {
            failed("the Kptfile has no upstreamLock; only a package that was cloned from git can be updated")
        })?;
        let updated = self.fetch(&task.upstream_ref)?;
        let upstream =
            updated.upstream.as_ref().ok_or_else(|| failed("an update must come from git, and not from a registry"))?;
        updated.content.check_copyable()?;
        let mut content = draft.content.clone();
        let original = self.original(&lock, &updated)?;
        let (rendered, _) =
            functions::render(self.seen, self.call, &porch_kpt::with_pipelines_of(&original.text, &content.text))?;
        let conflicts =
            content.merge(&original, rendered.as_ref().unwrap_or(&original.text), &updated.content).map_err(failed)?;
        porch_kpt::set_upstream(&mut content.text, upstream).map_err(invalid_kptfile)?;
        conflicts.iter().for_each(|conflict| self.call.warn(conflict));
        draft.conflicts.get_or_insert_default().extend(conflicts);
        draft.set("Update", &self.path, content)
    }

    fn evaluate(&self, files: &Files, eval: Eval) -> Result<Outcome> {
        let image = match (eval.image.filter(|it| !it.is_empty()), eval.function_ref.as_ref().and_then(Named::get)) {
            (Some(image), None) if image == "render" => return functions::render(self.seen, self.call, files),
            (Some(image), None) => image,
            (None, Some(name)) => functions::image_of(self.call, name)
                .ok_or_else(|| failed(format!("there is no Function {name}; name one")))?,
            _ => return Err(failed("eval needs either `image` or `functionRef`")),
        };
        let config = match (eval.config_map, eval.config) {
            (Some(_), Some(_)) => return Err(failed("eval has both `configMap` and `config`; keep one")),
            (Some(data), None) => Config::Map(data),
            (None, Some(resource)) => Config::Resource(resource.to_string()),
            (None, None) => Config::None,
        };
        let selectors = eval.r#match.into_iter().map(serde_json::from_value).collect::<Result<_, _>>();
        let selectors = selectors.map_err(|error| failed(format!("eval.match is no selector: {error}")))?;
        functions::eval(self.seen, self.call, files, &Function { image, config, selectors, exclude: Vec::new() })
    }
}
