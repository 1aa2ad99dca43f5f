//! A capability stays in its folder, but for the few files that list, grant and configure it.

use std::{collections::BTreeSet, path::Path};

use crate::source::{entries, host, host_files, paths};

const MOST_FILES: usize = 5;

/// Each capability, and what in a path gives it away: its name, its reads, its grants and its settings.
const NAMES: [(&str, &[&str]); 6] = [
    ("actions", &["actions::link", "actions::Pods", "abi::actions", "request_exec", "request_eviction"]),
    ("http", &["http::link", "http::Http", "http_hosts", "http_actions"]),
    ("cluster", &["capabilities::cluster", "abi::cluster", "cluster::link"]),
    ("git", &["git::", "git_", "_git", "Git"]),
    ("krm", &["krm", "Krm", "functions", "Functions", "WasmFunction", "run_function", "RunFunction"]),
    ("oci", &["oci::", "Oci", "registries", "request_registry", "artifact_mib", "Artifact"]),
];

#[test]
fn a_capability_is_named_in_few_files_outside_its_folder() {
    let folders = entries(&host().join("capabilities/src")).into_iter().filter(|path| path.is_dir());
    let folders: BTreeSet<_> = folders.map(|path| path.file_name().unwrap().to_str().unwrap().to_owned()).collect();
    assert_eq!(folders, NAMES.map(|(capability, _)| capability.to_owned()).into(), "list each capability in NAMES");

    let files = host_files();
    for (capability, names) in NAMES {
        let is_named = |path: &Vec<String>| names.iter().any(|name| path.join("::").contains(name));
        let folder = Path::new("capabilities/src").join(capability);
        let outside = files.iter().filter(|file| !file.path.starts_with(&folder));
        let naming: Vec<_> =
            outside.filter(|file| paths(&file.tokens).iter().any(is_named)).map(|it| &it.path).collect();
        assert!((1..=MOST_FILES).contains(&naming.len()), "{capability} is named in {naming:#?}");
    }
}
