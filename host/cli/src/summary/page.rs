//! The summaries as a table, and below it what is wrong.

use rehook_api::Phase;
use rehook_core::{problem::truncate, reason};
use rehook_install::rollout::wording;

use super::{Error, Summary, UNKNOWN, Unready};
use crate::{
    console,
    page::{Page, Piece, Tone, plain},
};

const COMMONEST: usize = 3;
const NAMED_PARENTS: usize = 10;

pub fn page(summaries: &[Summary]) -> Page {
    let mut page = Page::default();
    if summaries.is_empty() {
        page.line([plain("No plugin is installed; `rehook install` adds one")]);
        return page;
    }
    let titles =
        ["PLUGIN", "STATUS", "VERSION", "DIGEST", "ROLLOUT", "PARENTS", "READY", "WAITING", "FAILING", "SUSPENDED"];
    page.table(
        [titles.map(|title| Tone::Heading.on(title))].into_iter().chain(summaries.iter().map(Summary::row)).collect(),
    );
    for (summary, notes) in summaries.iter().map(|it| (it, it.notes())).filter(|(_, notes)| !notes.is_empty()) {
        page.heading(&summary.name);
        notes.into_iter().for_each(|note| page.line(note));
    }
    page
}

impl Summary {
    fn row(&self) -> [Piece; 10] {
        const SHORT_DIGEST: usize = "sha256:".len() + 12;
        let or_dash = |text: Option<&str>| plain(text.unwrap_or("-"));
        let number = |count: usize, tone: Tone| match count {
            _ if self.unread.is_some() => plain("?"),
            0 => plain(0),
            _ => tone.on(count),
        };
        [
            plain(&self.name),
            match &self.problem {
                None => Tone::Good.on("Serving"),
                Some(problem) if [reason::SUSPENDED, UNKNOWN].contains(&&*problem.reason) => {
                    Tone::Waiting.on(&problem.reason)
                }
                Some(problem) => Tone::Bad.on(&problem.reason),
            },
            or_dash(self.version.as_deref()),
            or_dash(self.digest.as_ref().and_then(|digest| digest.get(..SHORT_DIGEST))),
            match self.rollout.as_ref().map(|rollout| rollout.phase) {
                None => plain("-"),
                Some(phase) if phase.has_failed() => Tone::Bad.on(format_args!("{phase:?}")),
                Some(phase) if phase.has_ended() => plain(format_args!("{phase:?}")),
                Some(phase) => Tone::Waiting.on(format_args!("{phase:?}")),
            },
            number(self.parents.total, Tone::Plain),
            number(self.parents.ready, Tone::Good),
            number(self.parents.waiting, Tone::Waiting),
            number(self.parents.failing, Tone::Bad),
            number(self.parents.suspended, Tone::Waiting),
        ]
    }

    fn notes(&self) -> Vec<[Piece; 2]> {
        let mut notes = Vec::new();
        let mut note = |head: Piece, text: &str| notes.push([head, plain(truncate(text, 300))]);
        self.problem.iter().for_each(|problem| note(plain("  "), &console::explain(problem)));
        let unsettled = self.rollout.iter().filter(|rollout| rollout.phase != Phase::Promoted);
        unsettled.for_each(|rollout| note(plain("  "), &wording::progress(rollout)));
        self.unread.iter().for_each(|why| note(plain("  "), why));
        for Unready { parent, state, reason, message } in self.unready.iter().take(NAMED_PARENTS) {
            let tone = if *state == "failing" { Tone::Bad } else { Tone::Waiting };
            note(tone.on(format_args!("  {parent}: {reason}")), &format!(": {message}"));
        }
        if self.unready.len() > NAMED_PARENTS {
            note(plain("  "), &format!("and {} more, which -o yaml lists", self.unready.len() - NAMED_PARENTS));
            for Error { reason, count, parent, message } in self.errors.iter().take(COMMONEST) {
                note(Tone::Bad.on(format_args!("  {count} × {reason}")), &format!(", such as {parent}: {message}"));
            }
        }
        notes
    }
}
