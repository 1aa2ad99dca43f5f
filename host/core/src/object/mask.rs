//! Finds copies of Secrets' values in text: plain, in base64, and as a URL or a quoted string spells them.

use std::{cmp::Reverse, collections::HashMap};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Map, Value};

use super::{secret, text_at};

pub const MASK: &str = "***";
/// A shorter value would match by chance, and the masks would then give it away.
const SHORTEST: usize = 4;
/// A line of a longer value, such as a key, is looked for by itself from this length on.
const SHORTEST_LINE: usize = 16;
pub(crate) const ESCAPED_IN_URLS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// Values by their first bytes, longest first, so that one walk over a text finds them all.
#[derive(Default)]
pub struct Mask(HashMap<[u8; SHORTEST], Vec<String>>);

impl Mask {
    /// Knows each value of these Secrets that is not public.
    pub fn of<'a>(secrets: impl IntoIterator<Item = &'a Value>) -> Self {
        let mut mask = Self::default();
        secrets.into_iter().for_each(|secret| mask.learn(secret, &[]));
        mask
    }

    /// A value that is part of the Secret's own name, or of one of these `names`, is no secret.
    pub fn learn(&mut self, secret: &Value, names: &[&str]) {
        let values = |field: &str| secret[field].as_object().into_iter().flat_map(|data| data.values());
        let stated = values("stringData").filter_map(|value| Some(value.as_str()?.into()));
        let own_names = ["/metadata/name", "/metadata/namespace"].map(|at| text_at(secret, at));
        let mut touched = Vec::new();
        for bytes in values("data").filter_map(secret::decode).chain(stated) {
            let plain = str::from_utf8(&bytes).unwrap_or_default().trim();
            let is_name = !plain.is_empty() && names.iter().chain(&own_names).any(|name| name.contains(plain));
            if is_name || secret::is_public(&bytes) || secret::is_hidden(plain) {
                continue;
            }
            let (in_url, quoted) = (utf8_percent_encode(plain, ESCAPED_IN_URLS).to_string(), format!("{plain:?}"));
            let encoded = secret::encode(&bytes);
            let spellings = [encoded.as_str().unwrap_or_default(), plain, &in_url, &quoted[1..quoted.len() - 1]];
            let lines = plain.lines().map(str::trim).filter(|line| line.len() >= SHORTEST_LINE);
            for spelling in spellings.into_iter().chain(lines) {
                if let Some(start) = spelling.as_bytes().first_chunk() {
                    self.0.entry(*start).or_default().push(spelling.to_owned());
                    touched.push(*start);
                }
            }
        }
        touched.sort_unstable();
        touched.dedup();
        for start in touched {
            self.0.entry(start).and_modify(|values| {
                values.sort_by(|a, b| (Reverse(a.len()), a).cmp(&(Reverse(b.len()), b)));
                values.dedup();
            });
        }
    }

    /// Of the value that the text starts with, also if `truncate` has cut it short.
    fn length_at(&self, text: &str) -> Option<usize> {
        self.0.get(text.as_bytes().first_chunk()?)?.iter().find_map(|value| {
            let shared = text.floor_char_boundary(text.bytes().zip(value.bytes()).take_while(|(a, b)| a == b).count());
            (shared == value.len() || (shared >= SHORTEST && text[shared..].starts_with('…'))).then_some(shared)
        })
    }

    pub fn hide_in(&self, text: &str) -> String {
        if self.0.is_empty() {
            return text.to_owned();
        }
        let (mut hidden, mut rest) = (String::with_capacity(text.len()), text);
        while let Some(next) = rest.chars().next() {
            let found = self.length_at(rest);
            let (taken, after) = rest.split_at(found.unwrap_or(next.len_utf8()));
            hidden.push_str(if found.is_some() { MASK } else { taken });
            rest = after;
        }
        hidden
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// Gives a map other keys, where a hook may have made one of a Secret's value. A plain word is taken for a field's name.
pub fn rename_keys(fields: &mut Map<String, Value>, rename: impl Fn(&str) -> String) {
    let renamed = |key: String| if key.bytes().all(|byte| byte.is_ascii_alphabetic()) { key } else { rename(&key) };
    *fields = std::mem::take(fields).into_iter().map(|(key, value)| (renamed(key), value)).collect();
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
        assert_eq!(mask.hide_in(&format!("{key:?}")), r#""***\n""#);
        assert_eq!(mask.hide_in("the second line of a key, or the second li…"), "***, or ***…");
    }

    #[test]
    fn a_value_is_found_in_a_url_and_in_quotes_but_a_name_is_no_secret() {
        let data = json!({ "password": "p@ss\"w/rd", "username": "postgres" });
        let mask = Mask::of([&json!({ "metadata": { "name": "postgres-login" }, "stringData": data })]);
        let text = r#"postgres://postgres:p%40ss%22w%2Frd@db "p@ss\"w/rd""#;
        assert_eq!(mask.hide_in(text), r#"postgres://postgres:***@db "***""#);
    }
}
