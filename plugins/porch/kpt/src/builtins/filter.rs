//! How `apply-replacements` picks resources.

use crate::yaml::{Field, Node};

const ID_FIELDS: [&str; 5] = ["group", "version", "kind", "name", "namespace"];

pub struct Filter {
    /// The values of `ID_FIELDS`; an empty one matches all.
    id: Vec<String>,
    requirements: Vec<Requirement>,
}

/// One term of a label or annotation selector.
struct Requirement {
    field: &'static str,
    key: String,
    /// Empty if the key only has to exist.
    values: Vec<String>,
    is_negated: bool,
}

impl Filter {
    pub fn read(field: &Field, other_fields: &[&str]) -> Result<Self, String> {
        field.allow(&[&ID_FIELDS, other_fields].concat())?;
        let mut requirements = Vec::new();
        for (name, map) in [("labelSelector", "labels"), ("annotationSelector", "annotations")] {
            let selector = field.get(name)?;
            let mut in_set = false;
            let text = selector.text()?;
            let terms = text.split(|c| {
                in_set = (in_set || c == '(') && c != ')';
                c == ',' && !in_set
            });
            for term in terms.map(str::trim).filter(|term| !term.is_empty()) {
                let fault = || selector.fault("is not a selector such as `app=web,tier in (a,b)`");
                requirements.push(Requirement::parse(map, term).ok_or_else(fault)?);
            }
        }
        Ok(Self { id: ID_FIELDS.iter().map(|key| field.get(key)?.text()).collect::<Result<_, _>>()?, requirements })
    }

    pub fn is_empty(&self) -> bool {
        self.id.iter().all(String::is_empty) && self.requirements.is_empty()
    }

    pub fn matches(&self, resource: &Node) -> bool {
        let (group, version) = resource.group_and_version();
        let actual = [group, version, resource.kind(), resource.name(), resource.namespace()];
        self.id.iter().zip(actual).all(|(wanted, actual)| wanted.is_empty() || wanted == actual)
            && self.requirements.iter().all(|requirement| requirement.holds(resource))
    }
}

impl Requirement {
    fn parse(field: &'static str, term: &str) -> Option<Self> {
        let operators = [(" notin ", true), (" in ", false), ("!=", true), ("==", false), ("=", false)];
        let comparison =
            operators.into_iter().find_map(|(sign, is_negated)| Some((term.split_once(sign)?, is_negated)));
        let (key, values, is_negated) = match comparison {
            Some(((key, values), is_negated)) => {
                let values = values.trim_matches([' ', '(', ')']).split(',');
                (key.trim(), values.map(|value| value.trim().to_owned()).collect(), is_negated)
            }
            None => (term.trim_start_matches('!'), Vec::new(), term.starts_with('!')),
        };
        let is_key = !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c));
        is_key.then(|| Self { field, key: key.to_owned(), values, is_negated })
    }

    fn holds(&self, resource: &Node) -> bool {
        let actual = resource.at(&["metadata", self.field, &self.key]).and_then(Node::text);
        actual.is_some_and(|actual| self.values.is_empty() || self.values.iter().any(|it| it == actual))
            != self.is_negated
    }
}
