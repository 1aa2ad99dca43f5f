//! `rollout history` and `rollout undo`.

use rehook_tests::*;

#[test]
fn undo_goes_back_to_a_promoted_module_and_its_config() {
    let t = Test::start();
    t.install_scripted(json!({}));
    let rollout = |verb: &str| t.rehook(&["rollout", verb, &t.name]);
    let children = |value| json!([{ "apply": config_map("a", value) }]);
    let spec = json!({ "children": children("old"), "variants": { "new": { "children": children("new") } } });
    t.script("p", spec).wait_ready();
    assert_mentions(&rollout("undo").fails(), &["no promoted rollout"]);
    let first = t.plugin().at("/spec");
    let second = t.file("second.wasm", modules::padded(modules::bytes("scripted"), b"second"));
    t.install(&second).args(t.scripted_flags(json!({ "variant": "new", "version": "2.0" }))).ok();

    assert_mentions(&rollout("undo").fails(), &["--yes"]);
    rollout("undo").args(["--yes"]).ok();
    assert_eq!((t.plugin().at("/spec"), t.config_map("a").at("/data/value")), (first, json!("old")));

    assert_mentions(&rollout("undo").args(["--to", "9"]).fails(), &["number 9"]);
    rollout("undo").args(["--to", "2", "--yes"]).ok();
    assert_eq!(t.config_map("a").at("/data/value"), "new");

    let history = rollout("history").ok();
    assert_eq!(history.matches("Promoted").count(), 4, "{history}");
    assert_mentions(history.lines().nth(1).unwrap(), &["2.0", "serving"]);
    assert_mentions(&rollout("status").args(["--watch=false"]).ok(), &["Rollout 4: Promoted", "2.0 is serving"]);
}
