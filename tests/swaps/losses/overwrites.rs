//! A value that someone else set is gone for good once a write replaces it.

use rehook_tests::*;

use super::{swapping, wait_held};
use crate::rollout::fleet::*;

#[test]
fn a_release_that_takes_over_a_field_that_was_left_to_others_is_held() {
    let old = json!({ "children": [{ "apply": config_map("a", "first"), "initialOnly": ["/data/value"] }] });
    let t = swapping(json!({}), old, holding("a", "first"));
    t.config_map("a").set("/data/value", json!("by hand"));

    t.swap_to("new");

    let held = t.wait_phase(2, "Held");
    assert_mentions(&wait_held(&t), &["the value that someone else set at .data.value of ConfigMap"]);
    assert_eq!(t.config_map("a").at("/data/value"), "by hand");
    t.ask("approve", &held);
    t.wait_phase(2, "Promoted");
    assert_eq!(t.config_map("a").at("/data/value"), "first");
}

#[test]
fn adopting_or_contributing_is_held_only_if_it_replaces_a_value() {
    for (value, phase) in [("the hook's", "Held"), ("by hand", "Promoted")] {
        let manifest = config_map("theirs", value);
        for child in [json!({ "apply": manifest, "adopt": true }), json!({ "contribute": manifest })] {
            let t = swapping(json!({}), json!({}), json!({ "children": [child] }));
            let theirs = t.apply(config_map("theirs", "by hand"));

            t.swap_to("new");

            t.wait_phase(2, phase);
            assert_eq!(theirs.at("/data/value"), "by hand");
        }
    }
}

#[test]
fn changing_a_field_that_the_serving_module_states_too_is_no_loss() {
    let t = swapping(json!({}), holding("a", "old"), holding("a", "new"));
    t.apply(config_map("a", "old"));

    t.swap_to("new");

    t.wait_phase(2, "Promoted");
    assert_eq!(t.config_map("a").at("/data/value"), "new");
}
