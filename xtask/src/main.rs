//! Set-up, demo, tests and release builds.

mod bench;
mod demo;
mod dist;
mod e2e;
mod fuzz;
mod manifests;
mod plugins;
mod stage;
mod tests;
mod workspace;

use std::{env, process::ExitCode};

use anyhow::{Result, bail};
use rehook_tools::{GuestToolchain, Program};
use workspace::{Profile, Workspace, announce};

const USAGE: &str = "\
Usage: cargo xtask TASK

  demo [--keep]  Show the main job on a local cluster; --keep leaves it running until Ctrl-C
  quick          Run the Rust tests that need no cluster and no guest
  test [ARGS]    Run all tests, or with ARGS those that `cargo test ARGS` runs
  faults [NAME]  Run the slow tests: the crash sweep, the soak and those that measure; NAME picks some
  e2e [--dist DIR] [--context NAME --registry PREFIX] [--only STEPS] [--keep]
                 Build the image, and test it and the chart on a real node; see docs/e2e.md
  fuzz [TARGET] [SECONDS]
                 Fuzz one parser, or each in turn, for 60 seconds unless told otherwise
  bench [FLAGS]  Measure against a plain client and a Go operator; see docs/performance.md
  plugins        Build the plugins and the test guests into target/plugins
  dist           Build the optimised binary, the bundled plugins and the chart into target/dist
  manifests      Generate the plain manifests in deploy from the chart
  setup          Find or install every program that the other tasks need";

fn main() -> ExitCode {
    let arguments: Vec<_> = env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()).collect();
    match dispatch(&arguments.iter().map(String::as_str).collect::<Vec<_>>()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn dispatch(arguments: &[&str]) -> Result<()> {
    match arguments {
        ["demo"] => demo::run(&Workspace::load()?, false),
        ["demo", "--keep"] => demo::run(&Workspace::load()?, true),
        ["quick"] => tests::quick(&Workspace::load()?),
        ["test", rest @ ..] => test(&Workspace::load()?, rest),
        ["faults", names @ ..] => faults(&Workspace::load()?, names),
        ["e2e", rest @ ..] if !rest.contains(&"--help") => e2e::run(rest),
        [e2e::names::TASK, kubectl, kubeconfig, cache] => e2e::names::serve(kubectl, kubeconfig, cache),
        ["fuzz", rest @ ..] if !rest.contains(&"--help") => fuzz::run(&Workspace::load()?, rest),
        ["bench", rest @ ..] if !rest.contains(&"--help") => bench::run(&Workspace::load()?, rest),
        ["plugins"] => build_all(&Workspace::load()?),
        ["dist"] => dist::run(&Workspace::load()?),
        ["manifests"] => manifests::run(&Workspace::load()?.root),
        ["setup"] => setup(),
        [] | ["help" | "--help" | "-h"] | [_, "--help" | "-h"] => {
            println!("{USAGE}");
            Ok(())
        }
        _ => bail!("`{}` is not a task\n\n{USAGE}", arguments.join(" ")),
    }
}

fn setup() -> Result<()> {
    announce("Finding or installing tools");
    let plane = rehook_tools::control_plane()?;
    for program in [plane.etcd, plane.kube_apiserver, plane.kube_controller_manager, plane.kubectl] {
        eprintln!("{}", program.display());
    }
    for program in Program::ALL {
        eprintln!("{}", rehook_tools::program(program)?.display());
    }
    eprintln!("{}", rehook_tools::openssh()?.sshd.display());
    match rehook_tools::guest_toolchain()? {
        GuestToolchain::Default => eprintln!("The Rust on PATH builds plugins"),
        GuestToolchain::Cached(bin) => eprintln!("{}", bin.join("cargo").display()),
    }
    Ok(())
}

fn build_all(workspace: &Workspace) -> Result<()> {
    let [rehook] = workspace.build(Profile::Dev, ["rehook"])?;
    plugins::build(workspace, Profile::Dev, &rehook, &workspace.guests.iter().collect::<Vec<_>>())?;
    plugins::build_go(workspace, Profile::Dev, &rehook)
}

fn test(workspace: &Workspace, arguments: &[&str]) -> Result<()> {
    setup()?;
    build_all(workspace)?;
    if arguments.is_empty() { tests::all(workspace) } else { tests::chosen(arguments) }
}

/// One at a time, as they print what they measure.
fn faults(workspace: &Workspace, names: &[&str]) -> Result<()> {
    let slow_ones = [
        "--test=failures",
        "--test=faults",
        "--test=kit",
        "--test=sandbox",
        "--",
        "--ignored",
        "--nocapture",
        "--test-threads=1",
    ];
    test(workspace, &[&slow_ones, names].concat())
}
