//! Makes a draft from its tasks: a commit for each, and one for rendering.

use std::collections::BTreeMap;

use porch_kpt::{Config, Files, Function, PatchType, Upstream};
use rehook_sdk::prelude::*;

use crate::{
    api::{API, Lifecycle, Named, REVISION, Revision, RevisionStatus},
    content::{Content, difference, join},
    functions::{self, Outcome},
    note::Note,
    store::{Entry, Store, working_branch},
};

#[derive(Default, Deserialize, Serialize, JsonSchema)]
pub struct Task {
    /// `init`, `clone`, `edit`, `patch` or `eval`. The field of that name has the details.
    r#type: String,
    init: Option<Init>,
    clone: Option<CloneTask>,
    edit: Option<Edit>,
    patch: Option<Patches>,
    eval: Option<Eval>,
    /// Not supported.
    update: Option<Value>,
}

#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
struct Init {
    description: String,
    keywords: Vec<String>,
    site: String,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct CloneTask {
    upstream_ref: Source,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Source {
    r#type: Option<String>,
    /// A published PackageRevision.
    upstream_ref: Option<Named>,
    /// A package in any repository.
    git: Option<GitSource>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct GitSource {
    repo: String,
    r#ref: String,
    #[serde(default)]
    directory: String,
    secret_ref: Option<Named>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Edit {
    /// A published revision of the same package.
    source_ref: Named,
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct Patches {
    patches: Vec<Patch>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Patch {
    file: String,
    #[serde(default)]
    contents: String,
    #[schemars(with = "String", extend("enum" = ["CreateFile", "DeleteFile", "PatchFile"]))]
    patch_type: PatchType,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Eval {
    image: String,
    config_map: Option<BTreeMap<String, String>>,
    /// A resource, in place of `configMap`.
    config: Option<Value>,
    /// A selector, as in a Kptfile.
    r#match: Option<Value>,
}

const STARTS: [&str; 3] = ["init", "clone", "edit"];

fn failed(message: impl Into<String>) -> Failure {
    Failure::permanent("TaskFailed", message)
}

impl Task {
    fn details<'a, T>(&self, field: &'a Option<T>) -> Result<&'a T> {
        field.as_ref().ok_or_else(|| failed(format!("a task of type {0} needs the field `{0}`", self.r#type)))
    }
}

pub fn create(seen: &Observed, wanted: &mut Desired, store: &Store, revision: &Revision) -> Result {
    let (spec, init) = (&revision.spec, Task { r#type: "init".into(), ..Task::default() });
    let (path, workspace) = (join(store.directory(), &spec.package_name), &spec.workspace_name);
    porch_kpt::check_path(&path).map_err(|fault| Failure::permanent("InvalidPath", fault))?;
    store.check_room(&path)?;
    let (first, rest) = match spec.tasks.split_first() {
        Some((first, rest)) if STARTS.contains(&&*first.r#type) => (first, rest),
        _ => (&init, &spec.tasks[..]),
    };
    let note = |task: &str| Note {
        package: path.clone(),
        workspace_name: workspace.clone(),
        task: Some(json!({ "type": task })),
        ..Note::default()
    };

    let content = start(seen, revision, first)?;
    let mut commits = vec![(note(&first.r#type).message(&format!("Start {path}")), content.replacing(&path)?)];
    let mut files = content.text;
    for task in rest {
        let next = change(seen, wanted, &files, task)?;
        commits.push((note(&task.r#type).message(&format!("Change {path}")), difference(&path, &files, &next)));
        files = next;
    }
    let outcome = functions::render(seen, &files)?;
    let last = Note { render_status: Some(outcome.1.clone()), ..note("render") };
    let rendered = succeeded(wanted, outcome)?;
    commits.push((last.message(&format!("Render {path}")), difference(&path, &files, &rendered)));

    let mut head = store.main()?.to_owned();
    let push = wanted.push(&store.git);
    for (message, changes) in commits {
        head = push.add_commit(store.commit(Some(&head), message, changes));
    }
    push.set_ref(working_branch(Lifecycle::Draft, &path, workspace), None, Some(&head));
    wanted.wait("Pushing", "the draft is being created");
    Ok(())
}

fn succeeded(wanted: &mut Desired, (files, status): Outcome) -> Result<Files> {
    files.ok_or_else(|| {
        let failure = Failure::permanent("RenderFailed", &status.error);
        wanted.set_status(RevisionStatus { render_status: Some(status), ..RevisionStatus::default() });
        failure
    })
}

fn start(seen: &Observed, revision: &Revision, task: &Task) -> Result<Content> {
    let spec = &revision.spec;
    let name = spec.package_name.rsplit('/').next().unwrap_or_default();
    match task.r#type.as_str() {
        "clone" => {
            let (mut content, upstream) = fetch(seen, &task.details(&task.clone)?.upstream_ref)?;
            porch_kpt::set_name(&mut content.text, name)
                .and_then(|()| porch_kpt::set_upstream(&mut content.text, &upstream))
                .map_err(|fault| Failure::permanent("InvalidKptfile", fault))?;
            Ok(content)
        }
        "edit" => {
            let source = &task.details(&task.edit)?.source_ref.name;
            let (store, entry) = published(seen, source)?;
            if store.repository.name() != spec.repository || entry.path != join(store.directory(), &spec.package_name) {
                return Err(failed(format!("{source} is a revision of another package; use a clone task")));
            }
            Content::read(&store.git, &entry.commit, &entry.path)
        }
        _ => {
            let default = Init::default();
            let init = task.init.as_ref().unwrap_or(&default);
            Ok(Content::of_text(porch_kpt::init(name, &init.description, &init.keywords, &init.site)))
        }
    }
}

fn published(seen: &Observed, name: &str) -> Result<(Store, Entry)> {
    let missing = || Failure::permanent("SourceNotFound", format!("{name} is no published PackageRevision; name one"));
    let source: Revision = seen.get_object(&ObjectRef::new(API, REVISION, name))?.ok_or_else(missing)?;
    let store = Store::named(seen, &source.spec.repository)?;
    let entry = store.find(&source.spec.package_name, &source.spec.workspace_name)?;
    Ok((store, entry.filter(|entry| entry.revision.is_some()).ok_or_else(missing)?))
}

fn fetch(seen: &Observed, source: &Source) -> Result<(Content, Upstream)> {
    let (git, repo, path, reference, commit) = match (&source.upstream_ref, &source.git) {
        (Some(revision), None) => {
            let (store, entry) = published(seen, &revision.name)?;
            let reference = entry.reference.splitn(3, '/').last().unwrap_or_default().to_owned();
            (store.git, store.repository.spec.git.repo, entry.path, reference, entry.commit)
        }
        (None, Some(source)) => {
            let git = seen.repository(&source.repo);
            if let Some(secret) = &source.secret_ref {
                git.log_in_with(&secret.name);
            }
            let commit = git.resolve(&source.r#ref)?;
            (git, source.repo.clone(), source.directory.trim_matches('/').to_owned(), source.r#ref.clone(), commit)
        }
        _ => return Err(failed("clone.upstreamRef needs either `upstreamRef` or `git`")),
    };
    let content = Content::read(&git, &commit, &path)?;
    Ok((content, Upstream { repo, directory: format!("/{path}"), r#ref: reference, commit }))
}

fn change(seen: &Observed, wanted: &mut Desired, files: &Files, task: &Task) -> Result<Files> {
    match task.r#type.as_str() {
        "patch" => {
            let mut files = files.clone();
            for patch in &task.details(&task.patch)?.patches {
                porch_kpt::patch(&mut files, &patch.file, patch.patch_type, &patch.contents).map_err(failed)?;
            }
            Ok(files)
        }
        "eval" => {
            let eval = task.details(&task.eval)?;
            let config = match (&eval.config_map, &eval.config) {
                (Some(_), Some(_)) => return Err(failed("eval has both `configMap` and `config`; keep one")),
                (Some(data), None) => Config::Map(data.clone()),
                (None, Some(resource)) => Config::Resource(resource.to_string()),
                (None, None) => Config::None,
            };
            let selectors = eval.r#match.iter().cloned().map(serde_json::from_value).collect::<Result<_, _>>();
            let selectors = selectors.map_err(|error| failed(format!("eval.match is no selector: {error}")))?;
            let function = Function { image: eval.image.clone(), config, selectors, exclude: Vec::new() };
            succeeded(wanted, functions::eval(seen, files, &function)?)
        }
        start if STARTS.contains(&start) => Err(failed(format!("only the first task can be of type {start}"))),
        other => Err(Failure::permanent(
            "UnsupportedTask",
            format!("the task type {other:?} is not supported; use init, clone, edit, patch or eval"),
        )),
    }
}
