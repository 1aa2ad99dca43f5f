//! The order of functions, and what passes between them and the package.

use porch_kpt::{Config, Function, RenderError, Rendered, Selector, Severity, eval};
use serde_json::{Value, json};

use super::*;

fn with_function(input: &Files, mut function: impl FnMut(&str, &mut Value)) -> Result<Rendered, RenderError> {
    render(input, &Options::default(), &mut |image, text| {
        let mut list = serde_saphyr::from_str(text).unwrap();
        function(image, &mut list);
        reply(list.to_string())
    })
}

fn annotation(list: &Value, name: &str) -> String {
    let values =
        list["items"].as_array().unwrap().iter().map(|item| item["metadata"]["annotations"][name].as_str().unwrap());
    values.collect::<Vec<_>>().join(" ")
}

#[test]
fn subpackages_come_first_and_validators_last_on_a_copy() {
    let root = format!(
        "{HEAD}pipeline:\n  validators: [{{image: check}}]\n  mutators: [{{image: one}}, {{image: a.test/two}}]\n"
    );
    let input = files(&[
        ("Kptfile", &root),
        ("db/Kptfile", &kptfile("{image: sub}")),
        ("db/a.yaml", &config_map("a", "")),
        ("db2/b.yaml", &config_map("b", "")),
    ]);
    let mut calls = Vec::new();
    let output = with_function(&input, |image, list| {
        let paths = annotation(list, "internal.config.kubernetes.io/path");
        assert_eq!(paths, annotation(list, "config.kubernetes.io/path"));
        calls.push(format!("{image}: {paths}"));
        if image.ends_with("check") {
            list["items"] = json!([]);
        }
    });
    let all = |image| format!("{image}: Kptfile db/Kptfile db/a.yaml db2/b.yaml");
    let sub = "gcr.io/kpt-fn/sub: Kptfile a.yaml".to_owned();
    assert_eq!(calls, [sub, all("gcr.io/kpt-fn/one"), all("a.test/two"), all("gcr.io/kpt-fn/check")]);
    let output = output.unwrap();
    assert_eq!(output.files, input);
    assert_eq!(output.results.iter().map(|result| result.package.as_str()).collect::<Vec<_>>(), ["db", "", "", ""]);
}

#[test]
fn a_function_adds_moves_reorders_and_deletes() {
    let [a, b, c, d] = ["a", "b # kept", "c", "d"].map(|name| config_map(name, ""));
    let mutator = "{image: f, selectors: [{kind: ConfigMap}]}";
    let input = package(mutator, &[("1.yaml", &format!("{a}---\n{b}")), ("2.yaml", &format!("{c}---\n{d}"))]);
    let output = with_function(&input, |_, list| {
        assert_eq!(annotation(list, "internal.config.kubernetes.io/index"), "0 1 0 1");
        list["items"][0] = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s", "namespace": "ns"}});
        list["items"][1]["metadata"]["annotations"]["config.kubernetes.io/path"] = json!("moved/b.yaml");
        list["items"][2]["metadata"]["annotations"]["internal.config.kubernetes.io/index"] = json!("5");
    });
    let secret = resource("v1", "Secret", "s", "  namespace: ns\n");
    let expected = [("2.yaml", &*format!("{d}---\n{c}")), ("moved/b.yaml", &b), ("ns/secret_s.yaml", &secret)];
    assert_eq!(output.unwrap().files, package(mutator, &expected));
}

#[test]
fn selectors_and_config_decide_the_input() {
    let mutators = "{image: f, configMap: {count: 3}, selectors: [{labels: {t: x}}, {name: c}], exclude: [{name: b}]}, \
                    {image: g, configPath: c.yaml, selectors: [{namespace: none}]}";
    let [a, b] = ["a", "b"].map(|name| config_map(name, "  labels: {t: x}\n"));
    let input =
        package(mutators, &[("a.yaml", &a), ("b.yaml", &b), ("c.yaml", &config_map("c", "data: {count: four}\n"))]);
    let mut calls = Vec::new();
    let output = with_function(&input, |_, list| {
        calls.push(json!([annotation(list, "config.kubernetes.io/path"), list["functionConfig"]["data"]["count"]]));
    });
    assert_eq!(calls, [json!(["a.yaml c.yaml", "3"]), json!(["", "four"])]);
    assert_eq!(output.unwrap().files, input);
    assert_has(&failure(&package("{image: f, configPath: no.yaml}", &[])), "no.yaml has 0");
}

#[test]
fn bad_output_is_refused() {
    let input =
        files(&[("Kptfile", HEAD), ("db/Kptfile", &kptfile("{image: f}")), ("db/a.yaml", &config_map("a", ""))]);
    for (path, cause) in
        [("../a.yaml", "leaves the package"), ("/a.yaml", "is absolute"), ("README.md", "must end in .yaml")]
    {
        let moved = with_function(&input, |_, list| {
            list["items"][1]["metadata"]["annotations"]["internal.config.kubernetes.io/path"] = json!(path);
        });
        assert_has(&moved.unwrap_err().message, cause);
    }
    for (output, cause) in [
        ("", "not a ResourceList"),
        ("kind: ResourceList\nitems: 3", "not a ResourceList"),
        ("kind: ResourceList\nitems: [{}]", "item 0"),
        ("kind: ResourceList\nitems: []", "removed the Kptfile"),
    ] {
        let error = render(&package("{image: f}", &[]), &Options::default(), &mut |_, _| reply(output.to_owned()));
        assert_has(&error.unwrap_err().message, cause);
    }
}

#[test]
fn only_an_error_result_fails() {
    let input = files(&[("Kptfile", &format!("{HEAD}pipeline:\n  validators: [{{image: check}}]\n"))]);
    let report = |severity: &str| {
        with_function(&input, |_, list| {
            let target = json!({"kind": "Pod", "name": "p"});
            list["results"] =
                json!([{"message": "bad", "severity": severity, "resourceRef": target, "field": {"path": "spec"}}]);
        })
    };
    assert_eq!(report("warning").unwrap().results[0].results[0].severity, Severity::Warning);
    let error = report("error").unwrap_err();
    assert_eq!(error.message, "validator gcr.io/kpt-fn/check failed: Pod/p: spec: bad");
    assert_eq!((error.results[0].exit_code, error.results[0].results.len(), error.is_transient), (1, 1, false));
}

#[test]
fn only_an_unavailable_runner_is_transient() {
    for (error, cause, is_transient) in [
        (ExternalError::UnknownImage, "no runtime knows this image", false),
        (ExternalError::Failed("trap".to_owned()), "trap", false),
        (ExternalError::Unavailable("down".to_owned()), "down", true),
    ] {
        let failed =
            render(&package("{image: f}", &[]), &Options::default(), &mut |_, _| Err(error.clone())).unwrap_err();
        assert_has(&failed.message, cause);
        assert_eq!(failed.is_transient, is_transient);
    }
}

#[test]
fn built_ins_match_known_registries_and_versions() {
    let options = Options { default_image_prefix: "mirror.test/fn".to_owned() };
    for (image, is_built_in) in [
        ("set-namespace:v0.4", true),
        ("mirror.test/fn/set-namespace:v0.4.1", true),
        ("gcr.io/kpt-fn/set-namespace:v0.4.1", true),
        ("ghcr.io/kptdev/krm-functions-catalog/set-namespace:v0.4.1", true),
        ("other.test/set-namespace:v0.4.1", false),
        ("set-namespace:v0.2", false),
        ("set-namespace", true),
        ("set-namespace@sha256:ab", false),
    ] {
        let input = package(&format!("{{image: '{image}', configMap: {{namespace: a}}}}"), &[]);
        assert_eq!(
            render(&input, &options, &mut |_, _| Err(ExternalError::UnknownImage)).is_ok(),
            is_built_in,
            "{image}"
        );
    }
}

#[test]
fn eval_runs_one_function_and_no_pipeline() {
    let input = package("{image: unknown}", &[("a.yaml", &config_map("a", "")), ("b.yaml", &config_map("b", ""))]);
    let function = Function {
        image: "set-namespace:v0.4.1".to_owned(),
        config: Config::Resource(r#"{"kind": "SetNamespace", "namespace": "test-ns"}"#.to_owned()),
        selectors: vec![Selector { name: "a".to_owned(), ..Selector::default() }],
        exclude: Vec::new(),
    };
    let output =
        eval(&input, &function, &Options::default(), &mut |_, _| Err(ExternalError::UnknownImage)).unwrap().files;
    assert_eq!((&output["a.yaml"], &output["b.yaml"]), (&config_map("a", "  namespace: test-ns\n"), &input["b.yaml"]));
}
