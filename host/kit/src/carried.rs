//! The files inside the binary, and how they are put on disk.

use std::{
    fs::{self, Permissions},
    io::Write,
    os::unix::fs::PermissionsExt,
    path::Path,
};

use anyhow::{Context, Result};

/// By their paths in the checkout.
const FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/carried.rs"));

/// The files below a folder of the checkout, by their paths within it.
pub fn below(folder: &str) -> impl Iterator<Item = (&'static str, &'static str)> {
    FILES.iter().filter_map(move |(path, text)| Some((path.strip_prefix(folder)?.strip_prefix('/')?, *text)))
}

/// Makes `folder` hold a language's SDK, with the contract in `wit/`. A file that is right keeps its time, so that
/// nothing is built again.
pub fn unpack_sdk(language: &str, folder: &Path) -> Result<()> {
    let source = format!("plugins/sdk/{language}");
    let mut files: Vec<(String, &str)> = below(&source).map(|(path, text)| (path.to_owned(), text)).collect();
    files.extend(below("wit").map(|(path, text)| (format!("wit/{path}"), text)));
    let listing: String = files.iter().flat_map(|(path, _)| [path, "\n"]).collect();
    if fs::read_to_string(folder.join(".files")).is_ok_and(|earlier| earlier != listing) {
        // Another release left it, and a file of that one could be built along.
        fs::remove_dir_all(folder).with_context(|| format!("cannot remove {}", folder.display()))?;
    }
    replace_file(&folder.join(".files"), listing.as_bytes())?;
    // In a project, the language's own SDK is in the folder `sdk`.
    let placed = |text: &str| text.replace(r#"{ path = "../rust" }"#, r#"{ path = "../sdk" }"#);
    files.iter().try_for_each(|(path, text)| replace_file(&folder.join(path), placed(text).as_bytes()))
}

/// Writes a file whole or not at all, unless it has this content already.
pub fn replace_file(path: &Path, content: &[u8]) -> Result<()> {
    let write = || -> Result<()> {
        if path.exists() && !path.is_file() {
            return Ok(fs::write(path, content)?);
        }
        if fs::read(path).is_ok_and(|present| present == content) {
            return Ok(());
        }
        let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        let folder = path.parent().context("it is no file")?;
        fs::create_dir_all(folder)?;
        let permissions = fs::metadata(&path).map_or(Permissions::from_mode(0o666), |old| old.permissions());
        let mut partial = tempfile::Builder::new().permissions(permissions).tempfile_in(folder)?;
        partial.write_all(content)?;
        Ok(partial.persist(path).map(drop)?)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}
