//! Makes a new package, and makes a cloned one its own.

use crate::{
    Files, KPTFILE, Kptfile, Upstream,
    kptfile::API_VERSION,
    yaml::{Node, Stream, Value, emit},
};

pub(crate) const CONTEXT_FILE: &str = "package-context.yaml";
pub(crate) const CONTEXT_NAME: &str = "kptfile.kpt.dev";
pub(crate) const LOCAL_CONFIG: &str = "config.kubernetes.io/local-config";

/// The files of an empty package. An empty `description` or `site` is left out.
pub fn init(name: &str, description: &str, keywords: &[String], site: &str) -> Files {
    let info = [
        (!description.is_empty()).then(|| ("description", Node::string(description))),
        (!keywords.is_empty())
            .then(|| ("keywords", Value::List(keywords.iter().map(|it| Node::string(it)).collect()).into())),
        (!site.is_empty()).then(|| ("site", Node::string(site))),
    ];
    let about = if description.is_empty() { String::new() } else { format!("{description}\n\n") };
    let readme = format!(
        "# {name}\n\n{about}This is a kpt package. The pipeline in its `Kptfile` renders the resources here.\n"
    );
    Files::from([
        (KPTFILE.to_owned(), local(API_VERSION, KPTFILE, name, ("info", Node::map(info.into_iter().flatten())))),
        (CONTEXT_FILE.to_owned(), context(name)),
        ("README.md".to_owned(), readme),
    ])
}

/// Names the package in its Kptfile.
pub fn set_name(files: &mut Files, name: &str) -> Result<(), String> {
    Kptfile::of(files)?;
    edit(files, KPTFILE, |kptfile| kptfile.ensure(&["metadata", "name"]).map(|field| field.set_string(name)))
}

/// Names the package in `package-context.yaml`, which is made if it is missing.
pub fn set_context(files: &mut Files, name: &str) -> Result<(), String> {
    files.entry(CONTEXT_FILE.to_owned()).or_insert_with(|| context(name));
    edit(files, CONTEXT_FILE, |context| {
        if context.name() == CONTEXT_NAME {
            context.ensure(&["data", "name"])?.set_string(name);
        }
        Ok(())
    })
}

fn context(name: &str) -> String {
    local("v1", "ConfigMap", CONTEXT_NAME, ("data", Node::strings([("name", name)])))
}

/// A resource that is meant for the package's tools.
fn local(api_version: &str, kind: &str, name: &str, body: (&str, Node)) -> String {
    let metadata = Node::map([("name", Node::string(name)), ("annotations", Node::strings([(LOCAL_CONFIG, "true")]))]);
    let head = [("apiVersion", Node::string(api_version)), ("kind", Node::string(kind)), ("metadata", metadata)];
    emit(&Node::map(head.into_iter().chain([body])), false)
}

/// Writes `upstream` and `upstreamLock` in the Kptfile.
pub fn set_upstream(files: &mut Files, upstream: &Upstream) -> Result<(), String> {
    Kptfile::of(files)?;
    let Upstream { repo, directory, r#ref, commit } = upstream;
    let git =
        [("repo", repo), ("directory", directory), ("ref", r#ref), ("commit", commit)].map(|(k, v)| (k, v.as_str()));
    edit(files, KPTFILE, |kptfile| {
        for (key, fields) in [("upstream", &git[..3]), ("upstreamLock", &git[..])] {
            kptfile.ensure(&[key, "type"])?.set_string("git");
            kptfile.ensure(&[key, "git"])?.replace(Node::strings(fields.iter().copied()));
        }
        Ok(())
    })
}

fn edit(files: &mut Files, path: &str, change: impl Fn(&mut Node) -> Result<(), String>) -> Result<(), String> {
    let Some(text) = files.get_mut(path) else { return Ok(()) };
    let stream = Stream::parse(text, &mut Stream::alias_budget()).map_err(|error| format!("{path}, {error}"))?;
    let documents = stream.documents.iter().map(|document| {
        let Some(mut node) = document.node.clone() else { return Ok(document.text.clone()) };
        change(&mut node).map_err(|error| format!("{path}: {error}"))?;
        Ok(stream.write(&node, Some(document)))
    });
    *text = stream.join(documents.collect::<Result<Vec<_>, String>>()?);
    Ok(())
}
