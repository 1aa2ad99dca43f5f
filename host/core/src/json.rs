//! Reads what the server sends, however deeply it nests.

use serde_json::Value;

/// Under the parser's own limit of 128.
const MAX_DEPTH: usize = 120;

/// What lies deeper than the parser goes reads as null, so that one such object cannot stop a whole watch.
pub fn parse(text: &str) -> serde_json::Result<Value> {
    serde_json::from_str(text).or_else(|_| serde_json::from_str(&shallow(text)))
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_depths_are_lost() {
        let text = format!(r#"{{"a":"\"[\\","deep":{}"]"{},"z":1}}"#, "[".repeat(500), "]".repeat(500));
        let parsed = parse(&text).unwrap();
        assert_eq!((parsed["a"].as_str(), parsed["z"].as_u64()), (Some("\"[\\"), Some(1)));
        assert_eq!(parsed["deep"].pointer(&"/0".repeat(MAX_DEPTH - 1)), Some(&Value::Null));
        assert!(parse("{").is_err());
    }
}
