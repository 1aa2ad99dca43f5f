//! A package's files, and the `patch` task.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// Contents by path, relative to the package.
pub type Files = BTreeMap<String, String>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum PatchType {
    CreateFile,
    DeleteFile,
    /// The contents are a unified diff.
    PatchFile,
}

/// Refuses a path that could leave the package, or that git could not store.
pub fn check_path(path: &str) -> Result<(), String> {
    let has = |segment: &str| path.split('/').any(|part| part.eq_ignore_ascii_case(segment));
    let fault = if path.starts_with('/') {
        "is absolute"
    } else if has("..") {
        "leaves the package through `..`"
    } else if has(".git") {
        "has a `.git` segment"
    } else if has("") || has(".") {
        "has an empty or `.` segment"
    } else if path.contains('\\') {
        "has a backslash"
    } else if path.contains(char::is_control) {
        "has a control character"
    } else {
        return Ok(());
    };
    Err(format!("the path {path:?} {fault}; use a path inside the package, such as `config/app.yaml`"))
}

/// Checks every path, and that none is both a file and a directory.
pub fn check_files(files: &Files) -> Result<(), String> {
    files.keys().try_for_each(|path| check_place(files, path))
}

fn check_place(files: &Files, path: &str) -> Result<(), String> {
    check_path(path)?;
    let inside = format!("{path}/");
    let holds_files = files.range(inside.clone()..).next().is_some_and(|(other, _)| other.starts_with(&inside));
    let parent = path.match_indices('/').map(|(at, _)| &path[..at]).find(|parent| files.contains_key(*parent));
    match parent.or(holds_files.then_some(path)) {
        Some(both) => Err(format!("{both:?} would be both a file and a directory; rename one of them")),
        None => Ok(()),
    }
}

/// Applies one patch. After an error `files` is as it was.
pub fn patch(files: &mut Files, file: &str, patch_type: PatchType, contents: &str) -> Result<(), String> {
    check_place(files, file)?;
    match (patch_type, files.get_mut(file)) {
        (PatchType::CreateFile, None) => drop(files.insert(file.to_owned(), contents.to_owned())),
        (PatchType::CreateFile, Some(_)) => return Err(format!("{file} already exists; change it with PatchFile")),
        (_, None) => return Err(format!("{file} is not in the package; check the path, or create the file first")),
        (PatchType::DeleteFile, Some(_)) => drop(files.remove(file)),
        (PatchType::PatchFile, Some(text)) => {
            let malformed = |cause: &str| format!("the patch of {file} is not a unified diff ({cause}); use `diff -u`");
            let diff = diffy::Patch::from_str(contents).map_err(|error| malformed(&error.to_string()))?;
            if diff.hunks().is_empty() {
                return Err(malformed("it has no hunk"));
            }
            *text = diffy::apply(text, &diff)
                .map_err(|error| format!("the patch does not fit {file} ({error}); make it from the current file"))?;
        }
    }
    Ok(())
}
