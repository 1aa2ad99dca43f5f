//! `rehook rollout status` and `history`

use anyhow::{Result, bail};
use rehook_api::{PastRollout, Trail};
use rehook_core::problem::truncate;
use rehook_install::rollout::{Awaited, Outcome, wording};
use serde_json::json;

use super::{Found, Named};
use crate::{
    commands::{Global, Patience},
    console,
    installation::{driver, swap},
    page::{Page, plain},
};

#[derive(clap::Args)]
pub struct Status {
    #[command(flatten)]
    named: Named,
    /// Wait for the result; --watch=false prints the present state
    #[arg(short, long, value_name = "BOOL", default_value_t = true, action = clap::ArgAction::Set)]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    watch: bool,
    #[command(flatten)]
    patience: Patience,
}

impl Status {
    pub async fn execute(self, global: &Global) -> Result<()> {
        let Found { cluster, console, name, plugin, .. } = self.named.find(global).await?;
        let awaited = Awaited::of(&plugin);
        let state = match self.watch {
            true => Ok(driver(&cluster, console).wait(&awaited, self.patience.duration()).await?),
            false => awaited.look(&plugin),
        };
        swap::print_plugin(&cluster, console, &name).await?;
        match state {
            Err(progress) => console.say(progress),
            Ok(Outcome::Held { rollout, fallback } | Outcome::Failed { rollout, fallback }) => {
                bail!(wording::explain(&name, &rollout, fallback))
            }
            Ok(Outcome::Serving) => {
                let status = cluster.plugin(&name).await?.and_then(|plugin| plugin.status).unwrap_or_default();
                status.rollout.iter().for_each(|last| console.say(wording::progress(last)));
                let active = status.active.unwrap_or_default();
                let version = active.version.unwrap_or_default();
                console.say(format!("{name} {version} is serving ({})", active.module.digest));
                if let Some(held) = &status.held {
                    bail!(wording::withheld(&name, held).explain());
                }
            }
        }
        Ok(())
    }
}

pub(super) fn history(Found { console, status, .. }: &Found) -> Result<()> {
    const SHORT_DIGEST: usize = "sha256:".len() + 12;
    let serving = status.history.iter().find(|past| past.phase == rehook_api::Phase::Promoted).map(|past| past.number);
    let row = |past: &PastRollout| {
        let cause = past.problem.as_ref().map(|problem| truncate(&console::explain(problem), 160));
        [
            past.number.to_string(),
            format!("{:?}", past.phase),
            past.revision.version.clone().unwrap_or_else(|| "-".into()),
            past.revision.module.digest.chars().take(SHORT_DIGEST).collect(),
            past.ended_at.0.to_string(),
            if serving == Some(past.number) { "serving".into() } else { cause.unwrap_or_default() },
        ]
    };
    let mut rows = vec![["NUMBER", "RESULT", "VERSION", "DIGEST", "ENDED", "NOTE"].map(str::to_owned)];
    rows.extend(status.history.iter().map(row));
    let mut page = Page::default();
    page.table(rows.into_iter().map(|row| row.map(plain)).collect());
    let running = status.rollout.iter().filter(|rollout| !rollout.phase.has_ended()).map(|it| (it.number, &it.trail));
    for (number, trail) in running.chain(status.history.iter().map(|past| (past.number, &past.trail))) {
        if !trail.is_empty() {
            page.heading(format_args!("Rollout {number}"));
            trail_lines(trail).into_iter().for_each(|line| page.line([plain(format_args!("  {line}"))]));
        }
    }
    console.print_page(json!({"items": status.history}), &page)
}

fn trail_lines(Trail { holds, lost, immediate }: &Trail) -> Vec<String> {
    let mut lines = Vec::from_iter(immediate.then(|| "It was immediate, so nothing looked for losses".to_owned()));
    let mut add = |heading: String, count: u32, examples: &[String]| {
        lines.push(format!("{heading} ({count} in all):"));
        lines.extend(examples.iter().map(|example| format!("  {example}")));
    };
    for hold in holds {
        let held = hold.held_at.as_ref().map_or_else(|| "Not held".to_owned(), |at| format!("Held at {}", at.0));
        let through = hold.approved_by.as_ref().map(|name| format!(" through the field manager {name:?}"));
        let approved =
            hold.approved_at.as_ref().map(|at| format!("approved at {}{}", at.0, through.unwrap_or_default()));
        add(format!("{held}, {}", approved.as_deref().unwrap_or("not approved")), hold.count, &hold.examples);
    }
    lost.iter().for_each(|lost| add("Lost".into(), lost.count, &lost.examples));
    lines
}
