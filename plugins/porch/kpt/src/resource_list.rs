//! The ResourceList that an external function reads and writes.

use std::mem::take;

use crate::{
    ResultItem, Severity, check_path,
    package::{Resource, is_resource_file},
    yaml::{Node, Value, carry, emit, parse_one, tidy},
};

// Each annotation has its current name and its legacy name.
const PATH: [&str; 2] = ["internal.config.kubernetes.io/path", "config.kubernetes.io/path"];
const INDEX: [&str; 2] = ["internal.config.kubernetes.io/index", "config.kubernetes.io/index"];
const ID: [&str; 2] = ["internal.config.kubernetes.io/id", "config.k8s.io/id"];

/// `directory` is that of the package whose function runs: empty, or with a final `/`.
fn relative<'a>(resource: &'a Resource, directory: &str) -> &'a str {
    resource.path.strip_prefix(directory).unwrap_or(&resource.path)
}

pub fn encode(resources: &[Resource], config: Option<&Node>, directory: &str) -> Result<String, String> {
    let mut items = Vec::new();
    for (id, resource) in resources.iter().enumerate() {
        let mut node = resource.node.clone();
        let (index, id) = (resource.index.to_string(), id.to_string());
        for (names, value) in [(PATH, relative(resource, directory)), (INDEX, &index), (ID, &id)] {
            for name in names {
                let field = node.ensure(&["metadata", "annotations", name]);
                field.map_err(|error| format!("{}: {error}", resource.path))?.set_string(value);
            }
        }
        items.push(node);
    }
    let list = [
        ("apiVersion", Node::string("config.kubernetes.io/v1")),
        ("kind", Node::string("ResourceList")),
        ("items", Value::List(items).into()),
    ];
    Ok(emit(&Node::map(list.into_iter().chain(config.map(|config| ("functionConfig", config.clone())))), false))
}

pub struct Output(Node);

impl Output {
    pub fn parse(text: &str) -> Result<Self, String> {
        let list = parse_one(text).map_err(|error| format!("its output is not a ResourceList: {error}"))?;
        if list.kind() != "ResourceList" || list.get("items").is_some_and(|items| !items.is_list() && !items.is_null())
        {
            return Err("its output is not a ResourceList with a list of `items`".to_owned());
        }
        Ok(Self(list))
    }

    pub fn results(&self) -> Vec<ResultItem> {
        // Older functions wrap the list in a map.
        let results = self.0.items_at(&["results"]).iter().chain(self.0.items_at(&["results", "items"]));
        let read = |result: &Node| ResultItem {
            message: result.text_at(&["message"]).to_owned(),
            severity: match result.text_at(&["severity"]).to_ascii_lowercase().as_str() {
                "error" => Severity::Error,
                "warning" | "warn" => Severity::Warning,
                _ => Severity::Info,
            },
            resource: result
                .get("resourceRef")
                .map(|target| format!("{}/{}", target.kind(), target.text_at(&["name"])))
                .unwrap_or_default(),
            field: result.text_at(&["field", "path"]).to_owned(),
            file: result.text_at(&["file", "path"]).to_owned(),
        };
        results.map(read).collect()
    }

    /// The resources that replace `input`, with the comments that they had there.
    pub fn resources(mut self, input: &[Resource], directory: &str) -> Result<Vec<Resource>, String> {
        let items = self.0.get_mut("items").map(Node::items_mut).unwrap_or_default();
        items.iter_mut().enumerate().map(|(at, item)| decode(take(item), at, input, directory)).collect()
    }
}

fn take_annotation(node: &mut Node, names: [&str; 2]) -> Vec<String> {
    let Some(annotations) = node.at_mut(&["metadata", "annotations"]) else { return Vec::new() };
    names.iter().filter_map(|name| Some(annotations.remove(name)?.text()?.to_owned())).collect()
}

/// A function may change either name of an annotation, so the value that differs from the old one counts.
fn changed<'a>(values: &'a [String], old: Option<&'a str>) -> Option<&'a str> {
    values.iter().map(String::as_str).find(|value| Some(*value) != old && !value.is_empty()).or(old)
}

fn decode(mut node: Node, position: usize, input: &[Resource], directory: &str) -> Result<Resource, String> {
    if !node.is_resource() {
        return Err(format!("item {position} of its output has no `apiVersion` or no `kind`"));
    }
    let [paths, indexes, ids] = [PATH, INDEX, ID].map(|names| take_annotation(&mut node, names));
    let is_same = |old: &&Resource| {
        (old.node.kind(), old.node.name(), old.node.namespace(), old.node.group_and_version().0)
            == (node.kind(), node.name(), node.namespace(), node.group_and_version().0)
    };
    let is_in_place = |old: &&Resource| {
        paths.iter().any(|path| path == relative(old, directory)) && indexes.contains(&old.index.to_string())
    };
    let old = ids.first().and_then(|id| input.get(id.parse::<usize>().ok()?));
    let old = old.or_else(|| input.iter().filter(is_in_place).find(is_same));
    let old = old.or_else(|| input.iter().find(is_same)).or_else(|| input.iter().find(is_in_place));

    let path = match changed(&paths, old.map(|old| relative(old, directory))) {
        Some(path) => path.trim_start_matches("./").to_owned(),
        None if node.namespace().is_empty() => format!("{}_{}.yaml", node.kind().to_lowercase(), node.name()),
        None => format!("{}/{}_{}.yaml", node.namespace(), node.kind().to_lowercase(), node.name()),
    };
    check_path(&path).map_err(|error| format!("it misplaced {}: {error}", node.title()))?;
    if !is_resource_file(&path) {
        return Err(format!("it put {} in {path:?}, but a resource's file must end in .yaml or .yml", node.title()));
    }
    let old_index = old.map(|old| old.index.to_string());
    let index = changed(&indexes, old_index.as_deref()).and_then(|index| index.parse().ok()).unwrap_or(usize::MAX);

    drop_added_maps(&mut node, old.map(|old| &old.node));
    match old {
        Some(old) => carry(&old.node, &mut node),
        None => tidy(&mut node),
    }
    Ok(Resource { node, path: format!("{directory}{path}"), index, origin: old.and_then(|old| old.origin.clone()) })
}

/// Undoes the maps that were made only to hold the annotations.
fn drop_added_maps(node: &mut Node, old: Option<&Node>) {
    let is_empty = |node: &Node| node.entries().next().is_none();
    for (parent, key) in [(&["metadata"][..], "annotations"), (&[], "metadata")] {
        let Some(holder) = node.at_mut(parent) else { continue };
        let Some(field) = holder.get_mut(key).filter(|field| is_empty(field)) else { continue };
        match old.and_then(|old| old.at(parent)?.get(key)).filter(|field| is_empty(field)) {
            Some(before) => *field = before.clone(),
            None => drop(holder.remove(key)),
        }
    }
}
