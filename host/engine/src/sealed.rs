//! What the host keeps on a parent for itself. Whoever may read or edit the parent can neither see nor forge it.

use std::io::{Read, Write};

use aws_lc_rs::aead::{AES_256_GCM, Aad, NONCE_LEN, Nonce, RandomizedNonceKey};
use flate2::{Compression, read::DeflateDecoder, write::DeflateEncoder};
use rehook_core::{json, key::HostKey, object::secret};
use serde_json::Value;

fn cipher(key: &HostKey, parent_uid: &str) -> Option<RandomizedNonceKey> {
    RandomizedNonceKey::new(&AES_256_GCM, &key.derive(&("sealed", parent_uid))).ok()
}

pub fn seal(key: &HostKey, parent_uid: &str, value: &Value) -> Option<String> {
    let mut packer = DeflateEncoder::new(Vec::new(), Compression::default());
    packer.write_all(json::text(value).as_bytes()).ok()?;
    let mut bytes = packer.finish().ok()?;
    let nonce = cipher(key, parent_uid)?.seal_in_place_append_tag(Aad::empty(), &mut bytes).ok()?;
    secret::encode([&nonce.as_ref()[..], &bytes].concat()).as_str().map(str::to_owned)
}

pub fn open(key: &HostKey, parent_uid: &str, text: &str) -> Option<Value> {
    let mut bytes = secret::decode(&text.into())?;
    let (nonce, sealed) = bytes.split_first_chunk_mut::<NONCE_LEN>()?;
    let packed = cipher(key, parent_uid)?.open_in_place(Nonce::from(&*nonce), Aad::empty(), sealed).ok()?;
    let mut text = String::new();
    DeflateDecoder::new(&*packed).read_to_string(&mut text).ok()?;
    json::parse(&text).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_opens_only_with_the_same_key_and_on_the_same_parent() {
        let ([key, other], value) = ([1, 2].map(|byte| HostKey::new(&[byte; 32]).unwrap()), Value::from("manifest"));
        let text = seal(&key, "uid", &value).unwrap();
        let opened = [open(&key, "uid", &text), open(&key, "another", &text), open(&other, "uid", &text)];
        assert_eq!(opened, [Some(value), None, None]);
    }
}
