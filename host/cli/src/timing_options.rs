//! The flags of `rehook run` that say how long it waits for the API server.

use std::time::Duration;

use clap::value_parser;
use rehook_controller::Timing;

#[derive(clap::Args)]
pub struct TimingOptions {
    /// How long the API server has to answer a request
    #[arg(long, env = "REHOOK_REQUEST_TIMEOUT", value_name = "SECS", value_parser = value_parser!(u64).range(1..=280))]
    #[arg(default_value_t = Timing::default().request.as_secs())]
    request_timeout: u64,
    /// How long each watch lasts. One that has fallen silent is replaced soon after
    #[arg(long, env = "REHOOK_WATCH_TIMEOUT", value_name = "SECS", value_parser = value_parser!(u64).range(1..=280))]
    #[arg(default_value_t = Timing::default().watch.as_secs())]
    watch_timeout: u64,
    /// How often each parent is reconciled when nothing has changed; 0 for never
    #[arg(long, env = "REHOOK_RESYNC", value_name = "SECS", value_parser = value_parser!(u64).range(..=604_800))]
    #[arg(default_value_t = Timing::default().resync.unwrap_or_default().as_secs())]
    resync: u64,
    /// /healthz fails once a plugin's work has stood still, or a watch is late, for this long
    #[arg(long, env = "REHOOK_STALL_TIME", value_name = "SECS", value_parser = value_parser!(u64).range(1..=604_800))]
    #[arg(default_value_t = Timing::default().stall.as_secs())]
    stall_time: u64,
}

impl TimingOptions {
    pub fn timing(&self) -> Timing {
        Timing {
            request: Duration::from_secs(self.request_timeout),
            watch: Duration::from_secs(self.watch_timeout),
            stall: Duration::from_secs(self.stall_time),
            resync: (self.resync > 0).then(|| Duration::from_secs(self.resync)),
        }
    }
}
