//! How each contender is set up and started.

use std::{env, process::Command};

use anyhow::Result;

use crate::{WORKERS, api::Fleet, arena::Arena, process::Process};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Contender {
    Floor,
    Operator,
    /// The operator, making new children with plain creates.
    CreatingOperator,
    Rehook,
    /// rehook, with the plugin written in Go.
    GoGuest,
}

impl Contender {
    pub const ALL: [Self; 5] = [Self::Floor, Self::Operator, Self::CreatingOperator, Self::Rehook, Self::GoGuest];

    pub fn is_rehook(self) -> bool {
        matches!(self, Self::Rehook | Self::GoGuest)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Floor => "floor",
            Self::Operator => "controller-runtime",
            Self::CreatingOperator => "controller-runtime, creates",
            Self::Rehook => "rehook",
            Self::GoGuest => "rehook, Go guest",
        }
    }

    /// Leaves the CRDs and the rights in place, the modules compiled, and nothing running.
    pub fn install(self, arena: &Arena<'_>, fleets: &[Fleet]) -> Result<()> {
        let host = Self::Rehook.start(arena, &Fleet::main())?;
        for fleet in fleets {
            arena.rehook(&["install", &arena.module(fleet, 0)?, "--name", &fleet.name, "--yes"])?;
            if !self.is_rehook() {
                // The CRD outlives its plugin.
                arena.rehook(&["uninstall", &fleet.name, "--yes"])?;
            }
        }
        host.stop()?;
        if self.is_rehook() {
            return Ok(());
        }
        let binding = ["--clusterrole=cluster-admin", "--serviceaccount=rehook-system:rehook"];
        arena.kubectl(&[&["create", "clusterrolebinding", "contender"], &binding[..]].concat()).map(drop)
    }

    /// An operator serves one fleet, and rehook all that are installed.
    pub fn start(self, arena: &Arena<'_>, fleet: &Fleet) -> Result<Process> {
        self.start_with(arena, fleet, &[])
    }

    pub fn start_with(self, arena: &Arena<'_>, fleet: &Fleet, more_flags: &[String]) -> Result<Process> {
        let (options, workers) = (arena.options, format!("--workers={WORKERS}"));
        let mut command = Command::new(match self {
            Self::Floor => env::current_exe()?,
            Self::Operator | Self::CreatingOperator => options.operator.clone(),
            Self::Rehook | Self::GoGuest => options.rehook.clone(),
        });
        match self {
            Self::Floor => command.arg("floor"),
            Self::Operator => command.args([workers, format!("--group={}", fleet.group())]),
            Self::CreatingOperator => command.args([workers, format!("--group={}", fleet.group()), "--create".into()]),
            Self::Rehook | Self::GoGuest => {
                command.args(["run", &workers, "--cache-dir"]).arg(options.out.join("cache"))
            }
        };
        command.args(more_flags).env_clear().env("KUBECONFIG", &arena.kubeconfig);
        Process::start(&mut command, &options.out.join(format!("{}.log", self.name().replace(", ", "-"))))
    }
}
