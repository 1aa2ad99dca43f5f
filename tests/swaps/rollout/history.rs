//! What is kept of ended rollouts.

use rehook_controller::stored;
use rehook_tests::*;

use super::fleet::*;

fn numbers(t: &Fleet) -> Vec<Value> {
    t.plugin().at("/status/history").as_array().into_iter().flatten().map(|past| past["number"].clone()).collect()
}

/// The first ConfigMap of a stored module.
fn piece(t: &Fleet, module: &[u8]) -> Object {
    Object::of(&stored::pieces(&t.name, module).unwrap()[0], "")
}

#[test]
fn the_history_is_bounded_and_modules_that_drop_out_of_it_are_collected() {
    let t = Fleet::start(1, |name| holding(name, "new"));
    t.set_policy(json!({ "historyLimit": 2 }));
    let serving = piece(&t, &modules::bytes("scripted"));
    let broken = [b"one", b"two", b"six"];

    for (number, module) in (2..).zip(broken) {
        t.plugin().set("/spec/module/digest", json!(t.store(module)));
        t.wait_phase(number, "Rejected");
    }
    piece(&t, broken[0]).wait_gone();
    assert_eq!(numbers(&t), [4, 3]);
    assert!(serving.exists() && piece(&t, broken[1]).exists());

    t.plugin().set("/spec/module/digest", json!(t.store_copy("a")));
    t.wait_phase(5, "Promoted");
    serving.wait_gone();
    piece(&t, broken[1]).wait_gone();
    assert_eq!(numbers(&t), [5, 4]);
    assert!(piece(&t, broken[2]).exists());
}

#[test]
fn large_configs_shorten_the_history_so_that_the_plugin_can_still_be_stored() {
    let t = Fleet::start(0, renamed);
    t.set_policy(json!({ "mode": "Immediate" }));

    for number in 2..=5 {
        t.swap_to(&number.to_string().repeat(100_000));
        t.wait_phase(number, "Promoted");
    }

    assert_eq!(numbers(&t), [5, 4]);
}
