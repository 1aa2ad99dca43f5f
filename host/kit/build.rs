//! Lists the files that the binary carries.

use std::{env, fmt::Write, fs, io, path::Path};

const SDKS: [&str; 6] = ["rust", "rust-packages", "go", "python", "typescript", "helm"];
/// What tools leave behind in a checkout, and what only its own checks need.
const LEFT_OUT: [&str; 6] = ["__pycache__", "check.sh", "dist", "node_modules", "plugin.wasm", "target"];

fn main() -> io::Result<()> {
    let root = Path::new("../..");
    let sdks = SDKS.map(|name| format!("plugins/sdk/{name}"));
    let mut table = String::new();
    for folder in sdks.iter().map(String::as_str).chain(["plugins/templates", "wit"]) {
        if root.join(folder).exists() {
            println!("cargo::rerun-if-changed=../../{folder}");
            list(root, folder, &mut table)?;
        }
    }
    fs::write(Path::new(&env::var_os("OUT_DIR").unwrap_or_default()).join("carried.rs"), format!("&[{table}]"))
}

fn list(root: &Path, folder: &str, table: &mut String) -> io::Result<()> {
    let mut entries = fs::read_dir(root.join(folder))?.collect::<io::Result<Vec<_>>>()?;
    entries.sort_by_key(fs::DirEntry::file_name);
    for entry in entries {
        let name = entry.file_name().to_string_lossy().into_owned();
        let is_sdk_test = name == "tests" && folder.starts_with("plugins/sdk");
        if LEFT_OUT.contains(&name.as_str()) || is_sdk_test || (name.starts_with('.') && name != ".gitignore") {
            continue;
        }
        let (path, type_) = (format!("{folder}/{name}"), entry.file_type()?);
        if type_.is_dir() {
            list(root, &path, table)?;
        } else if type_.is_file() {
            let _ =
                write!(table, r#"({path:?}, include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/../../", {path:?}))),"#);
        }
    }
    Ok(())
}
