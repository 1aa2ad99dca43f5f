//! Content addresses.

use std::{fmt, str::FromStr};

use sha2::{Digest as _, Sha256};

use crate::{Problem, reason};

/// A SHA-256 digest, written `sha256:<64 hex digits>`. Being validated, it is safe in paths and names.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Digest(String);

impl Digest {
    pub fn of(bytes: &[u8]) -> Self {
        Self(hex::encode(Sha256::digest(bytes)))
    }

    pub fn hex(&self) -> &str {
        &self.0
    }

    /// Checks that `bytes`, which came from `source`, are the ones that this digest names.
    pub fn verify(&self, bytes: &[u8], source: impl fmt::Display) -> Result<(), Problem> {
        let actual = Self::of(bytes);
        if actual == *self {
            return Ok(());
        }
        let message = format!("{source} has the digest {actual}, not {self}; correct the digest or the source");
        Err(Problem::new(reason::DIGEST_MISMATCH, message))
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "sha256:{}", self.0)
    }
}

impl FromStr for Digest {
    type Err = Problem;

    fn from_str(text: &str) -> Result<Self, Problem> {
        match text.strip_prefix("sha256:") {
            Some(hex) if hex.len() == 64 && hex.bytes().all(|b| matches!(b, b'0'..=b'9' | b'a'..=b'f')) => {
                Ok(Self(hex.to_owned()))
            }
            _ => Err(Problem::new(
                reason::INVALID_REQUEST,
                format!("{text:?} is not a digest; write sha256: and 64 lowercase hex digits"),
            )),
        }
    }
}

/// 64 bits of SHA-256 as hex: enough to notice a change or to tell names apart.
pub fn fingerprint(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(&Sha256::digest(bytes)[..8])
}
