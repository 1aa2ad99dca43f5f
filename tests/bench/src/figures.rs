//! What was measured, for whom, in each repeat.

use std::{collections::BTreeMap, fmt};

use serde::Serialize;
use serde_json::{Value, json};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Measure {
    ConvergeSeconds,
    RequestsEach,
    CpuSeconds,
    PeakMib,
    WritesAtRestAndRestart,
    WritesOnSwap,
    RehearsalSeconds,
    SwapSeconds,
    EditP50Millis,
    EditP99Millis,
    BusyEditP99Millis,
    AdmissionP50Millis,
    AdmissionP99Millis,
    DensePrivateMib,
    DenseResidentMib,
    WebAppCallMicros,
    TenChildrenCallMicros,
    SaveSeconds,
    SaveCpuSeconds,
    TenfoldSeconds,
    TenfoldCpuSeconds,
    TenfoldPeakMib,
    HugeSeconds,
    HugeCpuSeconds,
    HugePeakMib,
    HugeResumeSeconds,
    HugeRecheckSeconds,
    HugeRehearsalSeconds,
    HugeSwapSeconds,
    HugeSwapPeakMib,
    OffersCpuSeconds,
    DisposalsCpuSeconds,
    ListsCpuSeconds,
    CanaryCpuSeconds,
}

#[derive(Default)]
pub struct Figures(BTreeMap<Measure, BTreeMap<&'static str, Vec<f64>>>);

impl Figures {
    pub fn add(&mut self, measure: Measure, subject: &'static str, value: f64) {
        eprintln!("  {measure:?}, {subject}: {value:.2}");
        self.0.entry(measure).or_default().entry(subject).or_default().push(value);
    }

    /// The least, the median and the most.
    pub fn spread(&self, measure: Measure, subject: &str) -> Option<[f64; 3]> {
        self.0.get(&measure)?.get(subject).map(|values| spread(values))
    }

    pub fn to_json(&self) -> Value {
        let summary = |values: &Vec<f64>| {
            let [least, median, most] = spread(values);
            json!({ "median": median, "least": least, "most": most, "runs": values })
        };
        let by_subject =
            |all: &BTreeMap<&str, Vec<f64>>| all.iter().map(|(who, it)| (*who, summary(it))).collect::<Value>();
        json!(self.0.iter().map(|(measure, all)| (measure, by_subject(all))).collect::<BTreeMap<_, _>>())
    }
}

impl fmt::Display for Figures {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "| Measure | Of | Median | Least | Most |\n|---|---|---|---|---|")?;
        for (measure, subjects) in &self.0 {
            for (subject, values) in subjects {
                let [least, median, most] = spread(values);
                writeln!(f, "| {measure:?} | {subject} | {median:.2} | {least:.2} | {most:.2} |")?;
            }
        }
        Ok(())
    }
}

fn spread(values: &[f64]) -> [f64; 3] {
    [0.0, 0.5, 1.0].map(|share| quantile(values, share))
}

/// Interpolates between the two nearest of some values.
pub fn quantile(values: &[f64], share: f64) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    let place = share * (sorted.len() - 1) as f64;
    let (below, above) = (sorted[place.floor() as usize], sorted[place.ceil() as usize]);
    below + (above - below) * place.fract()
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_spread_is_the_least_the_median_and_the_most() {
        assert_eq!(super::spread(&[5.0, 1.0, 2.0]), [1.0, 2.0, 5.0]);
        assert_eq!(super::spread(&[4.0, 1.0]), [1.0, 2.5, 4.0]);
    }
}
