//! JSON text that others wrote: reading it however deeply it nests, escaping it, and weighing it.

use serde_json::{Value, json};

use crate::text::is_unprintable;

/// Under the parser's own limit of 128.
pub(crate) const MAX_DEPTH: usize = 120;

/// What lies deeper than the parser goes reads as null, so that one such object cannot stop a whole watch.
pub fn parse(text: &str) -> serde_json::Result<Value> {
    serde_json::from_str(text).or_else(|_| serde_json::from_str(&shallow(text)))
}

/// As `to_string`, which is several times slower for going through a formatter.
pub fn text(value: &Value) -> String {
    serde_json::to_string(value).unwrap_or_default()
}

/// Equality in which `1.0` is `1`, since languages and file formats differ in how they write a whole number.
pub fn same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| same(a, b)))
        }
        (Value::Array(a), Value::Array(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b)),
        (Value::Number(a), Value::Number(b)) if a.is_f64() || b.is_f64() => a.as_f64() == b.as_f64(),
        _ => a == b,
    }
}

pub(crate) fn depth(value: &Value) -> usize {
    match value {
        Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or_default(),
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or_default(),
        _ => 0,
    }
}

/// A map without the fields that are null, false, zero or empty.
pub fn without_defaults(mut written: Value) -> Value {
    let defaults = [Value::Null, json!(false), json!(0), json!(""), json!([]), json!({})];
    if let Some(fields) = written.as_object_mut() {
        fields.retain(|_, value| !defaults.contains(value));
    }
    written
}

fn shallow(text: &str) -> String {
    let (mut kept, mut depth, mut quoted, mut escaped) = (String::new(), 0usize, false, false);
    for c in text.chars() {
        if !quoted && matches!(c, '{' | '[') {
            depth += 1;
            if depth == MAX_DEPTH + 1 {
                kept.push_str("null");
            }
        }
        if depth <= MAX_DEPTH {
            kept.push(c);
        }
        if !quoted && matches!(c, '}' | ']') {
            depth = depth.saturating_sub(1);
        }
        quoted ^= c == '"' && !escaped;
        escaped = quoted && c == '\\' && !escaped;
    }
    kept
}

/// The same JSON, with escapes for what may stand raw in it but nowhere else. The server reads an apply as YAML,
/// which forbids some of these characters and folds others, and a terminal acts on them.
pub fn escaped(json: String) -> String {
    let is_unsafe = |c: char| (c != '\n' && is_unprintable(c)) || matches!(c, '\u{feff}' | '\u{fffe}' | '\u{ffff}');
    if json.bytes().fold(true, |is_plain, byte| is_plain & matches!(byte, b' '..=b'~')) || !json.contains(is_unsafe) {
        return json;
    }
    json.chars().map(|c| if is_unsafe(c) { format!("\\u{:04x}", u32::from(c)) } else { c.to_string() }).collect()
}

/// About how many bytes the structure of a text takes once it is parsed. That can be a hundred times its length.
pub fn structure_bytes(text: &str) -> usize {
    const VALUE: usize = size_of::<Value>();
    // A list starts with room for four values, and a map with room for eleven entries.
    const LIST: usize = 4 * VALUE;
    const MAP: usize = 11 * (VALUE + size_of::<String>());
    let (mut total, mut quoted, mut escaped) = (0usize, false, false);
    for &byte in text.as_bytes() {
        match byte {
            _ if escaped => escaped = false,
            b'\\' => escaped = quoted,
            b'"' => quoted = !quoted,
            _ if quoted => {}
            b'{' => total += MAP,
            b'[' => total += LIST,
            b',' | b':' => total += VALUE,
            _ => {}
        }
    }
    total
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn punctuation_costs_only_outside_strings() {
        assert_eq!(structure_bytes(r#"["{[,:\"{\\"]"#), structure_bytes("[0]"));
        assert!(structure_bytes(r#"["\\",{}]"#) > structure_bytes("[0,0]"));
    }

    #[test]
    fn only_the_depths_are_lost() {
        let text = format!(r#"{{"a":"\"[\\","deep":{}"]"{},"z":1}}"#, "[".repeat(500), "]".repeat(500));
        let parsed = parse(&text).unwrap();
        assert_eq!((parsed["a"].as_str(), parsed["z"].as_u64()), (Some("\"[\\"), Some(1)));
        assert_eq!(parsed["deep"].pointer(&"/0".repeat(MAX_DEPTH - 1)), Some(&Value::Null));
        assert!(parse("{").is_err());
    }
}
