//! How a script spells HTTP requests, and texts with Secrets' values in them.

use std::{collections::BTreeMap, time::Duration};

use rehook_sdk::{self as sdk, HttpRequest, prelude::*};

use crate::{read::Answers, terms::Encoding};

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Request {
    url: String,
    #[serde(default)]
    headers: BTreeMap<String, String>,
    secret: Option<String>,
    #[serde(default)]
    login: Login,
    /// In seconds.
    refresh_every: Option<u64>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Login {
    #[default]
    Bearer,
    Basic,
    Header(String),
    ClientCertificate,
    ClientCredentials,
    Anonymous,
}

/// A text `$NAME` stands for the answer of that name.
#[derive(Clone, Default, Deserialize)]
pub struct Pieces(Vec<Piece>);

#[derive(Clone, Deserialize)]
#[serde(untagged, deny_unknown_fields)]
enum Piece {
    Text(String),
    Value { secret: String, key: String, encoding: Option<Encoding> },
}

impl Request {
    pub fn open<'a>(self, seen: &Observed<'a>) -> HttpRequest<'a> {
        let mut request = seen.http(self.url);
        for (name, value) in self.headers {
            request = request.header(name, value);
        }
        if let Some(secret) = self.secret {
            request = request.log_in_with(secret, self.login.into());
        }
        if let Some(seconds) = self.refresh_every {
            request = request.refresh_every(Duration::from_secs(seconds));
        }
        request
    }
}

impl From<Login> for sdk::Login {
    fn from(login: Login) -> Self {
        match login {
            Login::Bearer => Self::Bearer,
            Login::Basic => Self::Basic,
            Login::Header(name) => Self::Header(name),
            Login::ClientCertificate => Self::ClientCertificate,
            Login::ClientCredentials => Self::ClientCredentials,
            Login::Anonymous => Self::Anonymous,
        }
    }
}

impl Pieces {
    pub fn filled_in(self, answers: &Answers) -> impl Iterator<Item = sdk::Piece> {
        self.0.into_iter().map(|piece| match piece {
            Piece::Text(text) => answers.fill_in_text(text).into(),
            Piece::Value { secret, key, encoding } => {
                sdk::Piece::secret(secret, key).encoded(encoding.map_or(sdk::Encoding::Plain, Into::into))
            }
        })
    }
}
