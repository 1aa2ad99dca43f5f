//! The headline figures as bars, each with a line from its least to its most.

use crate::{
    contender::Contender,
    figures::{Figures, Measure},
};

const ROW: usize = 20;
const LEFT: f64 = 200.0;
const LONGEST_BAR: f64 = 380.0;

pub fn draw(figures: &Figures, parents: u32) -> String {
    let panels = [
        (Measure::ConvergeSeconds, format!("Time to converge {parents} parents, in seconds")),
        (Measure::CpuSeconds, "The controller's CPU time, in seconds".into()),
        (Measure::PeakMib, "Its peak memory, in MiB".into()),
        (Measure::EditP99Millis, "From an edit to the child, p99, in milliseconds".into()),
        (Measure::DensePrivateMib, "Private memory for many kinds, in MiB".into()),
    ];
    let (mut shapes, mut y) = (Vec::new(), 0);
    for (measure, title) in panels {
        let rows: Vec<_> =
            Contender::ALL.iter().filter_map(|it| Some((*it, figures.spread(measure, it.name())?))).collect();
        let Some(longest) = rows.iter().map(|(_, [.., most])| *most).reduce(f64::max) else { continue };
        y += ROW * 3 / 2;
        shapes.push(format!(r#"<text x="10" y="{y}" font-weight="bold">{title}</text>"#));
        for (contender, spread) in rows {
            y += ROW;
            let [least, median, most] = spread.map(|value| LEFT + value / longest * LONGEST_BAR);
            let colour = if contender.is_rehook() { "#d9662b" } else { "#9aa5b1" };
            shapes.extend([
                format!(r#"<text x="10" y="{y}">{}</text>"#, contender.name()),
                format!(
                    r#"<rect x="{LEFT}" y="{}" width="{:.1}" height="14" fill="{colour}"/>"#,
                    y - 12,
                    median - LEFT
                ),
                format!(r#"<path d="M{least:.1} {}H{most:.1}" stroke="black"/>"#, y - 5),
                format!(r#"<text x="{:.1}" y="{y}">{:.1}</text>"#, most + 6.0, spread[1]),
            ]);
        }
    }
    let size = format!(r#"width="640" height="{}""#, y + ROW);
    let head = format!(r#"<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">"#);
    format!("{head}\n<rect {size} fill=\"white\"/>\n{}\n</svg>\n", shapes.join("\n"))
}
