//! How each contender is set up and started.

use std::{env, fs, process::Command};

use anyhow::{Context, Result};
use rehook_core::object::list_at;
use serde_json::Value;

use crate::{WORKERS, api::Fleet, arena::Arena, process::Process};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Contender {
    Floor,
    Operator,
    /// The operator, making new children with plain creates.
    CreatingOperator,
    Rehook,
}

impl Contender {
    pub const ALL: [Self; 4] = [Self::Floor, Self::Operator, Self::CreatingOperator, Self::Rehook];

    pub fn name(self) -> &'static str {
        match self {
            Self::Floor => "floor",
            Self::Operator => "controller-runtime",
            Self::CreatingOperator => "controller-runtime, creates",
            Self::Rehook => "rehook",
        }
    }

    /// Leaves the CRDs and the rights in place, the modules compiled, and nothing running.
    pub fn install(self, arena: &Arena<'_>, fleets: &[Fleet]) -> Result<()> {
        if self == Self::Rehook {
            let host = self.start(arena, &Fleet::main())?;
            for fleet in fleets {
                arena.rehook(&["install", &arena.module(fleet, 0)?, "--name", &fleet.name, "--yes"])?;
            }
            return host.stop();
        }
        let file = arena.cluster.folder().join("crd.json");
        for fleet in fleets {
            let manifests: Value = arena.rehook(&["manifest", &arena.module(fleet, 0)?, "-o", "json"])?.parse()?;
            let crd = list_at(&manifests, "/items").iter().find(|it| it["kind"] == "CustomResourceDefinition");
            fs::write(&file, crd.context("the plugin has no CRD")?.to_string())?;
            arena.kubectl(&["apply", "--server-side", "-f", &file.display().to_string()])?;
        }
        arena.kubectl(&["wait", "--for=condition=Established", "crd", "--all"])?;
        let binding = ["--clusterrole=cluster-admin", "--serviceaccount=rehook-system:rehook"];
        arena.kubectl(&[&["create", "clusterrolebinding", "contender"], &binding[..]].concat()).map(drop)
    }

    /// An operator serves one fleet, and rehook all that are installed.
    pub fn start(self, arena: &Arena<'_>, fleet: &Fleet) -> Result<Process> {
        let (options, workers) = (arena.options, format!("--workers={WORKERS}"));
        let mut command = Command::new(match self {
            Self::Floor => env::current_exe()?,
            Self::Operator | Self::CreatingOperator => options.operator.clone(),
            Self::Rehook => options.rehook.clone(),
        });
        match self {
            Self::Floor => command.arg("floor"),
            Self::Operator => command.args([workers, format!("--group={}", fleet.group())]),
            Self::CreatingOperator => command.args([workers, format!("--group={}", fleet.group()), "--create".into()]),
            Self::Rehook => command.args(["run", &workers, "--cache-dir"]).arg(options.out.join("cache")),
        };
        command.env_clear().env("KUBECONFIG", &arena.kubeconfig);
        Process::start(&mut command, &options.out.join(format!("{}.log", self.name().replace(", ", "-"))))
    }
}
