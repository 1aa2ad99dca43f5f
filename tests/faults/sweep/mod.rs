//! The crash sweep: kills the host after each write of an operation in turn, and starts it again. Each time the
//! cluster must end as it does when nothing goes wrong.

mod actions;
mod package;
mod rollout;
mod scripted;
mod snapshot;

use std::os::unix::process::ExitStatusExt;

use rehook_tests::*;
use snapshot::Snapshot;

use crate::CONTROL_PLANE;

/// The crash points of each operation that the ordinary suite tries.
const SAMPLE: usize = 2;

/// An operation that can be run again and again, on a host behind a proxy.
trait Operation {
    fn test(&self) -> &Test;
    /// Makes the state that it starts from.
    fn arrange(&self);
    fn begin(&self);
    fn is_done(&self) -> Result<(), String>;
    /// The parents that exist at its end.
    fn parents(&self) -> Vec<Object>;
    /// All that it may touch, and all that could be made by mistake.
    fn objects(&self) -> Vec<Value>;
    fn clear(&self);
}

#[derive(Clone, Copy)]
enum Points {
    Sample,
    All,
}

fn sweep(name: &str, operation: &dyn Operation, points: Points) {
    let t = operation.test();
    let writes = || t.proxy().requests().iter().filter(|request| request.is_write() && !request.is_lease()).count();
    let settle = || {
        eventually("the operation is done", || operation.is_done());
        operation.parents().iter().for_each(|parent| t.pass(parent));
        eventually("the operation is still done", || operation.is_done());
    };

    operation.arrange();
    let (before, writes_before) = (operation.objects(), writes());
    operation.begin();
    settle();
    let (clean, count) = (Snapshot::of(&operation.objects(), &before), writes() - writes_before);
    assert_ne!(clean, Snapshot::of(&before, &before), "the operation changes nothing that is compared");

    let mut chosen: Vec<usize> = (1..=count).collect();
    if matches!(points, Points::Sample) {
        let seed = std::env::var("REHOOK_TEST_SEED").map_or(1, |seed| seed.parse().expect("a number as the seed"));
        fastrand::Rng::with_seed(seed).shuffle(&mut chosen);
        chosen.truncate(SAMPLE);
    }
    // Gives whether the host died with the operation unfinished.
    let interrupts = |point: usize| {
        operation.clear();
        operation.arrange();
        let before = operation.objects();
        let stop = t.proxy().stop_after_write(point);
        operation.begin();
        // A run may need fewer writes than the clean one did.
        eventually("the host has stopped", || if stop.hits() > 0 { Ok(()) } else { operation.is_done() });
        assert_eq!(t.host.stop_with(libc::SIGKILL).signal(), Some(libc::SIGKILL));
        t.proxy().wait_writes_done();
        let is_interrupted = stop.hits() > 0 && operation.is_done().is_err();
        drop(stop);
        t.host.start();
        settle();
        eventually(&format!("{name}, with a crash after write {point}, ends as a clean run does"), || {
            Snapshot::of(&operation.objects(), &before).equals(&clean)
        });
        is_interrupted
    };
    let mut crashes = chosen.iter().filter(|&&point| interrupts(point)).count();
    if crashes == 0 {
        // A late point may fall after the end. The first never does, as each operation takes several writes.
        chosen.push(1);
        crashes += usize::from(interrupts(1));
    }
    assert!(crashes > 0, "no crash interrupted {name}, at any of the writes {chosen:?}");
    operation.clear();
    println!(
        "{name}: {count} writes, {} runs, {crashes} crashes midway, {} objects compared",
        chosen.len(),
        clean.len()
    );
}

macro_rules! sweeps {
    ($($name:ident: $operation:expr,)+) => {$(
        mod $name {
            use super::*;

            #[test]
            fn ends_the_same_after_a_crash_at_some_writes() {
                let _shared = CONTROL_PLANE.read();
                sweep(stringify!($name), &$operation, Points::Sample);
            }

            #[test]
            #[ignore = "slow: cargo xtask faults"]
            fn ends_the_same_after_a_crash_at_any_write() {
                let _shared = CONTROL_PLANE.read();
                sweep(stringify!($name), &$operation, Points::All);
            }
        }
    )+};
}

sweeps! {
    create: scripted::Edit::create(),
    update: scripted::Edit::update(),
    prune: scripted::Edit::prune(),
    finalize: scripted::Edit::finalize(),
    actions_on_creation: actions::Actions::new(false),
    actions_on_deletion: actions::Actions::new(true),
    swap: rollout::Swap::new(),
    package_upgrade: package::Upgrade::new(),
}

/// Whether a parent is synced and ready at its current generation.
fn is_ready(parent: &Object) -> Result<(), String> {
    let object = parent.try_get().ok_or(format!("{parent} does not exist"))?;
    let conditions = object["status"]["conditions"].as_array().into_iter().flatten();
    let true_ones = conditions.filter(|it| (it["type"] == "Synced" || it["type"] == "Ready") && it["status"] == "True");
    let is_current = object["status"]["observedGeneration"] == object["metadata"]["generation"];
    ensure(is_current && true_ones.count() == 2, format!("{parent} has {}", object["status"]))
}

/// All objects of these kinds in a namespace.
fn list(namespace: &str, kinds: &[(&str, &str)]) -> Vec<Value> {
    let of_kind = |&(api_version, kind): &(&str, &str)| {
        let mut objects = cluster().admin.list(api_version, kind, namespace);
        objects
            .iter_mut()
            .for_each(|object| (object["apiVersion"], object["kind"]) = (json!(api_version), json!(kind)));
        objects
    };
    kinds.iter().flat_map(of_kind).collect()
}

/// Deletes what is left, without waiting for the garbage collector to learn of a new kind.
fn delete_all(objects: impl Fn() -> Vec<Value>) {
    eventually("nothing is left", || {
        let left: Vec<Object> = objects().iter().map(|object| Object::of(object, "")).collect();
        for object in &left {
            cluster().admin.send("DELETE", &object.path(), "application/json", &Value::Null);
        }
        ensure(left.is_empty(), format!("{left:?}"))
    });
}
