//! How long the host trusts a silent server, and how often it looks again unasked.

use std::time::Duration;

#[derive(Clone, Copy, Debug)]
pub struct Timing {
    /// The deadline of each request but a watch.
    pub request: Duration,
    /// The server ends each watch after this long. So a silent connection is found out, and rights are checked again.
    pub watch: Duration,
    /// Each parent runs once in this time, even if nothing has changed.
    pub resync: Option<Duration>,
    /// Work that stands still for this long, or a watch that is this late, makes the host unhealthy.
    pub stall: Duration,
}

impl Default for Timing {
    fn default() -> Self {
        Self {
            request: Duration::from_secs(60),
            watch: Duration::from_secs(120),
            resync: Some(Duration::from_secs(600)),
            stall: Duration::from_secs(600),
        }
    }
}
