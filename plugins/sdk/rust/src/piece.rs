//! Texts that the host puts together, so that they can hold values which the hook never sees.

/// A part of such a text. Strings convert to it with `into()`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Piece {
    /// This text.
    Text(String),
    /// One value of a Secret.
    Value {
        /// The Secret's name.
        secret: String,
        /// The key in its data.
        key: String,
        /// How it is written.
        encoding: Encoding,
    },
}

/// How a value is written into a text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Encoding {
    /// As it is.
    Plain,
    /// Percent-encoded, for any part of a URL or a form.
    Url,
    /// Escaped for the inside of a JSON string.
    JsonString,
    /// In base64.
    Base64,
}

impl Piece {
    /// The value of a key of a Secret, as it is.
    pub fn secret(name: impl Into<String>, key: impl Into<String>) -> Self {
        Self::Value { secret: name.into(), key: key.into(), encoding: Encoding::Plain }
    }

    /// The same value of a Secret, written in this encoding.
    ///
    /// # Panics
    ///
    /// If the piece is a text. The host encodes only what the hook cannot see.
    #[must_use]
    #[track_caller]
    pub fn encoded(self, encoding: Encoding) -> Self {
        match self {
            Self::Value { secret, key, .. } => Self::Value { secret, key, encoding },
            Self::Text(_) => panic!("`encoded` is for `Piece::secret`; encode a text in the hook"),
        }
    }
}

impl From<String> for Piece {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl From<&str> for Piece {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}
