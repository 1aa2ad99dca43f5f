//! The image and the chart on a real node. See docs/e2e.md.

mod chapters;
mod context;
mod images;
mod janitor;
mod machine;
mod node;
mod options;
mod writer;

use std::{
    collections::BTreeSet,
    ffi::OsString,
    path::{Path, PathBuf},
    thread,
    time::Duration,
};

use anyhow::{Result, ensure};
use images::Store;
use janitor::Folder;
use node::Node;
pub use node::names;
use options::{Existing, Options};
use rehook_tools::Program;

use crate::{
    dist,
    stage::{Setting, Stage},
    workspace::{Workspace, announce},
};

/// The kubeconfig's default, which holds the test's parents.
const NAMESPACE: &str = "rehook-e2e";
/// A debug build on a busy machine takes minutes to compile a module.
const PATIENCE: Duration = Duration::from_secs(600);

/// What both sorts of cluster start from.
struct Materials {
    programs: [(&'static str, PathBuf); 3],
    dist: PathBuf,
    cache: PathBuf,
    scratch: Folder,
    steps: BTreeSet<&'static str>,
}

pub fn run(arguments: &[&str]) -> Result<()> {
    // Before the workspace moves to its root, as paths are relative to where the user is.
    let options = Options::parse(arguments)?;
    machine::check(options.existing.is_none())?;
    let workspace = Workspace::load()?;
    let dist = match options.dist {
        Some(dist) => dist,
        None => dist::run(&workspace).map(|()| workspace.target.join("dist"))?,
    };
    for file in
        ["rehook", "plugins/webapp.wasm", "plugins/webapp-v2.wasm", "plugins/function.wasm", "plugins/postgres.wasm"]
    {
        ensure!(dist.join(file).is_file(), "{} has no {file}; `cargo xtask dist` makes such a folder", dist.display());
    }

    announce("Finding or installing tools");
    let programs = [
        ("kubectl", rehook_tools::control_plane()?.kubectl),
        ("helm", rehook_tools::program(Program::Helm)?),
        ("rehook", dist.join("rehook")),
    ];
    let materials = Materials {
        programs,
        dist,
        cache: workspace.target.join("e2e"),
        scratch: Folder::new("work")?,
        steps: options.steps,
    };
    match &options.existing {
        None => on_own_node(&materials, options.keep),
        Some(existing) => on_context(&materials, existing, options.keep),
    }
}

fn on_own_node(materials: &Materials, keep: bool) -> Result<()> {
    let programs = rehook_tools::node()?;
    let store = Store::new(&materials.scratch.path, &materials.cache)?;
    let images = store.build(&materials.dist, "localhost", materials.steps.contains("postgres"))?;
    let pause = store.build_pause()?;

    announce("Starting the node");
    let node = Node::new(&programs)?;
    let mut stage = materials.stage(&node.network(), true)?;
    node.start(&mut stage, &materials.kubeconfig(), &pause)?;
    node.serve_names(&mut stage, &materials.programs[0].1, &materials.kubeconfig())?;
    for image in images.all().chain([&pause]) {
        node.import(&store.export(image)?)?;
    }
    let outcome = chapters::run(&mut stage, &images, &materials.steps);
    materials.finish(&mut stage, &node.network(), keep, outcome)
}

fn on_context(materials: &Materials, existing: &Existing, keep: bool) -> Result<()> {
    context::write_kubeconfig(&materials.programs[0].1, &existing.context, &materials.kubeconfig())?;
    let mut stage = materials.stage(&[], false)?;
    context::ensure_unused(&stage)?;
    let store = Store::new(&materials.scratch.path, &materials.cache)?;
    let images = store.build(&materials.dist, &existing.registry, materials.steps.contains("postgres"))?;
    images.all().try_for_each(|image| store.push(image))?;

    // Again, as the build took minutes.
    context::ensure_unused(&stage)?;
    let cleaner = context::cleaner(materials)?;
    let outcome = chapters::run(&mut stage, &images, &materials.steps);
    let outcome = materials.finish(&mut stage, &[], keep, outcome);
    drop(stage);
    let cleaned = cleaner.finish();
    outcome.and(cleaned)
}

impl Materials {
    fn kubeconfig(&self) -> PathBuf {
        self.scratch.path.join("kubeconfig")
    }

    /// `prefix` goes before each command.
    fn stage(&self, prefix: &[OsString], is_local: bool) -> Result<Stage> {
        let start = |path: &Path| [prefix, &[path.into()]].concat();
        Stage::new(Setting {
            programs: self.programs.iter().map(|(name, path)| (*name, start(path))).collect(),
            kubeconfig: self.kubeconfig(),
            modules: self.dist.join("plugins"),
            scratch: self.scratch.path.clone(),
            patience: PATIENCE,
            is_local,
        })
    }

    fn finish(&self, stage: &mut Stage, prefix: &[OsString], keep: bool, outcome: Result<()>) -> Result<()> {
        if !keep {
            return outcome;
        }
        if let Err(error) = outcome {
            eprintln!("error: {error:#}");
        }
        println!("\nEverything stays until you press Ctrl-C. In another terminal:\n");
        println!("export KUBECONFIG={}", self.kubeconfig().display());
        let prefix: String = prefix.iter().map(|word| format!("{} ", word.display())).collect();
        for (name, path) in &self.programs {
            println!("alias {name}='{prefix}{}'", path.display());
        }
        loop {
            stage.check_background()?;
            thread::sleep(Duration::from_secs(1));
        }
    }
}
