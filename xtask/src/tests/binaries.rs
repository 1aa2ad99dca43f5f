//! The workspace's test binaries, which cargo itself would run one at a time.

use std::{
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::workspace::{announce, cargo, without_package_variables};

pub struct Binary {
    pub target: String,
    /// `lib`, `bin`, `test` and so on.
    kind: String,
    package_folder: PathBuf,
    executable: PathBuf,
}

pub fn build() -> Result<Vec<Binary>> {
    announce("Building the tests");
    let mut command = cargo();
    command.args(["test", "--workspace", "--no-run", "--message-format=json-render-diagnostics"]);
    let output = command.stderr(Stdio::inherit()).output().context("cannot run cargo")?;
    ensure!(output.status.success(), "the tests do not build");
    let messages = String::from_utf8(output.stdout)?;
    let binaries: Vec<_> = messages.lines().filter_map(|line| Binary::of(&line.parse().ok()?)).collect();
    ensure!(!binaries.is_empty(), "cargo named no test binary");
    Ok(binaries)
}

impl Binary {
    fn of(message: &Value) -> Option<Self> {
        let text = |pointer| message.pointer(pointer)?.as_str();
        (message["profile"]["test"] == true).then_some(Self {
            target: text("/target/name")?.to_owned(),
            kind: text("/target/kind/0")?.to_owned(),
            package_folder: Path::new(text("/manifest_path")?).parent()?.to_owned(),
            executable: text("/executable")?.into(),
        })
    }

    /// Such as `tests-test-cluster` or `core-lib-rehook_core`.
    pub fn name(&self) -> String {
        format!("{}-{}-{}", self.package_folder.file_name().unwrap_or_default().display(), self.kind, self.target)
    }

    pub fn needs_cluster(&self) -> bool {
        self.kind == "test" && ["tests", "host/local-cluster"].iter().any(|it| self.package_folder.ends_with(it))
    }

    pub fn command(&self) -> Command {
        let mut command = without_package_variables(Command::new(&self.executable));
        command.current_dir(&self.package_folder);
        command
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_what_is_built_as_a_test_is_run() {
        let binary = |folder: &str, kind: &str, is_test: bool| {
            let message = json!({
                "manifest_path": format!("/checkout/{folder}/Cargo.toml"),
                "target": {"name": "a", "kind": [kind]},
                "profile": {"test": is_test},
                "executable": "/checkout/target/debug/deps/a",
            });
            Binary::of(&message).map(|binary| (binary.name(), binary.needs_cluster()))
        };
        assert_eq!(binary("tests", "test", true), Some(("tests-test-a".to_owned(), true)));
        assert_eq!(binary("tests/parsers", "test", true), Some(("parsers-test-a".to_owned(), false)));
        assert_eq!(binary("host/cli", "bin", true), Some(("cli-bin-a".to_owned(), false)));
        assert_eq!(binary("host/cli", "bin", false), None);
    }
}
