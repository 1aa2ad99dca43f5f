//! The host touches only what it made.

use rehook_tests::*;

#[test]
fn someone_elses_object_is_not_adopted_and_the_name_is_used_once_it_is_free() {
    let t = Test::start();
    t.install_scripted(json!({}));
    let foreign = t.apply(config_map("taken", "theirs"));
    let before = foreign.get();

    let parent = t.script("p", json!({ "children": [{ "apply": config_map("taken", "ours") }] }));

    assert_mentions(&parent.wait_problem("OwnedByOther"), &["ConfigMap", "taken"]);
    t.pass(&parent);
    assert_eq!(foreign.get(), before);

    foreign.delete();
    parent.wait_ready();
    assert_eq!(foreign.at("/data/value"), "ours");
}

#[test]
fn a_parent_cannot_take_another_parents_child() {
    let t = Test::start();
    let first = t.serving("a");
    let before = t.config_map("a").get();

    let second = t.script("second", json!({ "children": [{ "apply": config_map("a", "2") }] }));

    assert_mentions(&second.wait_problem("OwnedByOther"), &["ConfigMap"]);
    t.pass(&first);
    assert_eq!(t.config_map("a").get(), before);
}

#[test]
fn a_copy_of_a_child_with_its_labels_and_annotations_is_not_pruned() {
    let t = Test::start();
    let parent = t.serving("a");
    let original = t.config_map("a").at("/metadata");
    let mut manifest = config_map("copy", "1");
    for field in ["labels", "annotations"] {
        assert!(original[field].is_object(), "a child has {field}");
        manifest["metadata"][field] = original[field].clone();
    }
    let copy = t.apply(manifest);
    let before = copy.get();

    // Both come through one watch, so once this drift is repaired the host has seen the copy.
    t.config_map("a").set("/data/value", json!("drifted"));
    t.config_map("a").wait_for("/data/value", "1");
    parent.set("/spec", json!({ "allowEmpty": true }));
    t.config_map("a").wait_gone();
    t.pass(&parent);
    assert_eq!(copy.get(), before);

    t.host.restart();
    t.pass(&parent);
    assert_eq!(copy.get(), before);
}
