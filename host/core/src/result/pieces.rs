//! Texts that the host puts together from a hook's words and from Secrets' values, which the hook need not see.

use base64::{Engine, prelude::BASE64_STANDARD};
use percent_encoding::percent_encode;
use serde::Serialize;
use serde_json::Value;

use crate::object::{labels::is_dns_name, mask::ESCAPED_IN_URLS, secret, text_at};

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(untagged)]
pub enum Piece {
    Text(String),
    Value(SecretValue),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct SecretValue {
    pub secret: String,
    pub key: String,
    pub encoding: Encoding,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Encoding {
    Plain,
    Url,
    JsonString,
    Base64,
}

pub fn values_in(pieces: &[Piece]) -> impl Iterator<Item = &SecretValue> {
    pieces.iter().filter_map(|piece| if let Piece::Value(value) = piece { Some(value) } else { None })
}

impl SecretValue {
    pub fn check(&self) -> Result<(), String> {
        if is_dns_name(&self.secret) { Ok(()) } else { Err(format!("{:?} is no Secret's name", self.secret)) }
    }

    fn spell(&self, secret: &Value) -> Result<Vec<u8>, String> {
        let Self { secret: name, key, encoding } = self;
        let bytes = secret::decode(&secret["data"][key]).ok_or_else(|| format!("the Secret {name} has no {key:?}"))?;
        Ok(match encoding {
            Encoding::Plain => bytes,
            Encoding::Url => percent_encode(&bytes, ESCAPED_IN_URLS).to_string().into(),
            Encoding::Base64 => BASE64_STANDARD.encode(bytes).into(),
            Encoding::JsonString => {
                let text = String::from_utf8(bytes).map_err(|_| format!("{key:?} of {name} is no text; use base64"))?;
                let quoted = Value::from(text).to_string();
                quoted[1..quoted.len() - 1].into()
            }
        })
    }
}

/// No Secret can hold more, and a few pieces could otherwise make gigabytes.
const MOST_BYTES: usize = 1 << 20;

pub fn assemble(pieces: &[Piece], secrets: &[&Value]) -> Result<Vec<u8>, String> {
    let mut whole = Vec::new();
    for piece in pieces {
        match piece {
            Piece::Text(text) => whole.extend(text.as_bytes()),
            Piece::Value(value) => {
                let secret = secrets.iter().find(|it| text_at(it, "/metadata/name") == value.secret);
                whole.extend(value.spell(secret.ok_or_else(|| format!("there is no Secret {}", value.secret))?)?);
            }
        }
        if whole.len() > MOST_BYTES {
            return Err("its pieces come to over 1 MiB".into());
        }
    }
    Ok(whole)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_value_is_spelt_for_its_place_and_text_stays_text() {
        let secret = json!({ "metadata": { "name": "s" }, "data": { "k": secret::encode("a\"@/ é") } });
        let value = |key: &str, encoding| Piece::Value(SecretValue { secret: "s".into(), key: key.into(), encoding });
        for (encoding, spelt) in [
            (Encoding::Plain, "a\"@/ é"),
            (Encoding::Url, "a%22%40%2F%20%C3%A9"),
            (Encoding::JsonString, "a\\\"@/ é"),
            (Encoding::Base64, "YSJALyDDqQ=="),
        ] {
            let whole = assemble(&[Piece::Text("$(k)=".into()), value("k", encoding)], &[&secret]);
            assert_eq!(whole, Ok(format!("$(k)={spelt}").into()));
        }
        assert!(assemble(&[value("other", Encoding::Plain)], &[&secret]).unwrap_err().contains("has no"));
        assert!(assemble(&vec![value("k", Encoding::Plain); 200_000], &[&secret]).unwrap_err().contains("1 MiB"));
    }
}
