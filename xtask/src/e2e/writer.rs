//! A client that writes without pause, and never retries.

use std::{
    io::{Read, Write},
    os::unix::net::UnixStream,
    sync::mpsc::{self, Receiver},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::stage::Stage;

/// Longer than the API server waits for a webhook, so that its own error is the one shown.
const TIMEOUT: Duration = Duration::from_secs(70);

/// Stops when it is dropped.
pub struct Writer {
    /// When each request began, how long it took, and how it ended.
    requests: Receiver<(Instant, Duration, Result<()>)>,
}

impl Writer {
    /// Sends `patch(0)`, `patch(1)` and so on to the object at `path`. Each answer must hold the patch's spec.
    pub fn start(stage: &mut Stage, path: String, patch: fn(u64) -> Value) -> Result<Self> {
        // The proxy adds the credentials. Unlike kubectl's other commands, it passes each request on just once.
        let socket = stage.scratch("api.socket");
        let mut proxy = stage.command(&["kubectl", "proxy", "--unix-socket", &socket])?;
        stage.start("proxy", &mut proxy)?;
        stage.wait("the writer's proxy listens", |_| Ok(UnixStream::connect(&socket)?))?;

        let (report, requests) = mpsc::channel();
        thread::spawn(move || {
            for number in 0.. {
                let began = Instant::now();
                let outcome = write(&socket, &path, &patch(number));
                if report.send((began, began.elapsed(), outcome)).is_err() {
                    break;
                }
            }
        });
        Ok(Self { requests })
    }

    /// Judges the requests since the last call, up to the first that begins after this one.
    pub fn expect_no_failure(&self, phase: &str) -> Result<()> {
        let now = Instant::now();
        let (mut count, mut slowest, mut failures) = (0, Duration::ZERO, Vec::new());
        loop {
            let (began, took, outcome) = self.requests.recv().context("the writer has stopped")?;
            (count, slowest) = (count + 1, slowest.max(took));
            failures.extend(outcome.err().map(|error| format!("{error:#}")));
            if began > now {
                break;
            }
        }
        let first = failures[..failures.len().min(3)].join("\n");
        ensure!(failures.is_empty(), "{} of {count} writes failed {phase}, first with:\n{first}", failures.len());
        println!("ok: none of {count} writes failed {phase}; the slowest took {slowest:.0?}");
        Ok(())
    }
}

fn write(socket: &str, path: &str, patch: &Value) -> Result<()> {
    let mut stream = UnixStream::connect(socket)?;
    stream.set_read_timeout(Some(TIMEOUT))?;
    let body = patch.to_string();
    // In HTTP/1.0 an answer has no chunks, and ends with the connection.
    let head = format!("PATCH {path} HTTP/1.0\r\nHost: localhost\r\nContent-Type: application/merge-patch+json");
    stream.write_all(format!("{head}\r\nContent-Length: {}\r\n\r\n{body}", body.len()).as_bytes())?;
    let mut answer = String::new();
    stream.read_to_string(&mut answer)?;
    judge(&answer, patch)
}

fn judge(answer: &str, patch: &Value) -> Result<()> {
    let (head, body) = answer.split_once("\r\n\r\n").context("the answer was cut short")?;
    ensure!(head.split(' ').nth(1) == Some("200"), "{}: {}", head.lines().next().unwrap_or_default(), body.trim());
    let stored: Value = serde_json::from_str(body)?;
    for (field, value) in patch["spec"].as_object().context("the patch has no spec")? {
        ensure!(stored["spec"][field] == *value, "wrote {value} to {field}, but got {}", stored["spec"][field]);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_an_answer_that_holds_the_write_is_a_success() {
        let is_success = |answer: &str| judge(answer, &json!({ "spec": { "source": "new" } })).is_ok();
        assert!(is_success("HTTP/1.0 200 OK\r\n\r\n{\"spec\":{\"source\":\"new\",\"other\":1}}"));
        assert!(!is_success("HTTP/1.0 200 OK\r\n\r\n{\"spec\":{\"source\":\"old\"}}"));
        assert!(!is_success("HTTP/1.0 500 Internal Server Error\r\n\r\n{\"spec\":{\"source\":\"new\"}}"));
        assert!(!is_success("HTTP/1.0 200 OK\r\n\r\n{\"spec\":"));
        assert!(!is_success(""));
    }
}
