//! The benchmark. `cargo xtask bench` builds the contenders and runs it; `docs/performance.md` gives the method.

mod admission;
mod api;
mod arena;
mod chart;
mod contender;
mod end_state;
mod figures;
mod floor;
mod growth;
mod hooks;
mod process;
mod saves;
mod targets;
mod trials;
#[path = "../../../plugins/webapp/src/plugin.rs"]
mod webapp;

use std::{fs, path::PathBuf};

use anyhow::Result;
use clap::{Parser, ValueEnum};
use contender::Contender;
use figures::Figures;
use serde_json::json;

/// Reconciles at a time, for every contender.
const WORKERS: usize = 16;

#[derive(Parser)]
enum Command {
    Run(Options),
    /// The contender that only sends the necessary writes
    Floor,
}

#[derive(clap::Args)]
struct Options {
    /// Run only these parts
    #[arg(long, value_delimiter = ',')]
    only: Vec<Part>,
    /// Run only these, in the parts that compare
    #[arg(long, value_delimiter = ',')]
    contenders: Vec<Contender>,
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u16).range(1..))]
    repeats: u16,
    /// Repeats of `scale`, which takes as long as all the rest
    #[arg(long, default_value_t = 3)]
    scale_repeats: u16,
    #[arg(long, default_value_t = 2000, value_parser = clap::value_parser!(u32).range(10..))]
    parents: u32,
    /// Timed edits in each run
    #[arg(long, default_value_t = 300, value_parser = clap::value_parser!(u32).range(1..))]
    edits: u32,
    /// Plugins, or operator processes, side by side
    #[arg(long, default_value_t = 50, value_parser = clap::value_parser!(u8).range(1..100))]
    plugins: u8,
    #[arg(long, hide = true)]
    rehook: PathBuf,
    #[arg(long, hide = true)]
    operator: PathBuf,
    /// Holds the built plugins
    #[arg(long, hide = true)]
    modules: PathBuf,
    #[arg(long, hide = true)]
    out: PathBuf,
}

impl Options {
    fn includes(&self, contender: Contender) -> bool {
        self.contenders.is_empty() || self.contenders.contains(&contender)
    }
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    Converge,
    /// Converging, and then rest, a restart, edits and a swap
    Fleet,
    /// Requests that pass a mutating and a validating webhook
    Admission,
    Density,
    Hooks,
    /// Ten times as many parents
    Scale,
    /// Saves in `rehook dev`
    Saves,
    /// Fifty times as many parents, with one child each. It runs once
    Huge,
    /// Offers, disposals, lists and a canary, at two sizes. It runs once
    Growth,
}

#[tokio::main]
async fn main() -> Result<()> {
    let options = match Command::parse() {
        Command::Floor => return floor::run().await,
        Command::Run(options) => options,
    };
    let mut figures = Figures::default();
    let all =
        [Part::Fleet, Part::Admission, Part::Density, Part::Hooks, Part::Saves, Part::Scale, Part::Huge, Part::Growth];
    for repeat in 0..options.repeats {
        for &part in if options.only.is_empty() { &all[..] } else { &options.only } {
            match part {
                Part::Converge | Part::Fleet => trials::fleet(&options, part, repeat.into(), &mut figures).await?,
                Part::Admission => admission::measure(&options, &mut figures).await?,
                Part::Density => trials::density(&options, &mut figures).await?,
                Part::Hooks => hooks::measure(&options, &mut figures).await?,
                Part::Saves => saves::measure(&options, &mut figures).await?,
                Part::Huge | Part::Growth if repeat > 0 => {}
                Part::Growth => growth::measure(&options, &mut figures).await?,
                Part::Huge => trials::huge(&options, &mut figures).await?,
                Part::Scale if repeat >= options.scale_repeats => {}
                Part::Scale => trials::scale(&options, &mut figures).await?,
            }
        }
    }

    let verdicts = targets::judge(&figures);
    let setting = json!({
        "hardware": process::hardware()?,
        "parents": options.parents, "edits": options.edits, "plugins": options.plugins, "workers": WORKERS,
    });
    let results = json!({ "setting": setting, "figures": figures.to_json(), "targets": verdicts });
    fs::create_dir_all(&options.out)?;
    fs::write(options.out.join("results.json"), format!("{results:#}\n"))?;
    fs::write(options.out.join("chart.svg"), chart::draw(&figures, options.parents))?;
    println!("{figures}\n{}", targets::table(&verdicts));
    eprintln!("Wrote results.json and chart.svg in {}", options.out.display());
    Ok(())
}
