//! The public keys that modules must be signed with.

use std::{fs, path::PathBuf};

use anyhow::{Context, ensure};
use aws_lc_rs::signature::{self, ParsedPublicKey, VerificationAlgorithm};

/// Cosign's two formats pair the larger curves with different hashes.
const ALGORITHMS: [&dyn VerificationAlgorithm; 6] = [
    &signature::ECDSA_P256_SHA256_ASN1,
    &signature::ECDSA_P384_SHA256_ASN1,
    &signature::ECDSA_P384_SHA384_ASN1,
    &signature::ECDSA_P521_SHA256_ASN1,
    &signature::ECDSA_P521_SHA512_ASN1,
    &signature::RSA_PKCS1_2048_8192_SHA256,
];

pub struct Keys(Vec<ParsedPublicKey>);

impl Keys {
    pub fn load(files: &[PathBuf]) -> anyhow::Result<Self> {
        let mut keys = Vec::new();
        for file in files {
            let flag = format!("--cosign-key {}", file.display());
            let blocks =
                pem::parse_many(fs::read(file).with_context(|| format!("cannot read {flag}"))?).unwrap_or_default();
            ensure!(
                !blocks.is_empty() && blocks.iter().all(|block| block.tag() == "PUBLIC KEY"),
                "{flag} is not a PEM public key; pass the cosign.pub that `cosign generate-key-pair` wrote"
            );
            for block in blocks {
                let before = keys.len();
                keys.extend(
                    ALGORITHMS.iter().filter_map(|&algorithm| ParsedPublicKey::new(algorithm, block.contents()).ok()),
                );
                ensure!(keys.len() > before, "{flag} is of a kind that is not supported; use an ECDSA or RSA key");
            }
        }
        Ok(Self(keys))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn verify(&self, message: &[u8], signature: &[u8]) -> bool {
        self.0.iter().any(|key| key.verify_sig(message, signature).is_ok())
    }
}
