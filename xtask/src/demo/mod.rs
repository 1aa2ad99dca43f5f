//! The main job, step by step, with the real programs on a local cluster.

mod cluster;
mod deletion;
mod drift;
mod host;
mod install;
mod packages;
mod rollout;
mod stage;
mod swap;
pub mod webapp;

use std::{thread, time::Duration};

use anyhow::{Context, Result};
use cluster::Cluster;
use stage::Stage;

use crate::{
    plugins,
    workspace::{Profile, Workspace, announce},
};

type Chapter = (&'static str, fn(&mut Stage) -> Result<()>);

/// Each begins where the one before it ended.
const CHAPTERS: &[Chapter] = &[
    ("Start the host, under its own minimal role", host::start),
    ("Install a plugin", install::plugin),
    ("A WebApp gets its children and becomes Ready", install::first_webapp),
    ("Drift is repaired", drift::repair),
    ("See what v2 would do to four WebApps", rollout::diff),
    ("Swap to v2 while the host runs, as a canary", swap::upgrade),
    ("A bad release is rolled back by itself", rollout::rollback),
    ("A broken module is refused", swap::broken_module),
    ("Deleting the WebApp deletes its children", deletion::delete),
    ("A package is upgraded, and its objects stay", packages::upgrade),
];

pub fn run(workspace: &Workspace, keep: bool) -> Result<()> {
    announce("Finding or installing tools");
    rehook_tools::control_plane()?;
    rehook_tools::guest_toolchain()?;
    let [rehook, local_cluster] = workspace.build(Profile::Dev, ["rehook", "rehook-local-cluster"])?;
    let guests = workspace.guests.iter().filter(|guest| guest.is_bundled || guest.package == rollout::NEVER_READY);
    plugins::build(workspace, Profile::Dev, &rehook, &guests.collect::<Vec<_>>())?;

    announce("Starting etcd, kube-apiserver and kube-controller-manager (no container runs: Pods are marked ready)");
    let modules = plugins::folder(workspace, Profile::Dev);
    let modules = modules.strip_prefix(&workspace.root).unwrap_or(&modules).to_owned();
    let mut stage = Stage::new(Cluster::start(&local_cluster)?, rehook, modules)?;
    for (number, (title, chapter)) in (1..).zip(CHAPTERS) {
        println!("\n== {number}. {title}");
        let outcome = chapter(&mut stage).and_then(|()| stage.check_background());
        outcome.inspect_err(|_| stage.print_logs(40)).with_context(|| format!("step {number} failed"))?;
    }
    println!("\nAll {} steps passed.", CHAPTERS.len());
    if keep { stay_up(&mut stage) } else { Ok(()) }
}

fn stay_up(stage: &mut Stage) -> Result<()> {
    println!("\nThe cluster and the host run until you press Ctrl-C. In another terminal:\n");
    println!("export KUBECONFIG={}", stage.cluster.kubeconfig.display());
    let folders = [&stage.rehook, &stage.cluster.kubectl].map(|program| program.parent().unwrap_or(program).display());
    println!("export PATH=\"{}:{}:$PATH\"", folders[0], folders[1]);
    println!("tail -f {}", stage.log("host").display());
    loop {
        stage.check_background().inspect_err(|_| stage.print_logs(40))?;
        thread::sleep(Duration::from_secs(1));
    }
}
