use std::collections::BTreeMap;

use rehook_tests::*;

use super::ON_A_PORT;

/// Each sample by its name and labels, as written. It refuses whatever OpenMetrics does not allow here.
struct Scrape {
    families: Vec<String>,
    samples: BTreeMap<String, f64>,
}

impl Scrape {
    fn of(host: &Host) -> Self {
        let (status, text) = host.http_get("/metrics");
        assert_eq!(status, 200);
        let (mut scrape, mut endings) = (Self { families: Vec::new(), samples: BTreeMap::new() }, &[][..]);
        for line in text.strip_suffix("# EOF\n").expect("the closing line").lines() {
            if let Some((family, type_)) = line.strip_prefix("# TYPE ").and_then(|rest| rest.split_once(' ')) {
                endings = match type_ {
                    "counter" => &["_total"][..],
                    "gauge" => &[""],
                    "histogram" => &["_sum", "_count", "_bucket"],
                    other => panic!("the type {other}"),
                };
                assert!(!scrape.families.iter().any(|known| known == family), "{family} comes twice");
                scrape.families.push(family.to_owned());
            } else if !line.starts_with("# HELP ") {
                let (series, value) = line.rsplit_once(' ').expect("a value");
                let (name, labels) = series.strip_suffix('}').and_then(|it| it.split_once('{')).expect("labels");
                let ending = name.strip_prefix(scrape.families.last().expect("a family")).expect("its family's name");
                assert!(endings.contains(&ending), "{line}");
                let is_quoted = |pair: &str| pair.split_once("=\"").is_some_and(|(_, rest)| rest.ends_with('"'));
                assert!(labels.split(',').all(is_quoted), "{line}");
                assert_eq!(scrape.samples.insert(series.to_owned(), value.parse().expect("a number")), None, "{line}");
            }
        }
        scrape
    }

    /// The sum of the plugin's series that have this label, or of all of them.
    fn sum(&self, t: &Test, name: &str, label: &str) -> f64 {
        let plugin = format!("plugin=\"{}\"", t.name);
        let is_meant = |series: &str| {
            series.starts_with(&format!("rehook_{name}{{")) && series.contains(&plugin) && series.contains(label)
        };
        self.samples.iter().filter(|(series, _)| is_meant(series)).map(|(_, value)| value).sum()
    }
}

fn wait_at_least(t: &Test, name: &str, label: &str, least: f64) {
    eventually(&format!("{name} {label} is at least {least}"), || {
        let value = Scrape::of(&t.host).sum(t, name, label);
        ensure(value >= least, value)
    });
}

#[test]
fn the_metrics_count_what_happened_and_go_with_the_plugin() {
    let t = Test::start_with(&ON_A_PORT);
    let parent = t.serving("p");
    t.pass(&parent);
    t.script("own-reason", json!({ "fail": { "reason": "AnyWordAtAll", "message": "m" } }))
        .wait_problem("AnyWordAtAll");
    let hog = t.script("hog", json!({ "misbehave": "hugeOutput" }));
    hog.wait_problem("LimitExceeded");
    hog.delete();

    for (name, label, least) in [
        ("reconciles_total", r#"result="synced""#, 3.0),
        ("reconciles_total", r#"result="failed""#, 2.0),
        ("reconcile_errors_total", r#"reason="FromHook""#, 1.0),
        ("reconcile_errors_total", r#"reason="LimitExceeded""#, 1.0),
        ("limits_exceeded_total", r#"limit="outputMiB""#, 1.0),
        ("applies_skipped_total", "", 2.0),
        ("api_requests_total", r#"method="PATCH",code="2xx""#, 4.0),
        ("hook_duration_seconds_count", "", 5.0),
        ("reconcile_duration_seconds_count", "", 5.0),
        ("queue_wait_seconds_count", "", 5.0),
        ("watch_age_seconds", "", f64::MIN_POSITIVE),
        ("parents", "", 2.0),
        ("plugin_ready", "", 1.0),
        ("rollout_phase", r#"phase="Promoted""#, 1.0),
    ] {
        wait_at_least(&t, name, label, least);
    }
    let scrape = Scrape::of(&t.host);
    let others = [("rollout_phase", ""), ("limits_exceeded_total", "memoryMiB"), ("plugin_suspended", "")];
    assert_eq!(others.map(|(name, label)| scrape.sum(&t, name, label)), [1.0, 0.0, 0.0]);
    assert!(scrape.samples.keys().all(|series| !series.contains("AnyWordAtAll") && !series.contains("hog")));
    let manual = std::fs::read_to_string(workspace().join("docs/monitoring.md")).unwrap();
    scrape.families.iter().for_each(|family| assert_mentions(&manual, &[&format!("`{family}")]));

    t.uninstall().ok();
    eventually("its series are gone", || {
        let samples = Scrape::of(&t.host).samples;
        let own = format!("plugin=\"{}\"", t.name);
        ensure(samples.keys().all(|series| !series.contains(&own)), format!("{samples:?}"))
    });
}

#[test]
fn a_backlog_shows_as_queue_depth_and_a_refused_watch_as_failing() {
    let t = Test::behind_proxy(&[ON_A_PORT, ["--workers", "1"]].concat());
    t.install_scripted(json!({}));
    let held = t.proxy().inject(|request| request.verb == "patch" && request.resource == "configmaps", Fault::Hold);
    let parents =
        ["a", "b", "c"].map(|name| t.script(name, json!({ "children": [{ "apply": config_map(name, "1") }] })));
    held.wait_hit();
    wait_at_least(&t, "queue_depth", "", 2.0);
    drop(held);
    parents.iter().for_each(|parent| drop(parent.wait_ready()));

    assert_eq!(Scrape::of(&t.host).sum(&t, "watches_failing", ""), 0.0);
    let _refusal = t.proxy().inject(|request| request.resource == "configmaps", Fault::Answer(500));
    eventually("a watch is open", || ensure(t.proxy().cut_watches(|it| it.resource == "configmaps") > 0, "none"));
    wait_at_least(&t, "watches_failing", "", 1.0);
    wait_at_least(&t, "api_requests_total", r#"code="5xx""#, 1.0);
}
