//! Reads a Kptfile, with errors that name the line and the field.

use serde::{Deserialize, Serialize};

use crate::{
    Config, Files, Function, Selector, check_path,
    yaml::{Field, Node, parse_one},
};

pub const KPTFILE: &str = "Kptfile";
pub(crate) const API_VERSION: &str = "kpt.dev/v1";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Kptfile {
    pub name: String,
    pub description: String,
    /// The types of the conditions in `info.readinessGates`.
    pub readiness_gates: Vec<String>,
    pub conditions: Vec<Condition>,
    pub upstream_lock: Option<Upstream>,
    pub mutators: Vec<Function>,
    pub validators: Vec<Function>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Condition {
    pub r#type: String,
    pub status: String,
    pub reason: String,
    pub message: String,
}

/// Where in git a package was cloned from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Upstream {
    pub repo: String,
    pub directory: String,
    pub r#ref: String,
    pub commit: String,
}

impl Kptfile {
    /// The Kptfile at the root of a package.
    pub fn of(files: &Files) -> Result<Self, String> {
        Self::parse(KPTFILE, files.get(KPTFILE).ok_or("the package has no Kptfile; add one at its root")?)
    }

    /// `path` only names the file in errors.
    pub fn parse(path: &str, text: &str) -> Result<Self, String> {
        let read = |root: Node| read(&Field::root("", &root));
        parse_one(text).and_then(read).map_err(|error| format!("{path}, {error}"))
    }
}

fn read(root: &Field) -> Result<Kptfile, String> {
    for (key, wanted) in [("apiVersion", API_VERSION), ("kind", KPTFILE)] {
        let field = root.get(key)?;
        if field.text()? != wanted {
            return Err(field.fault(&format!("must be `{wanted}`")));
        }
    }
    root.allow(&[
        "apiVersion",
        "kind",
        "metadata",
        "upstream",
        "upstreamLock",
        "info",
        "pipeline",
        "inventory",
        "status",
    ])?;
    let (info, pipeline, git) = (root.get("info")?, root.get("pipeline")?, root.get("upstreamLock")?.get("git")?);
    pipeline.allow(&["mutators", "validators"])?;
    let lock = Upstream {
        repo: git.get("repo")?.text()?,
        directory: git.get("directory")?.text()?,
        r#ref: git.get("ref")?.text()?,
        commit: git.get("commit")?.text()?,
    };
    Ok(Kptfile {
        name: root.get("metadata")?.get("name")?.required()?,
        description: info.get("description")?.text()?,
        readiness_gates: info.get("readinessGates")?.list(|gate| gate.get("conditionType")?.required())?,
        conditions: root.get("status")?.get("conditions")?.list(condition)?,
        upstream_lock: git.node.map(|_| lock),
        mutators: pipeline.get("mutators")?.list(function)?,
        validators: pipeline.get("validators")?.list(function)?,
    })
}

fn condition(field: &Field) -> Result<Condition, String> {
    Ok(Condition {
        r#type: field.get("type")?.required()?,
        status: field.get("status")?.required()?,
        reason: field.get("reason")?.text()?,
        message: field.get("message")?.text()?,
    })
}

fn function(field: &Field) -> Result<Function, String> {
    let (exec, map, path) = (field.get("exec")?, field.get("configMap")?, field.get("configPath")?);
    if exec.node.is_some() {
        return Err(exec.fault("is not supported; name the function by `image`"));
    }
    field.allow(&["image", "name", "configMap", "configPath", "selectors", "exclude"])?;
    let config = match (map.node, path.node) {
        (None, None) => Config::None,
        (Some(_), None) => Config::Map(map.strings()?),
        (None, Some(_)) => {
            let file = path.text()?.trim_start_matches("./").to_owned();
            check_path(&file).map_err(|error| path.fault(&format!("is refused: {error}")))?;
            Config::Path(file)
        }
        (Some(_), Some(_)) => return Err(path.fault("cannot be used together with `configMap`; remove one")),
    };
    Ok(Function {
        image: field.get("image")?.required()?,
        config,
        selectors: field.get("selectors")?.list(selector)?,
        exclude: field.get("exclude")?.list(selector)?,
    })
}

fn selector(field: &Field) -> Result<Selector, String> {
    field.allow(&["apiVersion", "kind", "name", "namespace", "labels", "annotations"])?;
    Ok(Selector {
        api_version: field.get("apiVersion")?.text()?,
        kind: field.get("kind")?.text()?,
        name: field.get("name")?.text()?,
        namespace: field.get("namespace")?.text()?,
        labels: field.get("labels")?.strings()?,
        annotations: field.get("annotations")?.strings()?,
    })
}
