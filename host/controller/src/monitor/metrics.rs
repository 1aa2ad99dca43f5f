//! Writes the metrics as OpenMetrics text. `docs/monitoring.md` lists them.

use std::{
    fmt,
    sync::{Arc, atomic::Ordering::Relaxed},
};

use prometheus_client::{
    collector::Collector,
    encoding::{DescriptorEncoder, EncodeMetric, text},
    metrics::{MetricType, counter::ConstCounter, gauge::ConstGauge},
    registry::Registry,
};
use rehook_api::Phase;

use rehook_core::result::state::State;

use super::{Monitor, PluginMonitor, census::Census, shards::Served};
use crate::{
    meters::{Counts, Meters, Reviews},
    runtime::Runtime,
};

type Labels = Vec<(&'static str, String)>;

impl Monitor {
    pub const METRICS_MEDIA_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

    pub fn metrics(&self) -> String {
        let (mut registry, mut text) = (Registry::default(), String::new());
        let labelled = |((plugin, hook), reviews): (&(String, &str), &Reviews)| {
            (vec![("plugin", plugin.clone()), ("hook", (*hook).to_owned())], reviews.clone())
        };
        let reviews = self.reviews.lock().iter().map(labelled).collect();
        let scrape = Scrape {
            shard: self.shard.clone(),
            is_leader: self.is_leader.load(Relaxed),
            plugins: self.plugins(),
            reviews,
            served: self.served.lock().clone(),
        };
        self.scraped.notify_one();
        for (_, plugin) in &scrape.plugins {
            *plugin.census.lock() = plugin.runtime().map(|runtime| Census::of(&runtime)).unwrap_or_default();
        }
        registry.register_collector(Box::new(scrape));
        text::encode(&mut text, &registry).map(|()| text).unwrap_or_default()
    }
}

struct Scrape {
    shard: String,
    is_leader: bool,
    plugins: Vec<(String, Arc<PluginMonitor>)>,
    reviews: Vec<(Labels, Reviews)>,
    served: Vec<Served>,
}

impl fmt::Debug for Scrape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Scrape")
    }
}

impl Collector for Scrape {
    fn encode(&self, mut to: DescriptorEncoder<'_>) -> fmt::Result {
        let to = &mut to;
        self.counters(to, "reconciles", "Passes over a parent", |it| by("result", &it.passes))?;
        self.counters(to, "reconcile_errors", "Passes that failed", |it| by("reason", &it.errors))?;
        self.counters(to, "limits_exceeded", "Passes that hit a limit", |it| by("limit", &it.limits))?;
        self.counters(to, "applies_skipped", "Children that needed no write", |it| {
            vec![(Vec::new(), it.skipped_applies.get())]
        })?;
        self.counters(to, "drift_repairs", "Children that someone changed, and that were written again", |it| {
            vec![(Vec::new(), it.repairs.get())]
        })?;
        self.counters(to, "api_requests", "Requests to the API server as the plugin", |it| {
            let labels = |(method, code): (&str, &str)| vec![("method", method.into()), ("code", code.into())];
            it.requests.lock().iter().map(|(key, count)| (labels(*key), *count)).collect()
        })?;

        let histogram = MetricType::Histogram;
        self.series(to, "reconcile_duration_seconds", "Time of a pass", histogram, |it| {
            alone(it.meters.pass_seconds.clone())
        })?;
        self.series(to, "hook_duration_seconds", "Time of a hook's call", histogram, |it| {
            alone(it.meters.hook_seconds.clone())
        })?;
        self.series(to, "queue_wait_seconds", "Time before a pass began", histogram, |it| {
            alone(it.meters.queue_seconds.clone())
        })?;

        self.of_runtime(to, "queue_depth", "Parents that wait for a pass", |it| it.cache.waker().queue.depth() as f64)?;
        self.of_runtime(to, "parents", "Parents that it serves", |it| it.parents().len() as f64)?;
        self.of_runtime(to, "watch_age_seconds", "Time since its most silent watch heard from the server", |it| {
            let watches = it.cache.all_watches();
            watches.iter().map(|watch| watch.idle_for()).max().unwrap_or_default().as_secs_f64()
        })?;
        self.of_runtime(to, "watches_failing", "Watches that the server refuses", |it| {
            it.cache.all_watches().iter().filter(|watch| matches!(watch.health(), Some(Err(_)))).count() as f64
        })?;

        let gauge = MetricType::Gauge;
        self.series(to, "plugin_ready", "Whether a module serves", gauge, |it| {
            alone(flag(it.meters.state.lock().is_ready))
        })?;
        self.series(to, "parent_states", "Parents by state", gauge, |it| {
            let census = it.census.lock();
            State::WORDS.map(|word| (vec![("state", word.into())], ConstGauge::new(census.count(word)))).into()
        })?;
        self.series(
            to,
            "parent_unready_seconds",
            "The longest time for which a parent has been unready",
            gauge,
            |it| alone(ConstGauge::new(it.census.lock().longest_unready.as_secs_f64())),
        )?;
        self.series(to, "plugin_suspended", "Whether it is suspended", gauge, |it| {
            alone(flag(it.meters.state.lock().is_suspended))
        })?;
        self.series(to, "rollout_phase", "1 for the phase of the latest rollout", gauge, |it| {
            let present = it.meters.state.lock().phase;
            Phase::ALL.map(|phase| (vec![("phase", format!("{phase:?}"))], flag(present == Some(phase)))).into()
        })?;

        let outcomes = self.reviews.iter().flat_map(|(labels, reviews)| {
            let with = |outcome: &str| [labels.clone(), vec![("result", outcome.to_owned())]].concat();
            reviews.outcomes.iter().map(move |(outcome, count)| (with(outcome), ConstCounter::new(*count)))
        });
        family(to, "webhook_requests", "Requests of the API server", MetricType::Counter, outcomes)?;
        let times = self.reviews.iter().map(|(labels, reviews)| (labels.clone(), reviews.seconds.clone()));
        family(to, "webhook_duration_seconds", "Time to answer the API server", histogram, times)?;

        let served = self
            .served
            .iter()
            .map(|it| (vec![("plugin", it.plugin.clone()), ("shard", it.shard.clone())], flag(it.is_served)));
        family(to, "plugin_served", "Whether a host holds the Lease of the plugin's shard", gauge, served)?;
        let memory = resident_bytes().map(|bytes| (vec![("shard", self.shard.clone())], ConstGauge::new(bytes)));
        family(to, "resident_memory_bytes", "The host's memory", gauge, memory)?;
        let leader = (vec![("shard", self.shard.clone())], flag(self.is_leader));
        family(to, "leader", "Whether this host holds its shard's Lease", gauge, [leader])?;
        let build = (vec![("version", env!("CARGO_PKG_VERSION").to_owned())], flag(true));
        family(to, "build_info", "The host's version", gauge, [build])
    }
}

impl Scrape {
    fn series<M: EncodeMetric>(
        &self,
        to: &mut DescriptorEncoder<'_>,
        name: &str,
        help: &str,
        type_: MetricType,
        of: impl Fn(&PluginMonitor) -> Vec<(Labels, M)>,
    ) -> fmt::Result {
        let series = self.plugins.iter().flat_map(|(plugin, monitor)| {
            of(monitor).into_iter().map(|(more, metric)| ([vec![("plugin", plugin.clone())], more].concat(), metric))
        });
        family(to, name, help, type_, series)
    }

    fn counters(
        &self,
        to: &mut DescriptorEncoder<'_>,
        name: &str,
        help: &str,
        of: impl Fn(&Meters) -> Vec<(Labels, u64)>,
    ) -> fmt::Result {
        self.series(to, name, help, MetricType::Counter, |plugin| {
            of(&plugin.meters).into_iter().map(|(labels, count)| (labels, ConstCounter::new(count))).collect()
        })
    }

    /// A gauge that reads 0 while the plugin serves nothing.
    fn of_runtime(
        &self,
        to: &mut DescriptorEncoder<'_>,
        name: &str,
        help: &str,
        of: impl Fn(&Runtime) -> f64,
    ) -> fmt::Result {
        self.series(to, name, help, MetricType::Gauge, |plugin| {
            alone(ConstGauge::new(plugin.runtime().map_or(0.0, |runtime| of(&runtime))))
        })
    }
}

fn family<M: EncodeMetric>(
    to: &mut DescriptorEncoder<'_>,
    name: &str,
    help: &str,
    type_: MetricType,
    series: impl IntoIterator<Item = (Labels, M)>,
) -> fmt::Result {
    let name = format!("rehook_{name}");
    let mut family = to.encode_descriptor(&name, help, None, type_)?;
    series.into_iter().try_for_each(|(labels, metric)| metric.encode(family.encode_family(&labels)?))
}

fn by(label: &'static str, counts: &Counts<&'static str>) -> Vec<(Labels, u64)> {
    counts.lock().iter().map(|(value, count)| (vec![(label, (*value).to_owned())], *count)).collect()
}

fn resident_bytes() -> Option<i64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kibibytes = status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.split_whitespace().next())?;
    Some(kibibytes.parse::<i64>().ok()? << 10)
}

fn alone<M>(metric: M) -> Vec<(Labels, M)> {
    vec![(Vec::new(), metric)]
}

fn flag(is_set: bool) -> ConstGauge<i64> {
    ConstGauge::new(is_set.into())
}
