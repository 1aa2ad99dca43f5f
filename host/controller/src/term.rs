//! An unbroken spell of leadership, and with it the right to write.

use std::{sync::Arc, time::SystemTime};

use tokio::{sync::watch, time::Instant};

/// Ends at a deadline on this machine's clock, whether or not anything is running to end it. Once over, it stays over:
/// another host may have written since, so all that was observed during it is void.
#[derive(Clone)]
pub struct Term(Arc<watch::Sender<Deadline>>);

/// On both clocks, since the monotonic one stands still while a machine sleeps, and the other can be set back.
struct Deadline(Instant, SystemTime);

impl Deadline {
    fn at(instant: Instant) -> Self {
        Self(instant, SystemTime::now() + instant.duration_since(Instant::now()))
    }

    fn has_passed(&self) -> bool {
        self.0 <= Instant::now() || self.1 <= SystemTime::now()
    }
}

impl Term {
    pub fn until(deadline: Instant) -> Self {
        Self(Arc::new(watch::Sender::new(Deadline::at(deadline))))
    }

    pub fn extend(&self, deadline: Instant) {
        self.0.send_modify(|held| *held = Deadline::at(if held.has_passed() { Instant::now() } else { deadline }));
    }

    pub fn end(&self) {
        self.extend(Instant::now());
    }

    pub fn is_over(&self) -> bool {
        self.0.borrow().has_passed()
    }

    pub async fn over(&self) {
        let mut deadlines = self.0.subscribe();
        while !self.is_over() {
            let deadline = deadlines.borrow_and_update().0;
            let _ = tokio::time::timeout_at(deadline, deadlines.changed()).await;
        }
        self.end();
    }

    /// Does not start `write` after the term, and drops it when the term ends.
    pub async fn during<T>(&self, write: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            biased;
            () = self.over() => None,
            done = write => Some(done),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use futures::FutureExt;

    use super::*;

    #[tokio::test]
    async fn a_term_does_not_outlast_the_machines_sleep() {
        let unmoved = Instant::now() + Duration::from_secs(3600);
        let term = Term(Arc::new(watch::Sender::new(Deadline(unmoved, SystemTime::now()))));
        assert_eq!(term.during(async { 1 }).await, None);
    }

    #[tokio::test]
    async fn a_term_that_is_over_starts_nothing_and_cannot_be_extended() {
        let later = Instant::now() + Duration::from_secs(3600);
        let term = Term::until(later);
        assert_eq!(term.during(async { 1 }).await, Some(1));

        let mut unfinished = Box::pin(term.during(std::future::pending::<()>()));
        assert_eq!((&mut unfinished).now_or_never(), None);
        term.end();
        term.extend(later);
        assert_eq!(unfinished.await, None);
        assert_eq!(term.during(async { panic!("it started") }).await, None::<()>);
    }
}
