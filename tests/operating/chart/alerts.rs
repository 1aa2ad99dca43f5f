//! The alert rules and the dashboard, against a running host's metrics.

use std::collections::BTreeSet;

use rehook_tests::*;

use super::{MONITORED, find, rendered};
use crate::ON_A_PORT;

#[test]
fn every_metric_that_is_named_exists() {
    let objects = rendered(&[MONITORED]);
    let [rules, monitor] = ["PrometheusRule", "ServiceMonitor"].map(|kind| find(&objects, kind, "rehook"));
    let text = format!("{rules}{monitor}");
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let names: BTreeSet<&str> = words.filter(|word| word.starts_with("rehook_")).collect();
    assert!(names.contains("rehook_leader") && names.contains("rehook_plugin_ready"), "{names:?}");

    let t = Test::start_with(&ON_A_PORT);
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

#[test]
fn prometheus_has_data_for_each_panel_and_alerts_on_unready_parents_and_missing_hosts() {
    let objects = rendered(&[MONITORED]);
    let mut groups = find(&objects, "PrometheusRule", "rehook")["spec"]["groups"].clone();
    for rule in groups.as_array_mut().unwrap().iter_mut().flat_map(|group| group["rules"].as_array_mut().unwrap()) {
        // Only the waits are cut short.
        rule["for"] = json!("0s");
        rule["expr"] = json!(rule["expr"].as_str().unwrap().replace("> 900", "> 2"));
    }
    let t = Test::start_with(&ON_A_PORT);
    let parent = t.serving("fine");
    let prometheus = Prometheus::start(&[t.host.address()], &groups);
    let firing = |alert: &str, plugin: &str| {
        !prometheus
            .query(&format!(r#"ALERTS{{alertstate="firing", alertname="{alert}", plugin="{plugin}"}}"#))
            .is_empty()
    };
    let wait_firing =
        |alert, plugin, expected: bool| eventually(alert, || ensure(firing(alert, plugin) == expected, !expected));

    let dashboard: Value =
        serde_json::from_str(find(&objects, "ConfigMap", "rehook-dashboard")["data"]["rehook.json"].as_str().unwrap())
            .unwrap();
    let targets = dashboard["panels"].as_array().unwrap().iter().flat_map(|panel| panel["targets"].as_array().unwrap());
    let queries: Vec<String> = targets
        .map(|it| it["expr"].as_str().unwrap().replace("$plugin", &t.name).replace("$__rate_interval", "5m"))
        .collect();
    assert_eq!(queries.len(), 12);
    for query in queries {
        eventually(&query, || {
            t.pass(&parent);
            let series = prometheus.query(&query);
            ensure(series.iter().any(|it| it["value"][1] != "NaN"), json!(series))
        });
    }
    assert!(!firing("RehookParentsNotReady", &t.name) && !firing("RehookPluginUnserved", &t.name));
    assert_eq!(t.writes_during(|| pass_at_rest(&t, &parent)), NO_WRITES);

    let pending = json!({ "children": [{ "apply": config_map("slow", "1"), "readyWhen": { "pending": "not yet" } }] });
    let slow = t.script("slow", pending);
    wait_firing("RehookParentsNotReady", &t.name, true);
    let waiting = prometheus.query(&format!(r#"rehook_parent_states{{plugin="{}", state="waiting"}}"#, t.name));
    assert_eq!(waiting[0]["value"][1], "1");
    slow.delete();
    wait_firing("RehookParentsNotReady", &t.name, false);

    for (shard, is_unserved) in [("mistyped", true), (&*t.name, false)] {
        t.plugin().patch(json!({ "metadata": { "labels": { "rehook.dev/shard": shard } } }));
        wait_firing("RehookPluginUnserved", &t.name, is_unserved);
    }
    assert!(!firing("RehookPluginUnserved", ""));
    t.host.stop();
    wait_firing("RehookPluginUnserved", "", true);
}
