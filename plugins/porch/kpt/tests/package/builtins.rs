//! `set-namespace`, `set-labels`, `set-annotations` and `apply-setters`.

use super::*;

/// In `text`, `<old|new>` stands for what the mutators change.
#[track_caller]
pub fn assert_changes(mutators: &str, config: &str, text: &str) {
    let side = |side: usize| -> String {
        let parts = text.split(['<', '>']).enumerate();
        parts.map(|(at, part)| if at % 2 == 0 { part } else { part.split('|').nth(side).unwrap() }).collect()
    };
    let output = rendered(&package(mutators, &[("a.yaml", &side(0)), ("config.yaml", config)]));
    assert_eq!(output["a.yaml"], side(1));
    assert_eq!(output["Kptfile"], kptfile(mutators));
}

#[test]
fn set_namespace_moves_what_has_a_namespace() {
    let subjects = "subjects:\n  - {kind: ServiceAccount, namespace: <old|shop>}\n  - {kind: User, namespace: old}\n";
    let depends = "  annotations:\n    config.kubernetes.io/depends-on: /namespaces/<old|shop>/ConfigMap/a,/namespaces/old/Pod/far\n";
    let all = [
        resource("v1", "Namespace", "<old|shop>", ""),
        config_map("a", "  namespace: <old|shop>\n"),
        config_map("b", &format!("{depends}<|  namespace: shop\n>")),
        config_map("local", "  annotations: {config.kubernetes.io/local-config: 'true'}\n"),
        resource("rbac.authorization.k8s.io/v1", "ClusterRoleBinding", "c", subjects),
        resource("apiregistration.k8s.io/v1", "APIService", "d", "spec: {service: {namespace: <old|shop>}}\n"),
        resource("a.test/v1", "Global", "e", ""),
        resource("a.test/v1", "Node", "f", "  namespace: <old|shop>\n"),
    ];
    let context = &porch_kpt::init("shop", "", &[], "")["package-context.yaml"];
    assert_changes("{image: 'set-namespace:v0.4.1', configPath: config.yaml}", context, &all.join("---\n"));
}

#[test]
fn set_namespace_can_move_one_of_several() {
    let two = |first| [first, "b"].map(|name| resource("v1", "Namespace", name, "")).join("---\n");
    assert_changes("{image: 'set-namespace:v0.4', configMap: {namespace: c, namespaceMatcher: a}}", "", &two("<a|c>"));
    let both = package("{image: 'set-namespace:v0.4', configMap: {namespace: c}}", &[("a.yaml", &two("a"))]);
    assert_has(&failure(&both), "two resources would become Namespace/c");
}

#[test]
fn set_labels_reaches_selectors_and_templates() {
    let own = "  labels: {a: b<|, v: \"1\">}\n";
    let workload = "spec:\n  selector: {matchLabels: {a: b<|, v: \"1\">}}\n  template:\n    spec: {}\n<|    metadata:\n      labels:\n        v: \"1\"\n>";
    let all = [
        resource("apps/v1", "Deployment", "a", &format!("{own}{workload}")),
        resource("v1", "Service", "b", &format!("{own}spec:\n  selector: {{v: <old|\"1\">}}\n")),
        resource(
            "networking.k8s.io/v1",
            "NetworkPolicy",
            "c",
            &format!(
                "{own}spec:\n  podSelector: {{}}\n  ingress: [{{from: [{{podSelector: {{matchLabels: {{v: <x|\"1\">}}}}}}]}}]\n"
            ),
        ),
        resource("a.test/v1", "Service", "d", &format!("{own}spec: {{selector: {{a: b}}}}\n")),
    ];
    for version in ["v0.1", "v0.2"] {
        assert_changes(&format!("{{image: 'set-labels:{version}', configMap: {{v: 1}}}}"), "", &all.join("---\n"));
    }
}

#[test]
fn set_labels_narrows_no_selector_that_may_pick_the_pods_of_others() {
    let all = |selector: &str| {
        let own = "  labels: {<a: b|a: b, team: x>}\n";
        [
            resource("batch/v1", "Job", "a", &format!("{own}spec: {{selector: {selector}}}\n")),
            resource("policy/v1", "PodDisruptionBudget", "b", &format!("{own}spec: {{selector: {selector}}}\n")),
            resource(
                "networking.k8s.io/v1",
                "NetworkPolicy",
                "c",
                &format!("{own}spec: {{podSelector: {selector}}}\n"),
            ),
        ]
        .join("---\n")
    };
    for image in ["set-labels:v0.2", "set-labels:latest", "set-labels:unstable", "set-labels"] {
        assert_changes(&format!("{{image: '{image}', configMap: {{team: x}}}}"), "", &all("{matchLabels: {a: b}}"));
    }
    let legacy = "apiVersion: fn.kpt.dev/v1alpha1\nkind: SetLabelConfig\nlabels: {team: x}\n";
    assert_changes(
        "{image: 'set-labels:v0.1', configPath: config.yaml}",
        legacy,
        &all("{matchLabels: {a: b<|, team: x>}}"),
    );
    let empty = "apiVersion: fn.kpt.dev/v1alpha1\nkind: SetLabels\nlabels: {}\n";
    assert_changes("{image: 'set-labels:v0.2', configPath: config.yaml}", empty, &config_map("a", ""));
}

#[test]
fn set_annotations_reaches_templates_and_further_fields() {
    let config = "apiVersion: fn.kpt.dev/v1alpha1\nkind: SetAnnotations\nannotations: {k: v}\n\
                  additionalAnnotationFields: [{kind: Own, path: spec/notes, create: true}]\n";
    let own = "<|  annotations:\n    k: v\n>";
    let all = [
        resource(
            "batch/v1",
            "Job",
            "a",
            &format!("{own}spec: {{template: {{metadata: {{annotations: {{k: <x|v>}}}}}}}}\n"),
        ),
        config_map("local", "  annotations: {config.kubernetes.io/local-config: 'true'<|, k: v>}\n"),
        resource("a.test/v1", "Own", "b", &format!("{own}<|spec:\n  notes:\n    k: v\n>")),
    ];
    assert_changes("{image: 'set-annotations:v0.1.4', configPath: config.yaml}", config, &all.join("---\n"));
}

#[test]
fn apply_setters_sets_scalars_patterns_and_lists_after_another_function() {
    let mutators = "{image: 'set-namespace:v0.4', configMap: {namespace: ns}}, \
                    {image: 'apply-setters:v0.2', configMap: {count: 3, tag: '2.0', zones: '[a, b]', none: ''}}";
    let body = "<|  namespace: ns\n>spec:
  replicas: <1|3> # kpt-set: ${count}
  text: \"<1|3>\" # kpt-set: ${count}
  unset:<| 3> # kpt-set: ${count}
  image: host:5000/app:<1.0|2.0> # kpt-set: ${image}:${tag}
  other: x # kpt-set: ${other}
  block: # kpt-set: ${zones}
    - <x|a\n    - b>
  flow: [<x|a, b>] # kpt-set: ${zones}
  emptied:<| []> # kpt-set: ${none}
<    - x\n|>  args:
    - --count=<1|3> # kpt-set: --count=${count}
";
    assert_changes(mutators, "", &config_map("a", body));
}

#[test]
fn bad_config_and_bad_fields_are_named() {
    let setters = "{image: 'apply-setters:v0.2', configMap: {a: x}}";
    for (mutator, body, cause) in [
        ("{image: 'set-namespace:v0.4'}", "", "no namespace to set"),
        ("{image: 'set-labels:v0.2'}", "", "no labels to set"),
        ("{image: 'apply-setters:v0.2'}", "", "no setters"),
        ("{image: 'apply-replacements:v0.1'}", "", "must be an ApplyReplacements"),
        (
            "{image: 'set-labels:v0.2', configMap: {a: b}}",
            "  labels: 3\n",
            "ConfigMap/a: cannot set `metadata.labels.a`",
        ),
        (setters, "k: z # kpt-set: ${a}-${b}\n", "needs the setter `b`"),
        (setters, "k: [z] # kpt-set: ${a}\n", "`a` must be a YAML list"),
        (setters, "k: [z] # kpt-set: p${a}\n", "must be one setter"),
    ] {
        assert_has(&failure(&package(mutator, &[("a.yaml", &config_map("a", body))])), cause);
    }
}
