//! No swap loses anything without an approval, whenever the loss would show.

mod finalize;
mod late;
mod overwrites;
mod property;
mod rights;
mod rollback;
mod values;

use rehook_tests::*;

use crate::rollout::fleet::Fleet;

fn with_secrets(mut config: Value) -> Value {
    config["manages"] = json!([kind("v1", "ConfigMap", "configmaps"), kind("v1", "Secret", "secrets")]);
    config
}

/// One parent, `p0`, with these scripts under the serving config and under the variant `new`.
fn swapping(config: Value, mut old: Value, new: Value) -> Fleet {
    old["variants"] = json!({ "new": new });
    Fleet::with_specs(with_secrets(config), 1, |_| old.clone())
}

/// `rehook diff` of the test's Plugin.
fn diff(t: &Test, config: Value) -> Run {
    t.rehook(&["diff", &modules::path("scripted"), "--name", &t.name]).args(t.scripted_flags(config))
}

/// What the Plugin holds back, once it does.
#[track_caller]
fn wait_held(t: &Test) -> String {
    t.plugin().wait("holds losses", |it| it["status"]["held"].is_object())["status"]["held"]["examples"].to_string()
}
