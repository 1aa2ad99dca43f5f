//! What rehook aims for, as ratios of medians within one run.

use serde::Serialize;

use crate::figures::{
    Figures,
    Measure::{self, *},
};

const GO: &str = "controller-runtime";

/// A measure of rehook, what it is divided by, and the most that it may then be.
type Target = (&'static str, Measure, Option<(Measure, &'static str, f64)>, f64);

const TARGETS: [Target; 15] = [
    ("Time to converge, to the floor's", ConvergeSeconds, Some((ConvergeSeconds, "floor", 1.0)), 1.15),
    ("Time to converge, to controller-runtime's", ConvergeSeconds, Some((ConvergeSeconds, GO, 1.0)), 1.0),
    ("Requests for each new parent", RequestsEach, None, 4.1),
    ("Writes at rest and on a restart", WritesAtRestAndRestart, None, 0.0),
    ("Writes on a same-output swap", WritesOnSwap, None, 0.0),
    ("CPU, to controller-runtime's", CpuSeconds, Some((CpuSeconds, GO, 1.0)), 0.6),
    ("Peak memory, to controller-runtime's", PeakMib, Some((PeakMib, GO, 1.0)), 0.5),
    ("Private memory of many plugins, to as many operators'", DensePrivateMib, Some((DensePrivateMib, GO, 1.0)), 0.1),
    ("p99 of an edit, to controller-runtime's", EditP99Millis, Some((EditP99Millis, GO, 1.0)), 1.0),
    ("p99 of an edit beside a backlog, to its quiet one", BusyEditP99Millis, Some((EditP99Millis, "rehook", 1.0)), 3.0),
    ("p99 of an admission, to controller-runtime's", AdmissionP99Millis, Some((AdmissionP99Millis, GO, 1.0)), 1.0),
    ("A fresh call, to native code", WebAppCallMicros, Some((WebAppCallMicros, "native", 1.0)), 2.5),
    ("Rehearsing a same-output swap, to converging", RehearsalSeconds, Some((ConvergeSeconds, "rehook", 1.0)), 0.1),
    ("CPU for each parent, with ten times as many", TenfoldCpuSeconds, Some((CpuSeconds, "rehook", 10.0)), 1.2),
    ("Memory for each parent, with ten times as many", TenfoldPeakMib, Some((PeakMib, "rehook", 10.0)), 1.2),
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
    let verdict = |(target, measure, base, at_most): Target| {
        let divisor = base.map_or(Some(1.0), |(measure, subject, times)| Some(median(measure, subject)? * times))?;
        let value = median(measure, "rehook")? / divisor;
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
