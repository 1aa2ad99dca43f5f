//! What rehook aims for, as ratios of medians within one run.

use Divisor::*;
use serde::Serialize;

use crate::{
    figures::{
        Figures,
        Measure::{self, *},
    },
    growth::{TENFOLD, USUAL},
};

const GO: &str = "controller-runtime";
const OURS: &str = "rehook";
const GO_GUEST: &str = "rehook, Go guest";

/// A measure and whose it is, what it is divided by, and the most that it may then be.
type Target = (&'static str, (Measure, &'static str), Divisor, f64);

enum Divisor {
    One,
    /// The same measure, of this contender or language.
    ThatOf(&'static str),
    /// Another measure of rehook, times this.
    Own(Measure, f64),
}

#[rustfmt::skip]
const TARGETS: [Target; 28] = [
    ("Time to converge, to the floor's", (ConvergeSeconds, OURS), ThatOf("floor"), 1.15),
    ("Time to converge, to controller-runtime's", (ConvergeSeconds, OURS), ThatOf(GO), 1.0),
    ("Time to converge, to that with plain creates", (ConvergeSeconds, OURS), ThatOf("controller-runtime, creates"), 1.0),
    ("Requests for each new parent", (RequestsEach, OURS), One, 4.1),
    ("Writes at rest and on a restart", (WritesAtRestAndRestart, OURS), One, 0.0),
    ("Writes on a same-output swap", (WritesOnSwap, OURS), One, 0.0),
    ("CPU, to controller-runtime's", (CpuSeconds, OURS), ThatOf(GO), 0.45),
    ("Peak memory, to controller-runtime's", (PeakMib, OURS), ThatOf(GO), 0.45),
    ("CPU with a Go guest, to controller-runtime's", (CpuSeconds, GO_GUEST), ThatOf(GO), 1.0),
    ("Peak memory with a Go guest, to controller-runtime's", (PeakMib, GO_GUEST), ThatOf(GO), 1.0),
    ("Private memory of many plugins, to as many operators'", (DensePrivateMib, OURS), ThatOf(GO), 0.1),
    ("p99 of an edit, to controller-runtime's", (EditP99Millis, OURS), ThatOf(GO), 1.0),
    ("p99 of an edit beside a backlog, to its quiet one", (BusyEditP99Millis, OURS), Own(EditP99Millis, 1.0), 3.0),
    ("p99 of an admission, to controller-runtime's", (AdmissionP99Millis, OURS), ThatOf(GO), 1.0),
    ("A fresh call, to native code", (WebAppCallMicros, OURS), ThatOf("native"), 2.5),
    ("A fresh call in Go, to Rust's", (TenChildrenCallMicros, "Go"), ThatOf("Rust"), 8.0),
    ("A fresh call in TypeScript, to Rust's", (TenChildrenCallMicros, "TypeScript"), ThatOf("Rust"), 20.0),
    ("A fresh call in Python, to Rust's", (TenChildrenCallMicros, "Python"), ThatOf("Rust"), 40.0),
    ("CPU of a save in Go, to Rust's", (SaveCpuSeconds, "Go"), ThatOf("Rust"), 3.0),
    ("CPU of a save in TypeScript, to Rust's", (SaveCpuSeconds, "TypeScript"), ThatOf("Rust"), 3.0),
    ("CPU of a save in Python, to Rust's", (SaveCpuSeconds, "Python"), ThatOf("Rust"), 3.0),
    ("Rehearsing a same-output swap, to converging", (RehearsalSeconds, OURS), Own(ConvergeSeconds, 1.0), 0.1),
    ("CPU for each parent, with ten times as many", (TenfoldCpuSeconds, OURS), Own(CpuSeconds, 10.0), 1.1),
    ("Memory for each parent, with ten times as many", (TenfoldPeakMib, OURS), Own(PeakMib, 10.0), 1.2),
    // A quadratic cost would give 100.
    ("CPU of ten times the offers", (OffersCpuSeconds, TENFOLD), ThatOf(USUAL), 15.0),
    ("CPU of ten times the disposals", (DisposalsCpuSeconds, TENFOLD), ThatOf(USUAL), 15.0),
    ("CPU of ten times the parents that list one kind", (ListsCpuSeconds, TENFOLD), ThatOf(USUAL), 15.0),
    ("CPU of a canary over ten times the parents", (CanaryCpuSeconds, TENFOLD), ThatOf(USUAL), 15.0),
];

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Verdict {
    target: &'static str,
    value: f64,
    at_most: f64,
    met: bool,
}

/// Leaves out the targets whose parts did not run.
pub fn judge(figures: &Figures) -> Vec<Verdict> {
    let median = |measure, subject| figures.spread(measure, subject).map(|[_, median, _]| median);
    let verdict = |(target, (measure, subject), divisor, at_most): Target| {
        let divisor = match divisor {
            One => 1.0,
            ThatOf(other) => median(measure, other)?,
            Own(other, times) => median(other, OURS)? * times,
        };
        let value = median(measure, subject)? / divisor;
        Some(Verdict { target, value, at_most, met: value <= at_most })
    };
    TARGETS.into_iter().filter_map(verdict).collect()
}

pub fn table(verdicts: &[Verdict]) -> String {
    let row = |Verdict { target, value, at_most, met }: &Verdict| {
        format!("| {target} | {value:.2} | {at_most} | {} |\n", if *met { "Met" } else { "**Missed**" })
    };
    format!("| Target | rehook | At most | |\n|---|---|---|---|\n{}", verdicts.iter().map(row).collect::<String>())
}
