//! Builds the contenders, and runs the benchmark.

use std::{fs, process::Command};

use anyhow::Result;

use crate::{
    plugins,
    workspace::{self, Profile, Workspace, announce},
};

pub fn run(workspace: &Workspace, arguments: &[&str]) -> Result<()> {
    let [rehook, bench] = workspace.build(Profile::Release, ["rehook", "rehook-bench"])?;
    let guests = workspace
        .guests
        .iter()
        .filter(|guest| ["webapp", "webapp-light", "conformance", "scripted"].contains(&&*guest.package));
    plugins::build(workspace, Profile::Release, &rehook, &guests.collect::<Vec<_>>())?;
    let (modules, out) = (plugins::folder(workspace, Profile::Release), workspace.target.join("bench"));

    announce("Building the other languages' guests, and the Go operator");
    let is_given = |word: &str| arguments.iter().any(|argument| argument.contains(word));
    let mut projects = vec![("tests/bench/guest".to_owned(), "webapp-go.wasm".to_owned())];
    if is_given("hooks") || !is_given("--only") {
        let twin = |language| (format!("tests/conformance/{language}"), format!("conformance-{language}.wasm"));
        projects.extend(["go", "python", "typescript"].map(twin));
    }
    for (project, file) in projects {
        let project = workspace.root.join(project);
        workspace::run(Command::new(&rehook).arg("build").arg(&project).arg("--cache-dir").arg(out.join("cache")))?;
        fs::copy(project.join("plugin.wasm"), modules.join(file))?;
    }
    let operator = out.join("operator");
    workspace::run(Command::new("go").args(["-C", "tests/bench/operator", "build", "-trimpath", "-o"]).arg(&operator))?;

    announce("Measuring; keep the machine free of other work");
    let mut command = Command::new(bench);
    command.arg("run").arg("--rehook").arg(rehook).arg("--operator").arg(operator);
    workspace::run(command.arg("--modules").arg(modules).arg("--out").arg(out).args(arguments))
}
