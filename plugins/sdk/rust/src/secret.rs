//! Secret values that the host generates, so that a hook needs neither randomness nor the right to see them.

use std::time::Duration;

/// A request to fill keys of a Secret.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Generated {
    /// Random letters and digits.
    Password {
        /// The key to fill.
        key: String,
        /// How many characters.
        length: u32,
    },
    /// A PEM key pair.
    KeyPair {
        /// The key to fill with the private half.
        private_key: String,
        /// The key to fill with the public half.
        public_key: String,
        /// Its type.
        algorithm: KeyAlgorithm,
    },
    /// `tls.crt`, `tls.key` and `ca.crt`.
    Certificate(Certificate),
}

/// The type of a generated private key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum KeyAlgorithm {
    /// ECDSA on P-256, as PKCS#8.
    EcdsaP256,
    /// Ed25519, as PKCS#8.
    Ed25519,
    /// RSA with 2048 bits, as PKCS#1.
    Rsa2048,
}

/// What a certificate is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CertificateUsage {
    /// Signing other certificates.
    Authority,
    /// A TLS server.
    Server,
    /// A TLS client.
    Client,
}

/// A certificate for the host to issue.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Certificate {
    /// What it is for.
    pub usage: CertificateUsage,
    /// The subject's common name.
    pub common_name: String,
    /// The subject's alternative names.
    pub dns_names: Vec<String>,
    /// The Secret that holds the signing authority: an earlier child in the same namespace. If absent, it signs itself.
    pub issuer: Option<String>,
    /// Its lifetime. It is renewed when a third of that is left.
    pub valid_for: Duration,
    /// The type of its key.
    pub algorithm: KeyAlgorithm,
}

impl Certificate {
    /// Self-signed, with a P-256 key, and valid for a year. Assign to its fields to change that.
    pub fn new(usage: CertificateUsage, common_name: impl Into<String>) -> Self {
        Self {
            usage,
            common_name: common_name.into(),
            dns_names: Vec::new(),
            issuer: None,
            valid_for: Duration::from_hours(365 * 24),
            algorithm: KeyAlgorithm::EcdsaP256,
        }
    }
}
