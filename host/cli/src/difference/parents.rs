//! The parents that a swap would touch, grouped by identical change.

use std::collections::BTreeMap;

use rehook_controller::rehearsal::{Finding, Impact};
use rehook_core::{object::ObjectId, text::one_line};
use serde_json::{Value, json};

use super::{Pass, objects::Edit};

const NAMED_PARENTS: usize = 5;
const NO_LINES: &str = "No object differs. The change is to a finalizer, or to a child's options, such as its stage.";

/// The worst first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Verdict {
    NewlyFailing,
    Destructive,
    Unknown,
    Changed,
}

impl Verdict {
    fn words(self) -> &'static str {
        match self {
            Self::NewlyFailing => "newly failing",
            Self::Destructive => "destructive",
            Self::Unknown => "not checked",
            Self::Changed => "changed",
        }
    }
}

/// All but `parents` is as found for the first of them.
struct Group {
    parents: Vec<ObjectId>,
    /// What would be lost, or why it would fail.
    causes: Vec<String>,
    unchecked: Vec<String>,
    edits: Vec<Edit>,
}

#[derive(Default)]
pub struct Parents {
    unchanged: usize,
    groups: BTreeMap<(Verdict, String), Group>,
}

impl Parents {
    pub fn add(&mut self, finding: Finding) {
        let verdict = match finding.impact {
            Impact::Unchanged => return self.unchanged += 1,
            Impact::Changed => Verdict::Changed,
            Impact::Destructive(_) => Verdict::Destructive,
            Impact::Unknown(_) => Verdict::Unknown,
            Impact::NewlyFailing(_) => Verdict::NewlyFailing,
        };
        let parent_uid = finding.parent_uid.clone();
        let Pass { parent, causes, unchecked, edits } = Pass::new(finding);

        let mut essence = json!([causes, unchecked, edits.iter().map(Edit::essence).collect::<Value>()]);
        let mut names = [(&*parent_uid, "<uid>"), (&*parent.name, "<name>"), (&*parent.namespace, "<namespace>")];
        names.sort_by_key(|(name, _)| std::cmp::Reverse(name.len()));
        generalise(&mut essence, &names);
        let group = Group { parents: Vec::new(), causes, unchecked, edits };
        self.groups.entry((verdict, essence.to_string())).or_insert(group).parents.push(parent);
    }

    pub fn differ(&self) -> bool {
        !self.groups.is_empty()
    }

    fn count(&self, wanted: impl Fn(Verdict, &Group) -> bool) -> usize {
        let groups = self.groups.iter().filter(|((verdict, _), group)| wanted(*verdict, group));
        groups.map(|(_, group)| group.parents.len()).sum()
    }

    /// With the names that a Plugin's status has for them.
    pub fn counts(&self) -> Value {
        json!({
            "unchanged": self.unchanged,
            "changed": self.count(|verdict, _| verdict == Verdict::Changed),
            "destructive": self.count(|verdict, _| verdict == Verdict::Destructive),
            "newlyFailing": self.count(|verdict, _| verdict == Verdict::NewlyFailing),
            "unchecked": self.count(|verdict, group| verdict == Verdict::Unknown || !group.unchecked.is_empty()),
        })
    }

    pub fn groups(&self) -> Value {
        let object = |((verdict, _), group): (&(Verdict, String), &Group)| {
            json!({
                "effect": verdict.words(),
                "parents": group.parents.iter().map(ToString::to_string).collect::<Value>(),
                "causes": group.causes,
                "unchecked": group.unchecked,
                "changes": group.edits.iter().map(Edit::to_json).collect::<Value>(),
            })
        };
        self.groups.iter().map(object).collect()
    }

    pub fn lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for ((verdict, _), Group { parents, causes, unchecked, edits }) in &self.groups {
            let mut named: Vec<String> = parents.iter().take(NAMED_PARENTS).map(ToString::to_string).collect();
            if parents.len() > NAMED_PARENTS {
                named.push(format!("and {} more", parents.len() - NAMED_PARENTS));
            }
            let count = if parents.len() == 1 { "1 parent".into() } else { format!("{} parents", parents.len()) };
            lines.push(format!("\n== {count} {}: {}", verdict.words(), named.join(", ")));
            lines.extend(causes.iter().map(|cause| format!("! {}: {cause}", verdict.words())));
            lines.extend(unchecked.iter().map(|why| format!("? unchecked: {}", one_line(why))));
            lines.extend(edits.iter().map(Edit::unified));
            if causes.is_empty() && unchecked.is_empty() && edits.is_empty() {
                lines.push(NO_LINES.to_owned());
            }
        }
        let counts = self.counts();
        lines.push(format!(
            "\nParents: {} unchanged, {} changed, {} destructive, {} newly failing, {} unchecked",
            counts["unchanged"], counts["changed"], counts["destructive"], counts["newlyFailing"], counts["unchecked"]
        ));
        lines
    }
}

/// Puts placeholders for a parent's own names in all strings.
fn generalise(value: &mut Value, names: &[(&str, &str)]) {
    match value {
        Value::String(text) => {
            for (name, placeholder) in names.iter().filter(|(name, _)| !name.is_empty()) {
                *text = replace_word(text, name, placeholder);
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| generalise(item, names)),
        Value::Object(fields) => fields.values_mut().for_each(|field| generalise(field, names)),
        _ => {}
    }
}

fn replace_word(text: &str, word: &str, placeholder: &str) -> String {
    let is_inner = |c: char| c.is_alphanumeric() || c == '<' || c == '>';
    let (mut result, mut copied) = (String::new(), 0);
    for (start, _) in text.match_indices(word) {
        let end = start + word.len();
        if !text[..start].ends_with(is_inner) && !text[end..].starts_with(is_inner) {
            result.extend([&text[copied..start], placeholder]);
            copied = end;
        }
    }
    result + &text[copied..]
}
