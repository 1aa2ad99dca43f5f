use serde_json::{Value, json};

use super::{documents, objects, to_string};

fn values(bytes: impl AsRef<[u8]>) -> Vec<Value> {
    documents(bytes.as_ref()).unwrap().into_iter().map(|document| document.value).collect()
}

#[test]
fn scalars_mean_what_they_mean_to_kubectl() {
    let text = "[yes, Off, n, tRue, 0644, 0o17, 089, 0x1F, -0b11, 1_000, 1e3, 1.50, .5, ~, 1:30, 2024-01-02, 1.2.3, \
                -inf, 1e999, '1', !!str 1]";
    let expected = json!([
        true,
        false,
        false,
        "tRue",
        420,
        15,
        89,
        31,
        -3,
        1000,
        1000,
        1.5,
        0.5,
        null,
        "1:30",
        "2024-01-02",
        "1.2.3",
        "-inf",
        "1e999",
        "1",
        "1"
    ]);
    assert_eq!(values(text), [expected]);
    assert_eq!(values("on: 1\n80: 2\nempty:\n"), [json!({"true": 1, "80": 2, "empty": null})]);
}

#[test]
fn encodings_and_line_ends_do_not_matter() {
    let text = "# note\r\na: é\r\nb: |\r\n  x\r\n  y\r\n";
    let marked = format!("\u{feff}{text}");
    let expected = [json!({"a": "é", "b": "x\ny\n"})];
    assert_eq!(values(text), expected);
    assert_eq!(values(&marked), expected);
    assert_eq!(values(marked.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()), expected);
    assert_eq!(values(marked.encode_utf16().flat_map(u16::to_be_bytes).collect::<Vec<_>>()), expected);
}

#[test]
fn documents_lists_and_json_are_unpacked() {
    let text = "---\n# nothing\n---\napiVersion: v1\nkind: List\nitems:\n- {apiVersion: v1, kind: A}\n---\n\
                apiVersion: v1\nkind: B\n---\n";
    let found = objects(documents(text.as_bytes()).unwrap()).unwrap();
    let found: Vec<_> = found.iter().map(|object| (object.line, object.value["kind"].as_str().unwrap())).collect();
    assert_eq!(found, [(4, "A"), (9, "B")]);
    assert_eq!(values("{\"a\":1}\n{\"a\":2}"), [json!({"a": 1}), json!({"a": 2})]);
    assert_eq!(values("{\n\t\"a\":\"\\ud83d\\ude00\\/\"\n}"), [json!({"a": "😀/"})]);
}

#[test]
fn anchors_and_merges_expand() {
    let merged = &values("a: &a {p: 1, q: 1}\nb: &b {q: 2, r: 2}\nc:\n  <<: [*a, *b]\n  p: 3\n")[0]["c"];
    assert_eq!(*merged, json!({"p": 3, "q": 1, "r": 2}));
}

#[test]
fn anchors_cost_nothing_until_an_alias_copies_them() {
    let anchors: String = (0..100).map(|n| format!("&a{n} [")).collect();
    let nested = format!("x: {anchors}{}{}\n", "{a: 1},".repeat(5000), "]".repeat(100));
    assert!(documents(format!("{nested}y: *a0").as_bytes()).is_ok());
    let aliases: String = (0..100).map(|n| format!("*a{n},")).collect();
    let fault = documents(format!("{nested}y: [{aliases}]").as_bytes()).unwrap_err();
    assert!(fault.message.contains("too far"), "{fault:?}");
    // Its text is a hundredth of its memory.
    let doublings: String = (0..18).map(|n| format!("&a{} [*a{n}, *a{n}], ", n + 1)).collect();
    let fault = documents(format!("[&a0 {{a: 1}}, {doublings}]").as_bytes()).unwrap_err();
    assert!(fault.message.contains("too far"), "{fault:?}");
}

#[test]
fn faults_name_their_line() {
    let doubling = |n: usize| format!("&a{} [*a{n}, *a{n}], ", n + 1);
    let bomb = format!("[&a0 {}, {}]", "x".repeat(10_000), (0..40).map(doubling).collect::<String>());
    let deep = "- ".repeat(200);
    for (bytes, line, cause) in [
        (&b"a: 1\nb: 2\na: 3\n"[..], 3, "twice"),
        (b"a: 1\nb: c: d\n", 2, "invalid YAML"),
        (b"a: 1\nb: caf\xe9\n", 2, "UTF-8"),
        (b"\xff\xfea\0\n\0\0\xd8b\0", 2, "not UTF-16LE; save the file as UTF-8"),
        (b"a\0:\0 \x001\0\n\0", 1, "save the file as UTF-8"),
        (b"\0a\0:\0 \x001\0\n", 1, "save the file as UTF-8"),
        (b"a: 1\nb: .inf\n", 2, "quotes"),
        (b"a: 1\nb: {{ c }}\n", 2, "template"),
        ("a:\u{a0}1\nb: 2\n".as_bytes(), 2, "line 1 has a no-break space"),
        (bomb.as_bytes(), 1, "too far"),
        (deep.as_bytes(), 1, "deep"),
    ] {
        let fault = documents(bytes).unwrap_err();
        assert!(fault.line == line && fault.message.contains(cause), "{fault:?} should say {cause} at {line}");
    }
}

#[test]
fn printed_yaml_reads_back_unchanged() {
    let long = "k".repeat(2000);
    let texts = [
        "",
        "y",
        "No",
        "null",
        "0644",
        "1e3",
        "1_0",
        ".inf",
        "<<",
        "a: b",
        "a #b",
        "a:",
        " a",
        "- a",
        "*a",
        "é",
        "\"\\",
        "a\nb",
        "a\n\n  b\n",
        "a\n\n",
        "\na",
        "a \nb",
        "a\r\nb",
        "a\n---\nb",
        "a\u{85}b\u{2028}\0",
        &long,
    ];
    for text in texts {
        let value = json!({text: [text, {text: text}, [text, [], {}], null, 1.5], "z": {text: {"a": 1}}});
        assert_eq!(values(to_string(&value)), [value]);
    }
    let value = json!({"a": [{"b": "on", "c": "1:30"}], "d": "x\ny\n", "e": "nginx:1.27"});
    assert_eq!(to_string(&value), "a:\n- b: \"on\"\n  c: \"1:30\"\nd: |\n  x\n  y\ne: nginx:1.27\n");
}

#[test]
fn json_may_hold_raw_characters_that_yaml_forbids() {
    let text = "a\u{7f}\u{9b}\u{ffff}";
    let read = super::documents(format!("{{\"text\": \"{text}\"}}").as_bytes()).unwrap();
    assert_eq!(read[0].value["text"], text);
}
