//! A host with nothing to do writes nothing.

use std::time::{Duration, Instant};

use crate::{NO_WRITES, Object, Test, ensure, eventually};

/// Makes passes until the clock's seconds have moved on, which would show a timestamp that is written every time.
pub fn pass_at_rest(t: &Test, parent: &Object) {
    let start = Instant::now();
    eventually("more than a second of passes has gone by", || {
        let is_late = start.elapsed() > Duration::from_secs(1);
        t.pass(parent);
        ensure(is_late, "less")
    });
}

pub fn assert_silent_at_rest_and_on_restart(t: &Test, parent: &Object) {
    t.pass(parent);
    assert_eq!(t.writes_during(|| pass_at_rest(t, parent)), NO_WRITES, "at rest");
    let writes = t.writes_during(|| {
        t.host.restart();
        t.host.wait_passes(parent, 1);
        pass_at_rest(t, parent);
    });
    assert_eq!(writes, NO_WRITES, "on a restart");
}
