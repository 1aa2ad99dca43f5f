//! What a scalar means, and when it needs quotes.

use super::{Node, Style, Value};

#[derive(PartialEq)]
pub enum Meaning<'a> {
    Null,
    Bool(bool),
    Integer(i128),
    Float(f64),
    String(&'a str),
}

fn plain_meaning(text: &str) -> Meaning<'_> {
    let radix = |prefix, radix| i128::from_str_radix(text.strip_prefix(prefix)?, radix).ok();
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Meaning::Null,
        "true" | "True" | "TRUE" => Meaning::Bool(true),
        "false" | "False" | "FALSE" => Meaning::Bool(false),
        // Kubernetes reads a leading zero as octal, which file modes rely on.
        _ => match radix("0x", 16).or(radix("0o", 8)).or(radix("0", 8)).or(text.parse().ok()) {
            Some(integer) => Meaning::Integer(integer),
            None => text.parse().ok().filter(|x: &f64| x.is_finite()).map_or(Meaning::String(text), Meaning::Float),
        },
    }
}

/// Whether some reader, of YAML 1.1 or 1.2, takes the unquoted text for something other than a string.
fn is_ambiguous(text: &str) -> bool {
    let lower = text.to_ascii_lowercase();
    let unsigned = lower.trim_start_matches(['+', '-']);
    let is_date =
        text.len() >= 8 && text.split_once('-').is_some_and(|(y, _)| y.len() == 4 && y.parse::<u16>().is_ok());
    let is_number = unsigned.starts_with(|c: char| c.is_ascii_digit())
        && (unsigned.starts_with("0b") || unsigned.chars().all(|c| c.is_ascii_digit() || "_:".contains(c)));
    plain_meaning(&unsigned.replace('_', "")) != Meaning::String(&unsigned.replace('_', ""))
        || is_date
        || is_number
        || matches!(unsigned, "y" | "n" | "yes" | "no" | "on" | "off" | ".inf" | ".nan" | "<<" | "=")
}

pub fn needs_escape(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

pub fn can_be_plain(text: &str) -> bool {
    !text.is_empty()
        && !text.starts_with(|c| " ?:,[]{}#&*!|>'\"%@`".contains(c))
        && !text.ends_with([' ', ':'])
        && !["- ", "---", "..."].iter().any(|start| text.starts_with(start))
        && text != "-"
        && !text.contains(": ")
        && !text.contains(" #")
        && !text.contains(needs_escape)
}

impl Node {
    pub fn string(text: &str) -> Self {
        if is_ambiguous(text) { Value::Scalar(text.to_owned(), Style::Double).into() } else { Self::untyped(text) }
    }

    /// A scalar whose text decides its type: `3` is a number.
    pub fn untyped(text: &str) -> Self {
        let style = match text {
            _ if can_be_plain(text) => Style::Plain,
            _ if text.contains('\n') => Style::Block,
            _ => Style::Double,
        };
        Value::Scalar(text.to_owned(), style).into()
    }

    /// Absent for a collection.
    pub fn meaning(&self) -> Option<Meaning<'_>> {
        match &self.value {
            Value::Scalar(text, Style::Plain) if self.tag.as_deref() != Some("!!str") => Some(plain_meaning(text)),
            Value::Scalar(text, _) => Some(Meaning::String(text)),
            _ => None,
        }
    }

    pub fn is_null(&self) -> bool {
        self.meaning() == Some(Meaning::Null)
    }

    pub fn is_string(&self) -> bool {
        matches!(self.meaning(), Some(Meaning::String(_)))
    }

    pub fn is_same_scalar(&self, other: &Node) -> bool {
        match (self.meaning(), other.meaning()) {
            (Some(Meaning::Integer(a)), Some(Meaning::Float(b)))
            | (Some(Meaning::Float(b)), Some(Meaning::Integer(a))) => a as f64 == b,
            (a, b) => a.is_some() && a == b,
        }
    }

    /// Makes the node this string, and keeps its comments and its kind of quotes.
    pub fn set_string(&mut self, text: &str) {
        self.set_scalar(Self::string(text));
    }

    /// As `set_string`, but the text decides the type of a node that has no quotes.
    pub fn set_untyped(&mut self, text: &str) {
        self.set_scalar(Self::untyped(text));
    }

    fn set_scalar(&mut self, mut new: Node) {
        if let (Value::Scalar(_, old), Value::Scalar(_, style)) = (&self.value, &mut new.value)
            && *old != Style::Plain
        {
            *style = *old;
        }
        self.tag.take_if(|tag| tag != "!!str");
        self.value = new.value;
    }
}
