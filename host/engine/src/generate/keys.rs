//! Random bytes, passwords and private keys.

use aws_lc_rs::rand;
use rcgen::KeyPair;
use rehook_core::result::desired::KeyAlgorithm;

pub fn random<const N: usize>() -> anyhow::Result<[u8; N]> {
    let mut bytes = [0; N];
    rand::fill(&mut bytes).map_err(|_| anyhow::anyhow!("the system gave no random bytes"))?;
    Ok(bytes)
}

pub fn password(length: usize) -> anyhow::Result<String> {
    let mut text = String::new();
    while text.len() < length {
        text.extend(random::<256>()?.iter().filter(|byte| byte.is_ascii_alphanumeric()).map(|&byte| char::from(byte)));
    }
    text.truncate(length);
    Ok(text)
}

pub fn new_key(algorithm: KeyAlgorithm) -> anyhow::Result<KeyPair> {
    Ok(match algorithm {
        KeyAlgorithm::EcdsaP256 => KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256),
        KeyAlgorithm::Ed25519 => KeyPair::generate_for(&rcgen::PKCS_ED25519),
        KeyAlgorithm::Rsa2048 => KeyPair::generate_rsa_for(&rcgen::PKCS_RSA_SHA256, rcgen::RsaKeySize::_2048),
    }?)
}

/// For a new key only. RSA keys are written as PKCS#1, which older software expects.
/// That is the third field of their PKCS#8 form.
pub fn private_pem(key: &KeyPair) -> String {
    if key.algorithm() != &rcgen::PKCS_RSA_SHA256 {
        return key.serialize_pem();
    }
    let der = key.serialized_der();
    let inner = x509_parser::der_parser::parse_der(der)
        .ok()
        .and_then(|(_, outer)| outer.as_sequence().ok()?.get(2)?.as_slice().ok());
    let pem = pem::Pem::new("RSA PRIVATE KEY", inner.unwrap_or(der));
    pem::encode_config(&pem, pem::EncodeConfig::new().set_line_ending(pem::LineEnding::LF))
}
