//! Label selectors in kubectl's syntax.

use serde_json::Value;

use crate::Problem;

pub(super) struct Selector<'a>(Vec<Requirement<'a>>);

struct Requirement<'a> {
    key: &'a str,
    /// Any value, if absent.
    values: Option<Vec<&'a str>>,
    negated: bool,
}

impl<'a> Selector<'a> {
    pub fn parse(text: &'a str) -> Result<Self, Problem> {
        if text.trim().is_empty() {
            return Ok(Self(Vec::new()));
        }
        let mut in_set = false;
        let terms = text.split(|c| {
            in_set = c == '(' || (in_set && c != ')');
            c == ',' && !in_set
        });
        let requirements = terms.map(|term| Requirement::parse(term.trim())).collect::<Option<_>>();
        requirements.map(Self).ok_or_else(|| {
            Problem::new("InvalidRequest", format!("{text:?} is not a label selector such as `a=b,c in (d,e),!f`"))
        })
    }

    pub fn matches(&self, labels: &Value) -> bool {
        self.0.iter().all(|Requirement { key, values, negated }| {
            let found = labels[*key].as_str().is_some_and(|label| values.as_ref().is_none_or(|v| v.contains(&label)));
            found != *negated
        })
    }
}

impl<'a> Requirement<'a> {
    fn parse(term: &'a str) -> Option<Self> {
        let (key, values, negated) = if let Some((head, set)) = term.split_once('(') {
            let (key, operator) = head.trim().rsplit_once(' ')?;
            let negated = ["in", "notin"].contains(&operator).then_some(operator == "notin")?;
            (key, Some(set.strip_suffix(')')?.split(',').map(str::trim).collect()), negated)
        } else if let Some((key, value)) = term.split_once("!=") {
            (key, Some(vec![value.trim()]), true)
        } else if let Some((key, value)) = term.split_once("==").or(term.split_once('=')) {
            (key, Some(vec![value.trim()]), false)
        } else {
            (term.strip_prefix('!').unwrap_or(term), None, term.starts_with('!'))
        };
        let key = key.trim();
        let valid = |word: &&str| word.chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c));
        (!key.is_empty() && values.iter().flatten().chain([&key]).all(valid)).then_some(Self { key, values, negated })
    }
}
