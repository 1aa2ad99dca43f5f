//! Advances the engines' epochs, which makes running guests check their deadlines.

use std::{
    io,
    sync::{Arc, Weak},
    thread::{self, Thread},
    time::Duration,
};

use wasmtime::Engine;

const TICK: Duration = Duration::from_millis(10);

/// Owns a thread that ticks while a call runs, and sleeps otherwise.
pub struct Ticker {
    /// Has one more reference for each running call.
    calls: Option<Arc<()>>,
    thread: Thread,
}

/// Keeps the ticker awake.
pub struct Running {
    _counted: Option<Arc<()>>,
}

impl Ticker {
    pub fn start(engines: Vec<Engine>) -> io::Result<Self> {
        let calls = Arc::new(());
        let watched = Arc::downgrade(&calls);
        let thread = thread::Builder::new().name("rehook-ticker".into()).spawn(move || tick(&watched, &engines))?;
        Ok(Self { calls: Some(calls), thread: thread.thread().clone() })
    }

    pub fn enter(&self) -> Running {
        let running = Running { _counted: self.calls.clone() };
        self.thread.unpark();
        running
    }
}

impl Drop for Ticker {
    fn drop(&mut self) {
        self.calls = None;
        self.thread.unpark();
    }
}

fn tick(calls: &Weak<()>, engines: &[Engine]) {
    loop {
        match calls.strong_count() {
            0 => return,
            1 => thread::park(),
            _ => {
                thread::sleep(TICK);
                engines.iter().for_each(Engine::increment_epoch);
            }
        }
    }
}
