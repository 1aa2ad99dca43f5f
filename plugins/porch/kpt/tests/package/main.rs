//! Tests of the public API.

mod builtins;
mod editing;
mod merging;
mod pipeline;
mod replacements;
mod text;

use porch_kpt::{External, ExternalError, Files, Options, render};

const HEAD: &str = "apiVersion: kpt.dev/v1\nkind: Kptfile\nmetadata:\n  name: shop\n";

fn files(all: &[(&str, &str)]) -> Files {
    all.iter().map(|(path, text)| ((*path).to_owned(), (*text).to_owned())).collect()
}

/// `mutators` is the inside of a flow list.
fn kptfile(mutators: &str) -> String {
    format!("{HEAD}pipeline:\n  mutators: [{mutators}]\n")
}

fn package(mutators: &str, others: &[(&str, &str)]) -> Files {
    files(&[others, &[("Kptfile", &kptfile(mutators))]].concat())
}

/// `rest` follows the name, so it may go on with `metadata`.
fn resource(api_version: &str, kind: &str, name: &str, rest: &str) -> String {
    format!("apiVersion: {api_version}\nkind: {kind}\nmetadata:\n  name: {name}\n{rest}")
}

fn config_map(name: &str, rest: &str) -> String {
    resource("v1", "ConfigMap", name, rest)
}

fn reply(resource_list: String) -> Result<External, ExternalError> {
    Ok(External { resource_list, log: String::new() })
}

/// Renders with built-ins only, and checks that a second render changes nothing.
fn rendered(input: &Files) -> Files {
    let once = |files| render(files, &Options::default(), &mut |_, _| Err(ExternalError::UnknownImage)).unwrap().files;
    let output = once(input);
    assert_eq!(once(&output), output, "the second render differs");
    output
}

fn failure(input: &Files) -> String {
    render(input, &Options::default(), &mut |_, _| Err(ExternalError::UnknownImage)).unwrap_err().message
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}
