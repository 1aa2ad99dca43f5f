//! Properties of the planner: validation, applying and removal, against a model of the API server.
//!
//! The seed is fixed. `PROPTEST_RNG_SEED` gives another, and `PROPTEST_CASES` more cases.

mod cases;
mod host;
mod server;

use cases::{FOREIGN, Mode, applying, cluster, manifest, orderly, reckless, reference, run_rival};
use host::Parent;
use proptest::{collection, prelude::*, sample::Index, test_runner::RngSeed};
use rehook_core::{
    reason,
    result::desired::{Child, Desired, Intent},
};
use serde_json::json;
use server::Server;

fn config() -> ProptestConfig {
    let given = ProptestConfig::default();
    let rng_seed = if given.rng_seed == RngSeed::Random { RngSeed::Fixed(1) } else { given.rng_seed };
    ProptestConfig { rng_seed, failure_persistence: None, ..given }
}

fn after(results: &[&Desired]) -> Server {
    let parent = Parent::named("p");
    let mut server = cluster(&parent);
    for desired in results {
        parent.reconcile(&mut server, desired).unwrap();
        run_rival(&mut server);
    }
    server
}

/// Children of which any one spoils a result.
fn faults() -> Vec<Vec<Child>> {
    let sound = applying(manifest("e", json!({})));
    let with = |field: &str, value| {
        let mut faulty = manifest("e", json!({}));
        faulty["metadata"][field] = value;
        vec![applying(faulty)]
    };
    let mut ownerless = sound.clone();
    ownerless.options.owned_by = Some(reference("absent"));
    vec![
        vec![Child { intent: Intent::Apply("{".into()), ..sound.clone() }],
        vec![applying(json!({ "apiVersion": "v1", "kind": "Pod", "metadata": { "name": "e" } }))],
        with("name", json!("a/b")),
        with("namespace", json!("elsewhere")),
        with("labels", json!({ "a": 1 })),
        with("ownerReferences", json!([{ "uid": "p" }])),
        vec![ownerless],
        vec![sound.clone(), sound],
    ]
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn a_then_b_ends_as_a_fresh_b_does(a in orderly(), b in orderly()) {
        let mut changed = after(&[&a.desired(), &b.desired()]);
        for (name, _) in a.0.iter().filter(|(name, wish)| wish.mode == Mode::Retained && b.mode_of(name).is_none()) {
            let left = changed.get(name).expect("a retained child");
            prop_assert!(left.claims.is_empty() && left.owners().is_empty());
            changed.objects.remove(*name);
        }
        prop_assert_eq!(changed.state(), after(&[&b.desired()]).state());
    }

    #[test]
    fn a_then_an_invalid_result_then_a_ends_as_a(a in orderly(), b in reckless(), fault: Index, place: Index) {
        let (parent, mut server) = (Parent::named("p"), after(&[&a.desired()]));
        let (before, mut spoiled) = (server.clone(), b.desired());
        let place = place.index(spoiled.children.len() + 1);
        spoiled.children.splice(place..place, fault.get(&faults()).clone());
        let silent = (!a.0.is_empty()).then(Desired::default);

        for invalid in silent.iter().chain([&spoiled]) {
            let refusal = parent.reconcile(&mut server, invalid).expect_err("a refusal").reason;
            prop_assert!([reason::INVALID_RESULT, reason::NOT_GRANTED].contains(&refusal.as_str()), "{}", refusal);
        }
        parent.reconcile(&mut server, &a.desired()).unwrap();
        prop_assert_eq!((server.objects, server.writes), (before.objects, before.writes));
    }

    #[test]
    fn nothing_unowned_is_ever_deleted(scripts in collection::vec(prop_oneof![reckless(), orderly()], 1..5)) {
        let parent = Parent::named("p");
        let mut server = cluster(&parent);
        let before = server.objects.clone();
        for script in &scripts {
            drop(parent.reconcile(&mut server, &script.desired()));
        }
        parent.delete(&mut server);

        for (index, name) in FOREIGN.into_iter().enumerate() {
            let modes: Vec<_> = scripts.iter().filter_map(|script| script.mode_of(name)).collect();
            if index >= 3 && modes.contains(&Mode::Adopting) {
                continue;
            }
            prop_assert_eq!(server.objects.get(name).map(|it| &it.uid), Some(&before[name].uid), "{}", name);
            if modes.is_empty() {
                prop_assert_eq!(&server.objects[name], &before[name]);
            }
        }
    }

    #[test]
    fn a_converged_state_plans_no_write(
        earlier in collection::vec(prop_oneof![reckless(), orderly()], 0..3),
        last in prop_oneof![reckless(), orderly()],
        edited in proptest::sample::select(&cases::FREE[..]),
    ) {
        let parent = Parent::named("p");
        let mut server = cluster(&parent);
        for script in &earlier {
            drop(parent.reconcile(&mut server, &script.desired()));
        }
        if server.objects.contains_key(edited) {
            server.apply("editor", &manifest(edited, json!({ "x": "edited", "initial": "edited", "added": "1" })));
        }
        // The second round may answer what the rival wrote in the first.
        for _ in 0..3 {
            server.writes.clear();
            drop(parent.reconcile(&mut server, &last.desired()));
            run_rival(&mut server);
        }
        prop_assert_eq!(server.writes, Vec::<String>::new());
    }
}
