//! Builds the contenders, and runs the benchmark.

use std::{fs, process::Command};

use anyhow::Result;

use crate::{
    plugins,
    workspace::{self, Profile, Workspace, announce},
};

pub fn run(workspace: &Workspace, arguments: &[&str]) -> Result<()> {
    let [rehook, bench] = workspace.build(Profile::Release, ["rehook", "rehook-bench"])?;
    let guests = workspace.guests.iter().filter(|guest| ["webapp", "conformance"].contains(&&*guest.package));
    plugins::build(workspace, Profile::Release, &rehook, &guests.collect::<Vec<_>>())?;
    let (modules, out) = (plugins::folder(workspace, Profile::Release), workspace.target.join("bench"));

    announce("Building the other languages' guests, and the Go operator");
    let is_given = |word: &str| arguments.iter().any(|argument| argument.contains(word));
    for language in ["go", "python", "typescript"].into_iter().filter(|_| is_given("hooks") || !is_given("--only")) {
        let project = workspace.root.join("tests/conformance").join(language);
        workspace::run(Command::new(&rehook).arg("build").arg(&project).arg("--cache-dir").arg(out.join("cache")))?;
        fs::copy(project.join("plugin.wasm"), modules.join(format!("conformance-{language}.wasm")))?;
    }
    let operator = out.join("operator");
    workspace::run(Command::new("go").args(["-C", "tests/bench/operator", "build", "-trimpath", "-o"]).arg(&operator))?;

    announce("Measuring; keep the machine free of other work");
    let mut command = Command::new(bench);
    command.arg("run").arg("--rehook").arg(rehook).arg("--operator").arg(operator);
    workspace::run(command.arg("--modules").arg(modules).arg("--out").arg(out).args(arguments))
}
