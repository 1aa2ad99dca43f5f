//! The host's secret key. It signs claims and seeds guests, and never leaves the host.

use std::fmt;

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use compact_str::CompactString;
use hmac::{Hmac, Mac};
use serde::Serialize;
use sha2::Sha256;

const SIGNATURE_BYTES: usize = 16;

pub struct HostKey(Hmac<Sha256>);

impl HostKey {
    /// The fewest bytes that a key may have.
    pub const BYTES: usize = 32;

    pub fn new(bytes: &[u8]) -> Option<Self> {
        Hmac::new_from_slice(bytes).ok().filter(|_| bytes.len() >= Self::BYTES).map(Self)
    }

    /// Tells it from other keys, and gives nothing of it away.
    pub fn fingerprint(&self) -> String {
        hex::encode(&self.derive(&"fingerprint")[..8])
    }

    /// `subject` starts with a word for its purpose, so that no result serves two.
    pub fn derive(&self, subject: &impl Serialize) -> [u8; 32] {
        self.mac(subject).finalize().into_bytes().into()
    }

    pub(crate) fn sign(&self, subject: &impl Serialize) -> CompactString {
        BASE64_URL_SAFE_NO_PAD.encode(&self.derive(subject)[..SIGNATURE_BYTES]).into()
    }

    pub(crate) fn has_signed(&self, subject: &impl Serialize, signature: &str) -> bool {
        let signature = BASE64_URL_SAFE_NO_PAD.decode(signature).unwrap_or_default();
        signature.len() == SIGNATURE_BYTES && self.mac(subject).verify_truncated_left(&signature).is_ok()
    }

    fn mac(&self, subject: &impl Serialize) -> Hmac<Sha256> {
        self.0.clone().chain_update(serde_json::to_vec(subject).expect("text, numbers and lists make JSON"))
    }
}

impl fmt::Debug for HostKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "HostKey({})", self.fingerprint())
    }
}
