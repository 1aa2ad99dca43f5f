//! The `update` task: brings what changed upstream into a package that was cloned and then edited.

mod fields;
mod likeness;
mod lists;
mod pairing;

use self::likeness::is_same;
use std::collections::{BTreeMap, BTreeSet};

use crate::{
    Config, Files, KPTFILE, Kptfile, check_files,
    package::{Package, Resource, is_kptfile, is_resource_file},
    scaffold::CONTEXT_FILE,
};

#[derive(Clone, Debug, PartialEq)]
pub struct Merged {
    pub files: Files,
    /// Where both sides had changed something, and which of them won.
    pub conflicts: Vec<String>,
}

/// The original package with the local pipelines and their configs. Rendered, it shows what nobody edited by hand.
pub fn with_pipelines_of(original: &Files, local: &Files) -> Files {
    let mut paths = Vec::new();
    for (path, text) in local.iter().filter(|(path, _)| is_kptfile(path) && original.contains_key(*path)) {
        let directory = &path[..path.len() - KPTFILE.len()];
        let configs = Kptfile::parse(path, text).unwrap_or_default().mutators.into_iter().filter_map(|function| {
            match function.config {
                Config::Path(path) => Some(path),
                _ => None,
            }
        });
        paths.extend(configs.chain([KPTFILE.into(), CONTEXT_FILE.into()]).map(|name| format!("{directory}{name}")));
    }
    let own = paths.iter().filter_map(|path| local.get_key_value(path));
    original.iter().chain(own).map(|(path, text)| (path.clone(), text.clone())).collect()
}

/// `original` is the upstream package that `local` came from, and `updated` its new version. `rendered` is what
/// [`with_pipelines_of`] renders to, or else `original` again.
pub fn merge(original: &Files, rendered: &Files, updated: &Files, local: &Files) -> Result<Merged, String> {
    let read = |files, side: &str| Package::read(files).map_err(|error| format!("in the {side} package, {error}"));
    let sides = [
        read(original, "old upstream")?,
        read(rendered, "old upstream")?,
        read(updated, "new upstream")?,
        read(local, "local")?,
    ];
    let [before, mut rendered, after, own] = sides.each_ref().map(Package::resources);
    // The configs in it are the local ones, which may well have been edited.
    let unrendered = with_pipelines_of(original, local);
    rendered.retain(|it| unrendered.get(&it.path) == original.get(&it.path));
    let holders: BTreeSet<&str> = [&before, &after, &own].into_iter().flatten().map(|it| &*it.path).collect();

    let mut conflicts = Vec::new();
    let merged = merge_resources([&before, &pairing::as_rendered(&before, &rendered), &after, &own], &mut conflicts);
    let mut files = sides[3].write(&merged);
    let [ours, theirs] = [&merged, &after].map(|all| by_path(all));
    for path in original.keys().chain(updated.keys()).collect::<BTreeSet<_>>() {
        let texts = [original, updated, local].map(|side| side.get(path));
        // A file that nobody touched here is taken as it is written, if it comes to the same.
        let is_upstreams = texts[0] == texts[2]
            && ours
                .get(&**path)
                .zip(theirs.get(&**path))
                .is_some_and(|(a, b)| a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_same(&a.node, &b.node)));
        if is_upstreams || !is_resource_file(path) || !holders.contains(path.as_str()) {
            match merge_text(path, texts, &mut conflicts) {
                Some(text) => files.insert(path.clone(), text),
                None => files.remove(path),
            };
        }
    }
    check_files(&files)?;
    Ok(Merged { files, conflicts })
}

fn by_path(resources: &[Resource]) -> BTreeMap<&str, Vec<&Resource>> {
    let mut all = BTreeMap::<_, Vec<_>>::new();
    resources.iter().for_each(|resource| all.entry(resource.path.as_str()).or_default().push(resource));
    all
}

fn merge_resources(
    [original, rendered, updated, local]: [&[Resource]; 4],
    conflicts: &mut Vec<String>,
) -> Vec<Resource> {
    let (successors, ancestors) = (pairing::pair(original, &[updated]), pairing::pair(local, &[rendered, original]));
    let inherited: BTreeSet<usize> = successors.iter().flatten().copied().collect();
    let added: Vec<Resource> =
        (0..updated.len()).filter(|at| !inherited.contains(at)).map(|at| updated[at].clone()).collect();
    let twins = pairing::by_name(local, &[&added]).0;
    let mut report = |it: &Resource, what: &str| conflicts.push(format!("{}, {}: {what}", it.path, it.node.title()));
    let (mut merged, mut met) = (Vec::new(), BTreeSet::new());
    for (at, own) in local.iter().enumerate() {
        let after = match ancestors[at] {
            Some(ancestor) => successors[ancestor].map(|at| &updated[at]),
            None => twins[at].inspect(|twin| met.extend([*twin])).map(|at| &added[at]),
        };
        match (ancestors[at], after) {
            (ancestor, Some(after)) => {
                merged.push(merge_resource(ancestor.map(|at| &original[at]), after, own, &mut |field| {
                    report(own, &format!("both sides changed {field}, and upstream's value is taken"));
                }))
            }
            (Some(at), None)
                if own.path != KPTFILE && [original, rendered].iter().any(|it| is_same(&it[at].node, &own.node)) => {}
            (ancestor, None) => {
                ancestor.inspect(|_| report(own, "upstream removed it, and it is kept since it was changed here"));
                merged.push(own.clone());
            }
        }
    }
    let kept: BTreeSet<usize> = ancestors.into_iter().flatten().collect();
    for (at, successor) in successors.into_iter().enumerate().filter(|(at, _)| !kept.contains(at)) {
        if successor.is_some_and(|successor| !is_same(&original[at].node, &updated[successor].node)) {
            report(&original[at], "upstream changed it, and it stays removed as it is here");
        }
    }
    let new = added.into_iter().enumerate().filter(|(at, _)| !met.contains(at));
    merged.extend(new.map(|(_, resource)| Resource { index: usize::MAX, origin: None, ..resource }));
    merged
}

fn merge_resource(
    original: Option<&Resource>,
    updated: &Resource,
    local: &Resource,
    on_conflict: &mut dyn FnMut(&str),
) -> Resource {
    let (mut before, mut after) = (original.map(|it| it.node.clone()), updated.node.clone());
    if local.path == KPTFILE {
        // The name, the origin and the state are each package's own.
        for side in before.iter_mut().chain([&mut after]) {
            ["upstream", "upstreamLock", "status", "inventory"].iter().for_each(|key| drop(side.remove(key)));
            side.get_mut("metadata").and_then(|metadata| metadata.remove("name"));
        }
    }
    let node = fields::merge([before.as_ref(), Some(&after), Some(&local.node)], "", on_conflict).unwrap_or(after);
    match original.filter(|original| original.path == local.path && updated.path != local.path) {
        Some(_) => Resource { node, origin: None, ..updated.clone() },
        None => Resource { node, ..local.clone() },
    }
}

/// A file that holds no resource is merged by lines.
fn merge_text(
    path: &str,
    [original, updated, local]: [Option<&String>; 3],
    conflicts: &mut Vec<String>,
) -> Option<String> {
    if local == original {
        return updated.cloned();
    }
    if updated == original || updated == local {
        return local.cloned();
    }
    let merged = original.zip(updated).zip(local).and_then(|((old, new), own)| diffy::merge(old, own, new).ok());
    merged.or_else(|| {
        conflicts.push(format!("{path}: both sides changed it, and it stays as it is here"));
        local.cloned()
    })
}
