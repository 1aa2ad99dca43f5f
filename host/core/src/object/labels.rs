//! The syntax of names and labels, and label selectors.

use std::str::FromStr;

use serde_json::{Value, json};

use crate::{Problem, reason};

/// What [`is_dns_label`] accepts, for messages.
pub const DNS_LABEL: &str = "up to 63 lowercase letters, digits and inner hyphens";

pub fn is_dns_label(text: &str) -> bool {
    is_word(text, 63, "-") && !text.bytes().any(|b| b.is_ascii_uppercase())
}

/// What [`is_dns_name`] accepts, for messages.
pub const DNS_NAME: &str = "up to 253 lowercase letters, digits, and inner hyphens or dots";

pub fn is_dns_name(text: &str) -> bool {
    text.len() <= 253
        && text.split('.').all(|part| is_word(part, 253, "-"))
        && !text.bytes().any(|b| b.is_ascii_uppercase())
}

/// What every kind demands of a name. It is also what keeps a name to one segment of a request's path.
pub fn is_object_name(text: &str) -> bool {
    !matches!(text, "" | "." | "..")
        && text.len() <= 253
        && !text.contains(['/', '%'])
        && !text.contains(char::is_control)
}

pub fn is_api_version(text: &str) -> bool {
    match text.split_once('/') {
        Some((group, version)) => is_dns_name(group) && is_dns_label(version),
        None => is_dns_label(text),
    }
}

/// The key of a label or an annotation, or a condition's type.
pub fn is_key(text: &str) -> bool {
    match text.split_once('/') {
        Some((prefix, name)) => is_dns_name(prefix) && is_word(name, 63, "-_."),
        None => is_word(text, 63, "-_."),
    }
}

pub fn is_label_value(text: &str) -> bool {
    text.is_empty() || is_word(text, 63, "-_.")
}

/// Letters and digits, with `inner` characters allowed between them.
fn is_word(text: &str, max: usize, inner: &str) -> bool {
    let alphanumeric = |c: char| c.is_ascii_alphanumeric();
    text.len() <= max
        && text.starts_with(alphanumeric)
        && text.ends_with(alphanumeric)
        && text.chars().all(|c| alphanumeric(c) || inner.contains(c))
}

/// An object's labels, as lines of `key=value` in one piece of memory.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Labels(Box<str>);

impl Labels {
    pub fn of(object: &Value) -> Self {
        let labels = object["metadata"]["labels"].as_object().into_iter().flatten();
        labels.filter_map(|(key, value)| Some((key.as_str(), value.as_str()?))).collect()
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix('='))
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.lines().filter_map(|line| line.split_once('='))
    }
}

impl<'a> FromIterator<(&'a str, &'a str)> for Labels {
    fn from_iter<T: IntoIterator<Item = (&'a str, &'a str)>>(labels: T) -> Self {
        Self(labels.into_iter().flat_map(|(key, value)| [key, "=", value, "\n"]).collect::<Vec<_>>().concat().into())
    }
}

/// A label selector, parsed from kubectl's syntax.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Selector(Vec<Requirement>);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Requirement {
    key: String,
    /// Empty means any value.
    values: Vec<String>,
    negated: bool,
}

impl Requirement {
    fn accepts(&self, value: Option<&str>) -> bool {
        value.is_some_and(|value| self.values.is_empty() || self.values.iter().any(|one| one == value)) != self.negated
    }
}

impl Selector {
    pub fn matches(&self, labels: &Labels) -> bool {
        self.0.iter().all(|requirement| requirement.accepts(labels.get(&requirement.key)))
    }

    /// The labels that every match has, as keys and values.
    pub fn required(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().filter_map(|Requirement { key, values, negated }| match &values[..] {
            [value] if !negated => Some((key.as_str(), value.as_str())),
            _ => None,
        })
    }

    /// As a LabelSelector has them.
    pub fn match_expressions(&self) -> Vec<Value> {
        let expression = |Requirement { key, values, negated }: &Requirement| match (values.is_empty(), negated) {
            (true, false) => json!({ "key": key, "operator": "Exists" }),
            (true, true) => json!({ "key": key, "operator": "DoesNotExist" }),
            (false, false) => json!({ "key": key, "operator": "In", "values": values }),
            (false, true) => json!({ "key": key, "operator": "NotIn", "values": values }),
        };
        self.0.iter().map(expression).collect()
    }

    /// The labels that it looks at.
    pub fn pick(&self, labels: &Labels) -> Labels {
        self.0.iter().filter_map(|Requirement { key, .. }| Some((key.as_str(), labels.get(key)?))).collect()
    }

    /// Whether any labels would match both.
    pub fn overlaps(&self, other: &Self) -> bool {
        /// No selector can name it, so it stands for every value that none names.
        const UNNAMED: &str = "?";
        let all: Vec<&Requirement> = self.0.iter().chain(&other.0).collect();
        all.iter().all(|Requirement { key, .. }| {
            let on_key = || all.iter().filter(|requirement| requirement.key == *key);
            let named = on_key().flat_map(|requirement| &requirement.values).map(|value| Some(value.as_str()));
            named.chain([None, Some(UNNAMED)]).any(|value| on_key().all(|requirement| requirement.accepts(value)))
        })
    }
}

impl FromStr for Selector {
    type Err = Problem;

    fn from_str(text: &str) -> Result<Self, Problem> {
        if text.trim().is_empty() {
            return Ok(Self::default());
        }
        let mut in_set = false;
        let terms = text.split(move |c| {
            in_set = (in_set || c == '(') && c != ')';
            c == ',' && !in_set
        });
        terms.map(requirement).collect::<Option<_>>().map(Self).ok_or_else(|| {
            let message = format!("{text:?} is not a label selector; write terms such as a=b,c!=d,e in (f,g),!h");
            Problem::new(reason::INVALID_REQUEST, message)
        })
    }
}

fn requirement(term: &str) -> Option<Requirement> {
    let term = term.trim();
    let (key, values, negated) = if let Some((head, set)) = term.split_once('(') {
        let (key, operator) = head.trim().split_once(char::is_whitespace)?;
        let negated = ["in", "notin"].iter().position(|known| *known == operator.trim())? == 1;
        (key, set.strip_suffix(')')?.split(',').collect(), negated)
    } else if let Some((key, value)) = term.split_once("!=") {
        (key, vec![value], true)
    } else if let Some((key, value)) = term.split_once("==").or_else(|| term.split_once('=')) {
        (key, vec![value], false)
    } else {
        (term.strip_prefix('!').unwrap_or(term), Vec::new(), term.starts_with('!'))
    };
    let (key, values): (_, Vec<String>) = (key.trim(), values.iter().map(|value| value.trim().to_owned()).collect());
    (is_key(key) && values.iter().all(|value| is_label_value(value))).then(|| Requirement {
        key: key.to_owned(),
        values,
        negated,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_selectors_overlap_exactly_if_some_labels_match_both() {
        let texts = ["", "a", "!a", "a=1", "a=2", "a!=1", "a in (1,2)", "a notin (1,2)", "b=1", "a=1,b!=1", "a,a!=1"];
        let values = [None, Some("1"), Some("2"), Some("3")];
        let labelled = |a: Option<&str>, b: Option<&str>| -> Labels {
            [("a", a), ("b", b)].into_iter().filter_map(|(key, value)| Some((key, value?))).collect()
        };
        let every: Vec<Labels> = values.iter().flat_map(|&a| values.map(|b| labelled(a, b))).collect();
        for (first, second) in texts.iter().flat_map(|first| texts.map(|second| (first, second))) {
            let [a, b] = [*first, second].map(|text| text.parse::<Selector>().unwrap());
            let expected = every.iter().any(|labels| a.matches(labels) && b.matches(labels));
            assert_eq!(a.overlaps(&b), expected, "{first} and {second}");
        }
    }

    #[test]
    fn selectors_mean_what_they_mean_to_kubectl() {
        let labels = Labels::from_iter([("application", "other"), ("app", "web"), ("a.io/tier", "1")]);
        let matches = |text: &str| text.parse::<Selector>().unwrap().matches(&labels);
        for text in ["", "app", "app=web", "app == web, a.io/tier in (0, 1)", "!gone", "gone!=x", "gone notin (x)"] {
            assert!(matches(text), "{text}");
        }
        for text in ["!app", "app=db", "app!=web", "app notin (db,web)", "app=web,gone", "app="] {
            assert!(!matches(text), "{text}");
        }
        for text in ["app=a b", "app in (a", "app within (a)", ",", "=x"] {
            assert!(text.parse::<Selector>().is_err(), "{text}");
        }
    }

    #[test]
    fn a_name_cannot_leave_its_path_segment() {
        assert!(is_object_name("system:controller"));
        assert!(["", "..", "a/b", "a%2Fb", "a\n"].iter().all(|name| !is_object_name(name)));
    }
}
