//! Shows on a terminal that a long step is under way. In a pipe it prints nothing.

use std::{sync::LazyLock, time::Duration};

use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};
use rehook_core::text::one_line;

static SPINNERS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// Its line goes when it is dropped.
pub struct Spinner(ProgressBar);

impl Spinner {
    pub fn start(text: &str) -> Self {
        let style = ProgressStyle::with_template("{spinner} {elapsed:>3} {wide_msg}").expect("a valid template");
        let bar = ProgressBar::new_spinner().with_style(style).with_message(one_line(text));
        let bar = SPINNERS.add(bar.with_finish(ProgressFinish::AndClear));
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(100));
        }
        Self(bar)
    }
}

impl Drop for Spinner {
    fn drop(&mut self) {
        self.0.finish_and_clear();
        SPINNERS.remove(&self.0);
    }
}

/// Takes the spinners off the screen while something else prints.
pub fn aside<T>(print: impl FnOnce() -> T) -> T {
    SPINNERS.suspend(print)
}
