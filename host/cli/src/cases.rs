//! Scenes on disk: recordings, and the folders of `rehook test`.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result, bail, ensure};
use rehook_core::problem::truncate;
use rehook_engine::{
    capability::{Exchange, parse},
    hooks::Hooks,
};
use rehook_offline::{Scene, SceneRequest, check_object};
use serde_json::{Value, json};

use crate::{played::Played, settings::read_config, yaml};

const EXTENSIONS: [&str; 3] = ["yaml", "yml", "json"];
const PARTS: [&str; 8] = ["parent", "request", "children", "lookups", "config", "reads", "recording", "expected"];

/// A folder of files, or one recording.
pub struct Case {
    pub path: PathBuf,
}

impl Case {
    /// The case at this path, or else all that lie below it, by name.
    pub fn all_at(path: &Path) -> Result<Vec<Self>> {
        let metadata = fs::metadata(path).with_context(|| format!("cannot read {}", path.display()))?;
        let case = Self { path: path.to_owned() };
        if metadata.is_file() {
            return Ok(vec![case]);
        }
        let mut cases = Vec::new();
        for entry in entries(path)?.into_iter().filter(|entry| entry.is_dir() && !entry.is_symlink()) {
            cases.extend(Self::all_at(&entry)?);
        }
        if cases.is_empty() && PARTS.iter().any(|stem| case.file(stem).is_some()) {
            return Ok(vec![case]);
        }
        cases.extend(entries(path)?.into_iter().filter(|entry| is_data(entry)).map(|path| Self { path }));
        Ok(cases)
    }

    fn file(&self, stem: &str) -> Option<PathBuf> {
        EXTENSIONS.iter().map(|extension| self.path.join(stem).with_extension(extension)).find(|path| path.is_file())
    }

    pub fn play(&self, hooks: &Arc<dyn Hooks>, namespace: Option<&str>) -> Result<Played> {
        let played = Played::new(hooks, self.scene()?, namespace);
        let Some(path) = self.file("parent").filter(|_| played.is_err()) else { return played };
        let line = yaml::read_objects(&path)?.first().map_or(1, |parent| parent.line);
        played.with_context(|| format!("{}:{line}", path.display()))
    }

    fn scene(&self) -> Result<Scene> {
        if self.path.is_file() {
            return read_recording(&self.path);
        }
        // A misspelt input would otherwise leave a case that passes without it.
        let known: Vec<PathBuf> = PARTS.iter().filter_map(|stem| self.file(stem)).collect();
        if let Some(stray) = entries(&self.path)?.into_iter().find(|path| is_data(path) && !known.contains(path)) {
            bail!("{} is no part of a case, which has one file each for {}", stray.display(), PARTS.join(", "));
        }
        let mut scene = self.file("recording").map(|path| read_recording(&path)).transpose()?.unwrap_or_default();
        if let Some(path) = self.file("parent") {
            let recorded_namespace = scene.parent["metadata"]["namespace"].clone();
            scene.parent = match <[Value; 1]>::try_from(read_objects(&path)?) {
                Ok([parent]) => parent,
                Err(all) => bail!("{} holds {} objects; a case has one parent", path.display(), all.len()),
            };
            if let Some(metadata) = scene.parent["metadata"].as_object_mut().filter(|_| recorded_namespace.is_string())
            {
                metadata.entry("namespace").or_insert(recorded_namespace);
            }
        }
        if let Some(path) = self.file("request") {
            scene.request = Some(read_request(&path)?);
        }
        if let Some(path) = self.file("config") {
            scene.set_config(read_config(path)?);
        }
        let objects = |stem| self.file(stem).map(|path| read_objects(&path)).transpose().map(Option::unwrap_or_default);
        scene.children.extend(objects("children")?.into_iter().map(Into::into));
        scene.lookups.extend(objects("lookups")?);
        if let Some(path) = self.file("reads") {
            scene.canned = read_reads(&path)?;
        }
        Ok(scene)
    }

    pub fn expected(&self, scene: &Scene) -> Result<Option<Value>> {
        match self.file("expected") {
            Some(path) => Ok(Some(yaml::read_one(&path)?.map_or_else(|| json!({}), |it| it.value))),
            None => Ok(scene.result.clone()),
        }
    }

    pub fn expect(&self, result: Value) -> Result<()> {
        if self.path.is_file() {
            return write(&self.path, &Scene { result: Some(result), ..read_recording(&self.path)? }.to_recording());
        }
        write(&self.file("expected").unwrap_or_else(|| self.path.join("expected.yaml")), &result)
    }
}

fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let listed = fs::read_dir(folder).and_then(|all| all.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<PathBuf> = listed.with_context(|| format!("cannot read {}", folder.display()))?;
    paths.retain(|path| path.file_name().is_some_and(|name| !name.as_encoded_bytes().starts_with(b".")));
    paths.sort();
    Ok(paths)
}

fn is_data(path: &Path) -> bool {
    path.is_file() && path.extension().is_some_and(|found| EXTENSIONS.iter().any(|extension| found == *extension))
}

pub fn read_objects(path: &Path) -> Result<Vec<Value>> {
    let checked = |yaml::Document { line, mut value }| {
        check_object(&mut value).map(|()| value).with_context(|| format!("{}:{line}", yaml::source_name(path)))
    };
    yaml::read_objects(path)?.into_iter().map(checked).collect()
}

pub fn read_request(path: &Path) -> Result<SceneRequest> {
    let Some(yaml::Document { line, value }) = yaml::read_one(path)? else { return Ok(SceneRequest::default()) };
    parse(value).with_context(|| format!("{}:{line}", yaml::source_name(path)))
}

/// Each document is one read, or a list of them.
pub fn read_reads(path: &Path) -> Result<Vec<Exchange>> {
    let mut reads = Vec::new();
    for yaml::Document { line, value } in yaml::read(path)? {
        let parsed = if value.is_array() { parse(value) } else { parse(value).map(|read| vec![read]) };
        let checked = parsed.and_then(|reads: Vec<Exchange>| check_names(&reads).map(|()| reads));
        reads.extend(checked.with_context(|| format!("{}:{line}", yaml::source_name(path)))?);
    }
    Ok(reads)
}

/// An answer under a misspelt name would never be given.
fn check_names(reads: &[Exchange]) -> Result<()> {
    let known = rehook_capabilities::read_names();
    for (index, Exchange { read, .. }) in reads.iter().enumerate() {
        ensure!(
            known.contains(&&**read),
            "[{index}].read: {:?} is unknown; use one of {}",
            truncate(read, 100),
            known.join(", ")
        );
    }
    Ok(())
}

pub fn read_recording(path: &Path) -> Result<Scene> {
    let source = yaml::source_name(path);
    let document = yaml::read_one(path)?.with_context(|| format!("{source} is empty, and so no recording"))?;
    let checked = Scene::from_recording(document.value)
        .and_then(|scene| check_names(&scene.reads).context("reads").map(|()| scene));
    checked.with_context(|| format!("{source}:{}", document.line))
}

/// Writes YAML, or JSON if the name asks for that. A failure leaves the old file whole.
pub fn write(path: &Path, value: &Value) -> Result<()> {
    let text =
        if path.extension().is_some_and(|it| it == "json") { format!("{value:#}\n") } else { yaml::to_string(value) };
    yaml::check_size(text.len(), &path.display().to_string())?;
    rehook_kit::replace_file(path, text.as_bytes())
}
