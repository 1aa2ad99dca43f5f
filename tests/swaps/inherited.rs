//! A child that a parent has from its former Plugin. A real pass takes it over, so a dry one must not refuse it.

use rehook_tests::*;

/// A parent that has crossed from one Plugin to another, whose serving config has no use for the child `a` yet.
struct Crossed {
    former: Test,
    heir: Test,
    parent: Object,
}

impl Crossed {
    fn start() -> Self {
        let (former, heir) = (Test::start(), Test::start());
        former.scripted(json!({})).args(["--selector", "tier=gold"]).ok();
        let parent = former.apply(json!({
            "apiVersion": format!("{}/v1", former.group()), "kind": "Script",
            "metadata": { "name": "p", "labels": { "tier": "gold" } },
            "spec": {
                "children": [{ "apply": config_map("a", "old") }],
                "variants": {
                    "idle": { "status": { "servedBy": "heir" } },
                    "next": { "children": [{ "apply": config_map("a", "new") }] },
                },
            },
        }));
        parent.wait_ready();
        let crossed = Self { former, heir, parent };
        crossed.install("idle").ok();
        crossed.parent.set("/metadata/labels/tier", json!("tin"));
        crossed.parent.wait_for("/status/servedBy", "heir");
        assert_eq!(crossed.child().at("/data/value"), "old");
        crossed
    }

    fn child(&self) -> Object {
        self.former.config_map("a")
    }

    fn flags(&self, variant: &str) -> [String; 2] {
        self.former.scripted_flags(json!({ "variant": variant }))
    }

    fn install(&self, variant: &str) -> Run {
        self.heir.install(&modules::path("scripted")).args(self.flags(variant)).args(["--selector", "tier=tin"])
    }
}

#[test]
fn a_rehearsal_lets_a_candidate_take_over_an_inherited_child() {
    let crossed = Crossed::start();
    let uid = crossed.child().uid();

    crossed.install("next").ok();

    let rollout = crossed.heir.plugin().at("/status/rollout");
    assert_eq!([&rollout["rehearsal"]["changed"], &rollout["rehearsal"]["newlyFailing"]], [1, 0], "{rollout}");
    crossed.child().wait_for("/data/value", "new");
    crossed.parent.wait_ready();
    assert_eq!(crossed.child().uid(), uid);
}

#[test]
fn diff_shows_an_inherited_child_as_changed_and_a_real_pass_agrees() {
    let crossed = Crossed::start();
    let (heir, before) = (&crossed.heir, crossed.child().get());

    let diff = heir.rehook(&["diff", &modules::path("scripted"), "--name", &heir.name]).args(crossed.flags("next"));
    let shown = diff.output();
    assert_eq!(crossed.child().get(), before);

    crossed.install("next").args(["--immediate"]).ok();
    assert_eq!(crossed.child().wait_for("/data/value", "new")["metadata"]["uid"], before["metadata"]["uid"]);
    assert!(shown.code == Some(1) && !shown.stdout.contains("! newly failing"), "{shown}");
    assert_mentions(&shown.stdout, &["== 1 parent changed", "\n-  value: old\n+  value: new"]);
}
