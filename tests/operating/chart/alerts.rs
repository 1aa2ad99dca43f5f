//! The alert rules, against a running host's metrics.

use std::collections::BTreeSet;

use rehook_tests::Test;

use super::{MONITORED, find, rendered};

#[test]
fn every_metric_that_is_named_exists() {
    let objects = rendered(&[MONITORED]);
    let [rules, monitor] = ["PrometheusRule", "ServiceMonitor"].map(|kind| find(&objects, kind, "rehook"));
    let text = format!("{rules}{monitor}");
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let names: BTreeSet<&str> = words.filter(|word| word.starts_with("rehook_")).collect();
    assert!(names.contains("rehook_leader") && names.contains("rehook_plugin_ready"), "{names:?}");

    let t = Test::start_with(&["--http-address", "127.0.0.1:0"]);
    let (code, metrics) = t.host.http_get(monitor["spec"]["endpoints"][0]["path"].as_str().unwrap());
    assert_eq!(code, 200, "{metrics}");
    for name in names {
        let declaration = declaration(name);
        assert!(metrics.lines().any(|line| line == declaration), "no `{declaration}` in:\n{metrics}");
    }
}

/// The line that declares the family of a series.
fn declaration(series: &str) -> String {
    let (family, type_) = match series.rsplit_once('_') {
        Some((family, "total")) => (family, "counter"),
        Some((family, "bucket" | "sum" | "count")) => (family, "histogram"),
        _ => (series, "gauge"),
    };
    format!("# TYPE {family} {type_}")
}
