//! Admission and conversion hooks, called by the real API server. `kit/language.rs` has the main job, in each language.

mod admission;
mod conversion;
mod registration;
mod serving;

use rehook_tests::*;

fn shelves(t: &Test, release: &str) -> Run {
    t.shelves(&modules::path("conformance"), release)
}

/// The scripted guest's config for reviewing its own parents.
fn reviewing_scripts(t: &Test) -> Value {
    let scripts = [kind(&format!("{}/v1", t.group()), "Script", "scripts")];
    json!({ "validates": scripts, "mutates": scripts, "finalize": true })
}

/// `review` says what the scripted guest's admission hooks do with it.
fn reviewed(mut manifest: Value, review: Value) -> Value {
    manifest["metadata"]["annotations"]["tests.rehook.dev/review"] = review.to_string().into();
    manifest
}

fn script(t: &Test, name: &str, review: Value) -> Value {
    reviewed(
        json!({ "apiVersion": format!("{}/v1", t.group()), "kind": "Script", "metadata": { "name": name } }),
        review,
    )
}

fn refused_script(t: &Test) -> Value {
    script(t, "refused", json!({ "refuse": true }))
}

/// The entries of the test's configuration that the API server acts on.
fn in_force(configuration: &Value) -> Vec<Value> {
    let entries = configuration["webhooks"].as_array().into_iter().flatten();
    entries.filter(|entry| !entry["name"].as_str().unwrap().starts_with("approved.")).cloned().collect()
}
