//! Turns files into resources and back.

use std::collections::BTreeMap;

use crate::{
    Files, KPTFILE,
    yaml::{Document, Node, Stream},
};

#[derive(Clone)]
pub struct Resource {
    pub node: Node,
    /// Relative to the root package.
    pub path: String,
    /// The place among the file's resources.
    pub index: usize,
    /// The file and the document that it was read from.
    pub origin: Option<(String, usize)>,
}

pub struct Package<'a> {
    files: &'a Files,
    streams: BTreeMap<&'a str, Stream>,
}

pub fn is_kptfile(path: &str) -> bool {
    path.rsplit('/').next() == Some(KPTFILE)
}

pub fn is_resource_file(path: &str) -> bool {
    is_kptfile(path) || path.ends_with(".yaml") || path.ends_with(".yml")
}

impl<'a> Package<'a> {
    pub fn read(files: &'a Files) -> Result<Self, String> {
        let mut budget = Stream::alias_budget();
        let streams = files.iter().filter(|(path, _)| is_resource_file(path)).map(|(path, text)| {
            Ok((path.as_str(), Stream::parse(text, &mut budget).map_err(|error| format!("{path}, {error}"))?))
        });
        Ok(Self { files, streams: streams.collect::<Result<_, String>>()? })
    }

    pub fn resources(&self) -> Vec<Resource> {
        let mut resources = Vec::new();
        for (&path, stream) in &self.streams {
            let nodes = stream.documents.iter().enumerate().filter_map(|(at, it)| Some((at, it.node.as_ref()?)));
            resources.extend(nodes.filter(|(_, node)| node.is_resource()).enumerate().map(|(index, (at, node))| {
                Resource { node: node.clone(), path: path.to_owned(), index, origin: Some((path.to_owned(), at)) }
            }));
        }
        resources
    }

    /// The package's files, with `resources` in place of those that were read.
    pub fn write(&self, resources: &[Resource]) -> Files {
        let mut by_path: BTreeMap<&str, Vec<&Resource>> = self.streams.keys().map(|&path| (path, Vec::new())).collect();
        for resource in resources {
            by_path.entry(&resource.path).or_default().push(resource);
        }
        let mut files = self.files.clone();
        for (path, mut resources) in by_path {
            resources.sort_by_key(|resource| resource.index);
            match write_file(path, self.streams.get(path).unwrap_or(&Stream::default()), &resources) {
                Some(text) => files.insert(path.to_owned(), text),
                None => files.remove(path),
            };
        }
        files
    }
}

/// Documents that are no resources keep their places. `None` if only comments remain of a file of resources.
fn write_file(path: &str, stream: &Stream, resources: &[&Resource]) -> Option<String> {
    let is_resource = |document: &Document| document.node.as_ref().is_some_and(Node::is_resource);
    let has_other_data = stream.documents.iter().any(|document| document.node.is_some() && !is_resource(document));
    if resources.is_empty() && !has_other_data && stream.documents.iter().any(is_resource) {
        return None;
    }
    let mut written = resources.iter().map(|resource| {
        let origin = resource.origin.as_ref().filter(|(file, _)| file == path);
        stream.write(&resource.node, origin.and_then(|(_, at)| stream.documents.get(*at)))
    });
    let in_place =
        |document: &Document| if is_resource(document) { written.next() } else { Some(document.text.clone()) };
    let texts: Vec<_> = stream.documents.iter().filter_map(in_place).collect();
    Some(stream.join(texts.into_iter().chain(written)))
}
