//! What rendering does to the text of files.

use serde_json::{Value, json};

use super::*;

const MOVE: &str = "{image: 'set-namespace:v0.4.1', configMap: {namespace: new}}";

const COMMENTED: &str = r#"# Héader

apiVersion: v1 # version
kind: ConfigMap
metadata:
  # above the name
  name: 'it''s' # quoted
  namespace: old # stays
  annotations: {}
spec: # beside a key
  url: "http://x/#y" # after a hash
  empty:
  blank: # nothing
  tilde: ~
  mode: 0644
  flow: [a, {b: 1}] # flow
  none: [] # none

  script: | # header
    # not a comment

    echo hi
  # after a block
  stripped: |-
    | a
  list:
    # first
    - name: a # one
      value: -1
    # second
    - b # two
    - |
      text
    - name: c
# footer
"#;

#[test]
fn a_changed_document_keeps_its_comments_order_and_quotes() {
    let output = rendered(&package(MOVE, &[("a.yaml", COMMENTED)]));
    assert_eq!(output["a.yaml"], COMMENTED.replace(": old", ": new"));
}

#[test]
fn line_ends_a_byte_order_mark_and_compact_lists_stay() {
    let compact = config_map("a", "  namespace: old\nlist:\n- a: 1\n  b:\n  - c\n");
    for text in [format!("\u{feff}{}", COMMENTED.replace('\n', "\r\n")), format!("---\n{compact}"), compact] {
        assert_eq!(rendered(&package(MOVE, &[("a.yaml", &text)]))["a.yaml"], text.replace(": old", ": new"));
    }
}

#[test]
fn everything_else_stays_byte_for_byte() {
    let odd = "apiVersion:   v1\nkind: Secret\nmetadata: {name: b,   namespace: &n new}\nx: *n\n...\n";
    let mixed =
        format!("# top\n---\nplain:    data\n--- # why\n{odd}---\n{}---\n", config_map("a", "  namespace: old\n"));
    let others = [("README.md", "a: [\n"), ("empty.yaml", ""), ("v.yml", "%YAML 1.2\n---\n-   1"), ("m.yaml", &mixed)];
    let mut expected = package(MOVE, &others);
    let output = rendered(&expected);
    expected.insert("m.yaml".to_owned(), mixed.replace(": old", ": new"));
    assert_eq!(output, expected);
}

#[test]
fn a_function_that_drops_comments_and_sorts_keys_loses_nothing() {
    let text = COMMENTED.replace("0644", "420");
    let input = package("{image: json}", &[("a.yaml", &text), ("b.yaml", "kind:   A\napiVersion: v1\n")]);
    let mut through_json = |_: &str, list: &str| {
        reply(serde_saphyr::from_str::<Value>(list).unwrap().to_string().replace("\"old\"", "\"new\""))
    };
    let output = render(&input, &Options::default(), &mut through_json).unwrap().files;
    assert_eq!(output["a.yaml"], text.replace(": old", ": new"));
    assert_eq!((&output["Kptfile"], &output["b.yaml"]), (&input["Kptfile"], &input["b.yaml"]));
}

#[test]
fn a_function_that_keeps_comments_sees_them_and_may_add_one() {
    let input = package("{image: echo}", &[("a.yaml", COMMENTED), ("b.yaml", COMMENTED)]);
    let echo = |_: &str, list: &str| reply(list.replacen("name: c\n", "name: c # added\n", 1));
    let output = render(&input, &Options::default(), &mut |image, list| {
        assert_has(list, "namespace: old # stays");
        echo(image, list)
    });
    let added = COMMENTED.replace("name: c\n", "name: c # added\n");
    assert_eq!(output.unwrap().files, package("{image: echo}", &[("a.yaml", &added), ("b.yaml", COMMENTED)]));
}

#[test]
fn any_string_reads_back_as_itself() {
    let values = [
        "true",
        "no",
        "1e3",
        "007",
        "",
        " a",
        "a: b",
        "a #b",
        "- a",
        "*a",
        "a\nb",
        "a\n\n",
        " a\nb\n",
        "\u{7}\"\\",
        "~",
    ];
    for value in values {
        let mutator = json!({"image": "set-annotations:v0.1", "configMap": {"k": value}}).to_string();
        for text in [config_map("a", ""), config_map("a", "  annotations: {k: 'x'}\n")] {
            let output = rendered(&package(&mutator, &[("a.yaml", &text)]));
            let read: Value = serde_saphyr::from_str(&output["a.yaml"]).unwrap();
            assert_eq!(read["metadata"]["annotations"]["k"], value);
        }
    }
}

#[test]
fn aliases_and_merges_are_expanded_in_a_changed_document() {
    let text = config_map("a", "  namespace: old\nx: &x {a: 1, b: 2}\nz:\n  <<: *x\n  b: 3\n");
    assert_has(&rendered(&package(MOVE, &[("a.yaml", &text)]))["a.yaml"], "x: {a: 1, b: 2}\nz:\n  b: 3\n  a: 1\n");
}

#[test]
fn bad_yaml_is_refused_with_its_file_and_line() {
    let aliases: String = (1..40).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1)).collect();
    for (text, cause) in [
        ("a: 1\n---\nb: c: d\n".to_owned(), "a.yaml, line 3: "),
        ("a: 1\na: 2\n".to_owned(), "a.yaml, line 2: the key `a` appears twice"),
        ("a: &a [*a]\n".to_owned(), "a.yaml, line 1: "),
        ("a: 1\n\0b: 2\n".to_owned(), "a.yaml, line 2: "),
        ("- ".repeat(150), "deeper than 100 levels"),
        (format!("a0: &a0 x\n{aliases}"), "aliases expand to too much data"),
    ] {
        assert_has(&failure(&package("", &[("a.yaml", &text)])), cause);
    }
}

/// Cuts the fixture at every fifth place, and damages it there. What still renders must keep its data.
#[test]
fn damaged_yaml_is_refused_or_keeps_its_data() {
    let mut compared = 0;
    for (at, _) in COMMENTED.char_indices().step_by(5).filter(|(at, _)| *at > COMMENTED.find("spec").unwrap()) {
        let (start, end) = COMMENTED.split_at(at);
        for text in [start.to_owned(), format!("{start}\n{end}"), format!("{start} #{end}"), format!("{start}- {end}")]
        {
            let input = package(MOVE, &[("a.yaml", &text)]);
            let output = render(&input, &Options::default(), &mut |_, _| Err(ExternalError::UnknownImage));
            if let (Ok(output), Ok(before)) = (output, serde_saphyr::from_str::<Value>(&text.replace(": old", ": new")))
            {
                assert_eq!(serde_saphyr::from_str::<Value>(&output.files["a.yaml"]).ok(), Some(before), "{text}");
                assert_eq!(rendered(&output.files), output.files);
                compared += 1;
            }
        }
    }
    assert!(compared > 60, "only {compared} variants were valid");
}
