//! Finds copies of Secrets' values in text. It is best effort: a value that was cut or encoded anew is not found.

use std::{cmp::Reverse, collections::HashMap};

use serde_json::Value;

use crate::{
    object::{Readiness, secret},
    result::desired::{Desired, ReadyWhen},
};

pub const MASK: &str = "***";
/// A shorter value would match by chance, and the masks would then give it away.
const SHORTEST: usize = 4;
/// A line of a longer value, such as a key, is looked for by itself from this length on.
const SHORTEST_LINE: usize = 16;

/// Values by their first bytes, longest first, so that one walk over a text finds them all.
#[derive(Default)]
pub struct Mask(HashMap<[u8; SHORTEST], Vec<String>>);

impl Mask {
    /// Knows each value of these Secrets that is not public, both encoded and plain.
    pub fn of<'a>(secrets: impl IntoIterator<Item = &'a Value>) -> Self {
        let mut mask = Self::default();
        for value in secrets.into_iter().filter_map(|secret| secret["data"].as_object()).flat_map(|data| data.values())
        {
            let Some(bytes) = secret::decode(value).filter(|bytes| !secret::is_public(bytes)) else { continue };
            mask.add(value.as_str().unwrap_or_default());
            let plain = str::from_utf8(&bytes).unwrap_or_default().trim();
            mask.add(plain);
            plain.lines().map(str::trim).filter(|line| line.len() >= SHORTEST_LINE).for_each(|line| mask.add(line));
        }
        for values in mask.0.values_mut() {
            values.sort_by(|a, b| (Reverse(a.len()), a).cmp(&(Reverse(b.len()), b)));
            values.dedup();
        }
        mask
    }

    fn add(&mut self, value: &str) {
        if let Some(start) = value.as_bytes().first_chunk() {
            self.0.entry(*start).or_default().push(value.to_owned());
        }
    }

    pub fn hide_in(&self, text: &str) -> String {
        if self.0.is_empty() {
            return text.to_owned();
        }
        let (mut hidden, mut rest) = (String::with_capacity(text.len()), text);
        while let Some(next) = rest.chars().next() {
            let mut values = rest.as_bytes().first_chunk().and_then(|start| self.0.get(start)).into_iter().flatten();
            let found = values.find(|value| rest.starts_with(*value));
            let (taken, after) = rest.split_at(found.map_or(next.len_utf8(), String::len));
            hidden.push_str(if found.is_some() { MASK } else { taken });
            rest = after;
        }
        hidden
    }

    /// Hides the values in all that a result says to people. Manifests and status fields are data, and stay as given.
    pub fn hide_in_messages(&self, desired: &mut Desired) {
        if self.0.is_empty() {
            return;
        }
        let hide = |message: &mut String| *message = self.hide_in(message);
        desired.wait.iter_mut().for_each(|problem| hide(&mut problem.message));
        desired.conditions.iter_mut().for_each(|condition| hide(&mut condition.message));
        desired.events.iter_mut().for_each(|event| hide(&mut event.message));
        for options in desired.children.iter_mut().map(|child| &mut child.options) {
            options.events.iter_mut().for_each(|(_, event)| hide(&mut event.message));
            if let ReadyWhen::Judged(Readiness::Pending(why) | Readiness::Failed(why)) = &mut options.ready_when {
                hide(why);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::object::secret::encode;

    #[test]
    fn a_value_is_hidden_plain_encoded_and_by_the_line_unless_it_is_too_short() {
        let key = "the first line of a key\nthe second line of a key\n";
        let data = json!({ "a": encode("sésame"), "b": encode("sésame-2"), "key": encode(key), "n": encode("1") });
        let mask = Mask::of([&json!({ "data": data })]);
        assert_eq!(mask.hide_in("1 é sésame, sésame-2, c8Opc2FtZQ==."), "1 é ***, ***, ***.");
        assert_eq!(mask.hide_in(&format!("{key:?}")), r#""***\n***\n""#);
    }
}
