//! Keeps Secrets' values out of a diff, which still shows whether each has changed.

use rehook_core::object::mask::{MASK, Mask, rename_keys};
use serde_json::Value;

use super::objects::Edit;

/// Any annotation may hold a copy of the data, in any encoding.
const SECRET_PARTS: [&str; 3] = ["/data", "/stringData", "/metadata/annotations"];

/// The values of some Secrets.
pub struct Secrets(Mask);

impl Secrets {
    pub fn among<'a>(secrets: impl Iterator<Item = &'a Value>) -> Self {
        Self(Mask::of(secrets))
    }

    pub fn hide_in(&self, text: &str) -> String {
        self.0.hide_in(text)
    }

    pub fn mask(&self, edit: &mut Edit) {
        let (before, after) = (edit.before.clone().unwrap_or_default(), edit.after.clone().unwrap_or_default());
        for (side, other, word) in [(&mut edit.before, &after, "before"), (&mut edit.after, &before, "after")] {
            if let Some(side) = side {
                Side { secrets: self, is_secret: edit.id.is_secret(), word }.mask(side, other, "");
            }
        }
    }
}

struct Side<'a> {
    secrets: &'a Secrets,
    is_secret: bool,
    word: &'a str,
}

impl Side<'_> {
    fn mask(&self, value: &mut Value, other: &Value, path: &str) {
        match value {
            Value::Object(fields) => {
                fields.iter_mut().for_each(|(key, field)| self.mask(field, &other[key], &format!("{path}/{key}")));
                rename_keys(fields, |key| self.secrets.hide_in(key));
            }
            Value::Array(items) => {
                items.iter_mut().enumerate().for_each(|(index, item)| self.mask(item, &other[index], path));
            }
            _ => {
                let is_data = self.is_secret && SECRET_PARTS.iter().any(|part| path.starts_with(part));
                let hidden =
                    if is_data { Some(MASK.into()) } else { value.as_str().map(|it| self.secrets.hide_in(it)) };
                if let Some(hidden) = hidden.filter(|hidden| is_data || value != hidden) {
                    let is_changed = !other.is_null() && value != other;
                    *value = if is_changed { format!("{hidden} ({})", self.word) } else { hidden }.into();
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use rehook_core::object::{ObjectId, secret};
    use serde_json::json;

    use super::*;

    #[test]
    fn values_and_their_copies_show_only_whether_they_changed() {
        let secret = |password: &str| {
            json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"annotations": {"copy": password}},
                "data": {"same": secret::encode("x"), "password": secret::encode(password)}})
        };
        let copy = |password: &str| json!({"kind": "ConfigMap", "data": {"url": format!("db://{password}@host"), password: "x"}});
        let secrets = Secrets::among([secret("hunter2"), secret("hunter3")].iter());
        let masked = |before: Value, after| {
            let mut edit = Edit { id: ObjectId::of(&before), before: Some(before), after: Some(after) };
            secrets.mask(&mut edit);
            edit.after.unwrap()
        };

        let after = masked(secret("hunter2"), secret("hunter3"));
        assert_eq!(after["data"], json!({"same": "***", "password": "*** (after)"}));
        assert_eq!(after["metadata"]["annotations"]["copy"], "*** (after)");
        assert_eq!(
            masked(copy("hunter2"), copy("hunter3"))["data"],
            json!({"url": "db://***@host (after)", "***": "x"})
        );
    }
}
