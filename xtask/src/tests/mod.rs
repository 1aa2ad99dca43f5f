//! Builds the tests, and runs them.

mod binaries;
mod jobs;

use std::{env, process::Command};

use anyhow::Result;
use jobs::Job;

use crate::{
    plugins,
    workspace::{Profile, Workspace, announce, cargo, run},
};

/// Every test, the other SDKs' too.
pub fn all(workspace: &Workspace) -> Result<()> {
    let mut binaries = binaries::build()?;
    // The longest start first, so that none runs alone at the end.
    binaries.sort_by_key(|binary| (binary.target != "kit", !binary.needs_cluster()));
    let mut jobs: Vec<Job> =
        binaries.iter().map(|binary| job(&binary.name(), binary.command())).collect::<Result<_>>()?;
    for language in ["go", "python", "typescript"] {
        let mut check = Command::new(format!("plugins/sdk/{language}/check.sh"));
        check.arg("test");
        jobs.push(Job { name: format!("{language}-sdk"), command: check });
    }
    for name in plugins::IN_GO {
        let mut cases = Command::new(workspace.target.join("debug/rehook"));
        cases.args(["test", &format!("plugins/{name}/tests"), "--module"]);
        cases.arg(plugins::folder(workspace, Profile::Dev).join(format!("{name}.wasm")));
        jobs.push(Job { name: format!("{name}-cases"), command: cases });
    }
    let mut examples = cargo();
    examples.args(["test", "--workspace", "--no-fail-fast", "--doc"]);
    jobs.push(job("doc", examples)?);
    jobs::run(workspace, jobs)
}

/// The Rust tests that need neither a control plane nor a built guest.
pub fn quick(workspace: &Workspace) -> Result<()> {
    let binaries = binaries::build()?.into_iter().filter(|binary| !binary.needs_cluster());
    jobs::run(workspace, binaries.map(|binary| job(&binary.name(), binary.command())).collect::<Result<_>>()?)
}

/// Those that `cargo test ARGUMENTS` runs, one binary after the other.
pub fn chosen(arguments: &[&str]) -> Result<()> {
    announce("Running the tests");
    let defaults = ["--workspace", "--no-fail-fast"].into_iter().filter(|flag| !arguments.contains(flag));
    run(with_environment(cargo())?.arg("test").args(defaults).args(arguments))
}

fn job(name: &str, command: Command) -> Result<Job> {
    Ok(Job { name: name.to_owned(), command: with_environment(command)? })
}

fn with_environment(mut tests: Command) -> Result<Command> {
    // The host looks for ssh on PATH, and the one that was installed is not there.
    let mut path: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    path.extend(rehook_tools::openssh()?.ssh.parent().map(Into::into));
    tests.env("PATH", env::join_paths(path)?);
    if env::var_os("RUST_TEST_THREADS").is_none() {
        // Cluster tests often wait, so their number need not follow the number of cores.
        tests.env("RUST_TEST_THREADS", "4");
    }
    Ok(tests)
}
