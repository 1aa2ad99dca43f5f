//! Keeps a plugin from pressing a server that is failing, or that has asked for a pause.

use std::{collections::HashMap, time::Duration};

use http::{HeaderMap, header::RETRY_AFTER};
use jiff::{Timestamp, fmt::rfc2822::DateTimeParser};
use parking_lot::Mutex;
use tokio::time::Instant;

const LONGEST_PAUSE: Duration = Duration::from_secs(3600);
/// Between one plugin's retries at one host, however many parents wait.
const BETWEEN_RETRIES: Duration = Duration::from_millis(200);

/// By key, the time before which nothing is sent.
#[derive(Default)]
pub struct Pauses(Mutex<HashMap<String, Instant>>);

pub fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let text = headers.get(RETRY_AFTER)?.to_str().ok()?.trim();
    let until = || DateTimeParser::new().parse_timestamp(text).ok()?.duration_since(Timestamp::now()).try_into().ok();
    text.parse().ok().map(Duration::from_secs).or_else(until).map(|pause| pause.min(LONGEST_PAUSE))
}

impl Pauses {
    pub fn left(&self, key: &str) -> Option<Duration> {
        self.0.lock().get(key)?.checked_duration_since(Instant::now())
    }

    /// Adds to the pause that there is, and gives when that one ends.
    fn extend(&self, key: String, end: impl FnOnce(Instant) -> Instant) -> Instant {
        let (mut all, now) = (self.0.lock(), Instant::now());
        all.retain(|_, until| *until > now);
        let until = all.entry(key).or_insert(now);
        std::mem::replace(until, end(*until))
    }

    pub fn begin(&self, key: String, pause: Duration) {
        self.extend(key, |until| until.max(Instant::now() + pause));
    }

    /// A waiter that gives up has taken no turn, so the line cannot outgrow those who stand in it.
    pub async fn await_turn(&self, key: &str) {
        loop {
            let mut has_turn = false;
            let until = self.extend(key.to_owned(), |until| {
                has_turn = until <= Instant::now();
                if has_turn { until + BETWEEN_RETRIES } else { until }
            });
            if has_turn {
                return;
            }
            tokio::time::sleep_until(until).await;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pause_is_in_seconds_or_until_a_date_and_has_a_limit() {
        for (text, seconds) in
            [("7", Some(7)), ("999999", Some(3600)), ("Fri, 01 Jan 2100 00:00:00 GMT", Some(3600)), ("soon", None)]
        {
            let headers = HeaderMap::from_iter([(RETRY_AFTER, text.parse().unwrap())]);
            assert_eq!(retry_after(&headers), seconds.map(Duration::from_secs), "{text}");
        }
    }
}
