//! What a guest logs or prints. It is held until the call ends, so that a call that starts afresh is logged once.

use std::sync::Arc;

use parking_lot::Mutex;
use rehook_core::{object::mask::Mask, policy::limits::exceeded, problem::truncate, text::one_line};

use crate::abi::log::Level;

/// The least that a line counts for, so that empty lines are not free.
const MIN_LINE_BYTES: usize = 16;
/// A printed line is broken at this length.
const MAX_PRINTED_LINE_BYTES: usize = 8 << 10;
/// How much of a guest's last words is quoted after a trap.
const QUOTE_BYTES: usize = 400;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stream {
    Out,
    Err,
}

#[derive(Clone)]
pub struct GuestLog(Arc<Mutex<Buffer>>);

#[derive(Default)]
struct Buffer {
    limit_kib: u32,
    used_bytes: usize,
    overflowed: bool,
    lines: Vec<(Level, String)>,
    /// By [`Stream`].
    unfinished: [Vec<u8>; 2],
    last_error: Option<String>,
    stderr_tail: Vec<u8>,
}

impl Buffer {
    fn push(&mut self, level: Level, line: &str) {
        if self.overflowed {
            return;
        }
        let room = (self.limit_kib as usize * 1024).saturating_sub(self.used_bytes);
        let cost = line.len().max(MIN_LINE_BYTES);
        self.overflowed = cost > room;
        self.used_bytes += cost;
        if room >= MIN_LINE_BYTES {
            self.lines.push((level, truncate(line, room)));
        }
    }

    fn end_line(&mut self, stream: Stream) {
        let line = std::mem::take(&mut self.unfinished[stream as usize]);
        let level = if stream == Stream::Err { Level::Warn } else { Level::Info };
        if !line.trim_ascii().is_empty() {
            self.push(level, String::from_utf8_lossy(&line).trim_end());
        }
    }

    fn take_lines(&mut self) -> Vec<(Level, String)> {
        self.end_line(Stream::Out);
        self.end_line(Stream::Err);
        let mut lines: Vec<_> = self.lines.drain(..).map(|(level, line)| (level, one_line(&line))).collect();
        if self.overflowed {
            let notice = exceeded("the rest of this call's log was dropped", "logKiB", self.limit_kib);
            lines.push((Level::Warn, notice.message));
        }
        lines
    }
}

impl GuestLog {
    pub fn new(limit_kib: u32) -> Self {
        Self(Arc::new(Mutex::new(Buffer { limit_kib, ..Buffer::default() })))
    }

    pub fn write(&self, level: Level, line: &str) {
        let mut buffer = self.0.lock();
        if level == Level::Error {
            buffer.last_error = Some(truncate(line, QUOTE_BYTES));
        }
        buffer.push(level, line);
    }

    pub fn print(&self, stream: Stream, bytes: &[u8]) {
        let mut buffer = self.0.lock();
        if stream == Stream::Err {
            buffer.stderr_tail.extend(&bytes[bytes.len().saturating_sub(QUOTE_BYTES)..]);
            let surplus = buffer.stderr_tail.len().saturating_sub(QUOTE_BYTES);
            buffer.stderr_tail.drain(..surplus);
        }
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            if buffer.overflowed {
                return;
            }
            let line = &mut buffer.unfinished[stream as usize];
            line.extend(piece);
            if piece.ends_with(b"\n") || line.len() >= MAX_PRINTED_LINE_BYTES {
                buffer.end_line(stream);
            }
        }
    }

    /// Hides Secrets' values in all that has been written.
    pub fn hide(&self, mask: &Mask) {
        let buffer = &mut *self.0.lock();
        buffer.end_line(Stream::Out);
        buffer.end_line(Stream::Err);
        for line in buffer.lines.iter_mut().map(|(_, line)| line).chain(&mut buffer.last_error) {
            *line = mask.hide_in(line);
        }
        buffer.stderr_tail = mask.hide_in(&String::from_utf8_lossy(&buffer.stderr_tail)).into_bytes();
    }

    /// The last error line or else the end of standard error, on one line. Neither is subject to the log limit.
    pub fn last_words(&self) -> Option<String> {
        let buffer = self.0.lock();
        let tail = String::from_utf8_lossy(&buffer.stderr_tail);
        let words: Vec<_> = buffer.last_error.as_deref().unwrap_or(&tail).split_whitespace().collect();
        (!words.is_empty()).then(|| one_line(&words.join(" ")))
    }

    /// All of it as text, for a caller that passes it on.
    pub fn take_text(&self) -> String {
        self.0.lock().take_lines().into_iter().map(|(_, line)| line + "\n").collect()
    }

    pub fn emit(&self, plugin: &str, parent: Option<&dyn std::fmt::Display>) {
        let parent = parent.map(tracing::field::display);
        for (level, line) in self.0.lock().take_lines() {
            match level {
                Level::Debug => tracing::debug!(target: "rehook::guest", %plugin, parent, "{line}"),
                Level::Info => tracing::info!(target: "rehook::guest", %plugin, parent, "{line}"),
                Level::Warn => tracing::warn!(target: "rehook::guest", %plugin, parent, "{line}"),
                Level::Error => tracing::error!(target: "rehook::guest", %plugin, parent, "{line}"),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(log: &GuestLog) -> Vec<String> {
        log.0.lock().take_lines().into_iter().map(|(_, line)| line).collect()
    }

    #[test]
    fn printed_text_is_joined_into_lines_and_escaped() {
        let log = GuestLog::new(1);
        log.print(Stream::Out, b"one ");
        log.print(Stream::Out, b"line\n\x1b[2Junfinished");
        log.write(Level::Info, "not\ntwo");
        assert_eq!(lines(&log), ["one line", r"not\ntwo", r"\u{1b}[2Junfinished"]);
    }

    #[test]
    fn a_flood_is_cut_off_with_a_notice_and_spares_the_last_words() {
        let log = GuestLog::new(1);
        (0..1000).for_each(|_| log.write(Level::Info, ""));
        log.print(Stream::Err, b"out of\ncheese\n");
        assert_eq!(log.last_words().unwrap(), "out of cheese");
        log.write(Level::Error, "panicked");
        assert_eq!(log.last_words().unwrap(), "panicked");

        let lines = lines(&log);
        assert_eq!(lines.len(), 1024 / MIN_LINE_BYTES + 1);
        assert!(lines.last().unwrap().contains("spec.limits.logKiB is 1"));
    }
}
