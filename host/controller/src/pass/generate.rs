//! Fills a Secret's generated values. The Secret is their only store: what it holds is kept while it still serves.

use std::{collections::HashMap, time::Duration};

use aws_lc_rs::rand;
use jiff::Timestamp;
use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair,
    KeyUsagePurpose, PublicKeyData,
};
use rehook_core::{
    Problem,
    desired::{Certificate, CertificateUsage, Generator, KeyAlgorithm},
    names, reason, secret,
};
use serde_json::{Map, Value};
use x509_parser::{extensions::GeneralName, pem::parse_x509_pem};

/// Certificates start a little in the past, for clocks that are behind.
const BACKDATE_SECONDS: i64 = 300;

#[derive(Default)]
pub struct Filled {
    /// Whether anything was generated.
    pub is_new: bool,
    pub renew_at: Option<Timestamp>,
}

pub struct Job {
    generators: Vec<Generator>,
    live: Value,
    issuers: HashMap<String, Value>,
    rotate: bool,
    now: i64,
}

fn text_in(secret: &Value, key: &str) -> Option<String> {
    secret::decode(&secret["data"][key]).and_then(|bytes| String::from_utf8(bytes).ok()).filter(|text| !text.is_empty())
}

impl Job {
    pub fn new(
        generators: &[Generator],
        live: Option<Value>,
        issuer: impl Fn(&str) -> Option<Value>,
        token_changed: bool,
        now: Timestamp,
    ) -> Self {
        let live = live.unwrap_or_default();
        let annotations = &live["metadata"]["annotations"];
        let asked = &annotations[names::ROTATE_ANNOTATION];
        let rotate = token_changed || (asked.is_string() && *asked != annotations[names::ROTATED_ANNOTATION]);
        let issuers = generators.iter().filter_map(|generator| match generator {
            Generator::Certificate(Certificate { issuer: Some(name), .. }) => Some((name.clone(), issuer(name)?)),
            _ => None,
        });
        Self { generators: generators.to_vec(), issuers: issuers.collect(), live, rotate, now: now.as_second() }
    }

    pub async fn run(self, manifest: &mut Value) -> Result<Filled, Problem> {
        let asked = self.live["metadata"]["annotations"][names::ROTATE_ANNOTATION].clone();
        if asked.is_string() {
            manifest["metadata"]["annotations"][names::ROTATED_ANNOTATION] = asked;
        }
        // Making an RSA key takes long enough to hold up other tasks.
        let values = tokio::task::spawn_blocking(move || self.values()).await.map_err(anyhow::Error::from).flatten();
        let (values, filled) = values
            .map_err(|error| Problem::new(reason::INVALID_RESULT, format!("generating its values: {error:#}")))?;
        for (key, value) in values {
            manifest["data"][key] = value;
        }
        Ok(filled)
    }

    fn values(&self) -> anyhow::Result<(Map<String, Value>, Filled)> {
        let (mut values, mut filled) = (Map::new(), Filled::default());
        for generator in &self.generators {
            let keys: Vec<&str> = match generator {
                Generator::Password { key, .. } => vec![key],
                Generator::KeyPair { private_key, public_key, .. } => vec![private_key, public_key],
                Generator::Certificate(_) => vec!["tls.crt", "tls.key", "ca.crt"],
            };
            let is_held = |key: &&str| self.live["data"][*key].as_str().is_some_and(|value| !value.is_empty());
            // A certificate that an operator supplied may come without `ca.crt`, which matters only under an issuer.
            let mut serves = !self.rotate && keys.iter().take(2).all(is_held);
            if let Generator::Certificate(request) = generator {
                let due = self.due(request).filter(|due| serves && *due > self.now);
                serves = due.is_some();
                let lifetime = request.valid_seconds as i64;
                filled.renew_at = Timestamp::from_second(due.unwrap_or(self.now + lifetime - lifetime / 3)).ok();
            }
            if serves {
                values.extend(
                    keys.iter().copied().filter(is_held).map(|key| (key.to_owned(), self.live["data"][key].clone())),
                );
                continue;
            }
            let fresh = match generator {
                Generator::Password { length, .. } => vec![password(*length as usize)?],
                Generator::KeyPair { private_key, algorithm, .. } => {
                    match text_in(&self.live, private_key).filter(|_| !self.rotate) {
                        Some(held) => {
                            let public = KeyPair::from_pem(&held)
                                .map_err(|_| anyhow::anyhow!("data[{private_key:?}] is no PEM key; mend or remove it"))?
                                .public_key_pem();
                            vec![held, public]
                        }
                        None => new_key(*algorithm).map(|key| vec![private_pem(&key), key.public_key_pem()])?,
                    }
                }
                Generator::Certificate(request) => self.issue(request)?,
            };
            values.extend(keys.iter().map(|key| key.to_string()).zip(fresh.into_iter().map(secret::encode)));
            filled.is_new = true;
        }
        Ok((values, filled))
    }

    /// When the certificate that is held falls due, or nothing if it does not fit the request.
    fn due(&self, request: &Certificate) -> Option<i64> {
        let key = KeyPair::from_pem(&text_in(&self.live, "tls.key")?).ok()?;
        let (_, pem) = parse_x509_pem(text_in(&self.live, "tls.crt")?.as_bytes()).ok()?;
        let held = pem.parse_x509().ok()?;

        let names = held.subject_alternative_name().ok()?.map(|extension| &extension.value.general_names);
        let mut held_names: Vec<&str> = (names.into_iter().flatten())
            .filter_map(|name| if let GeneralName::DNSName(name) = name { Some(*name) } else { None })
            .collect();
        let mut wanted_names: Vec<&str> = request.dns_names.iter().map(String::as_str).collect();
        held_names.sort_unstable();
        wanted_names.sort_unstable();
        let is_authority = request.usage == CertificateUsage::Authority;
        if held.public_key().raw != key.subject_public_key_info()
            || held.is_ca() != is_authority
            || (!is_authority && held_names != wanted_names)
        {
            return None;
        }
        if let Some(issuer) = &request.issuer {
            let authority = text_in(self.issuers.get(issuer)?, "tls.crt")?;
            let (_, pem) = parse_x509_pem(authority.as_bytes()).ok()?;
            held.verify_signature(Some(pem.parse_x509().ok()?.public_key())).ok()?;
            text_in(&self.live, "ca.crt").filter(|held| *held == authority)?;
        }
        let (start, end) = (held.validity().not_before.timestamp(), held.validity().not_after.timestamp());
        Some(end - (end - start).min(request.valid_seconds as i64) / 3)
    }

    /// `tls.crt`, `tls.key` and `ca.crt`.
    fn issue(&self, request: &Certificate) -> anyhow::Result<Vec<String>> {
        let mut params = CertificateParams::new(request.dns_names.clone())?;
        params.distinguished_name = DistinguishedName::new();
        params.distinguished_name.push(DnType::CommonName, &*request.common_name);
        let at = |second: i64| rcgen::date_time_ymd(1970, 1, 1) + Duration::from_secs(second.max(0) as u64);
        (params.not_before, params.not_after) =
            (at(self.now - BACKDATE_SECONDS), at(self.now + request.valid_seconds as i64));
        params.serial_number = Some(random::<16>()?.map(|byte| byte & 0x7f | 1).to_vec().into());
        params.use_authority_key_identifier_extension = request.issuer.is_some();
        params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        params.is_ca = IsCa::ExplicitNoCa;
        match request.usage {
            CertificateUsage::Authority => {
                params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
                params.key_usages.extend([KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign]);
            }
            CertificateUsage::Server => params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth],
            CertificateUsage::Client => params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ClientAuth],
        }

        // An authority keeps its key when it is renewed, so that what it signed stays valid.
        let keeps_key = request.usage == CertificateUsage::Authority && !self.rotate;
        let held = text_in(&self.live, "tls.key").filter(|_| keeps_key);
        let (key_pem, key) = match held.and_then(|pem| KeyPair::from_pem(&pem).ok().map(|key| (pem, key))) {
            Some(kept) => kept,
            None => new_key(request.algorithm).map(|key| (private_pem(&key), key))?,
        };
        let Some(name) = &request.issuer else {
            let certificate = params.self_signed(&key)?.pem();
            return Ok(vec![certificate.clone(), key_pem, certificate]);
        };
        let issuer =
            self.issuers.get(name).and_then(|issuer| text_in(issuer, "tls.crt").zip(text_in(issuer, "tls.key")));
        let (authority, authority_key) =
            issuer.ok_or_else(|| anyhow::anyhow!("its issuer, Secret {name}, has no tls.crt and tls.key"))?;
        let signer = Issuer::from_ca_cert_pem(&authority, KeyPair::from_pem(&authority_key)?)?;
        Ok(vec![params.signed_by(&key, &signer)?.pem(), key_pem, authority])
    }
}

fn random<const N: usize>() -> anyhow::Result<[u8; N]> {
    let mut bytes = [0; N];
    rand::fill(&mut bytes).map_err(|_| anyhow::anyhow!("the system gave no random bytes"))?;
    Ok(bytes)
}

fn password(length: usize) -> anyhow::Result<String> {
    let mut text = String::new();
    while text.len() < length {
        text.extend(random::<256>()?.iter().filter(|byte| byte.is_ascii_alphanumeric()).map(|&byte| char::from(byte)));
    }
    text.truncate(length);
    Ok(text)
}

fn new_key(algorithm: KeyAlgorithm) -> anyhow::Result<KeyPair> {
    Ok(match algorithm {
        KeyAlgorithm::EcdsaP256 => KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256),
        KeyAlgorithm::Ed25519 => KeyPair::generate_for(&rcgen::PKCS_ED25519),
        KeyAlgorithm::Rsa2048 => KeyPair::generate_rsa_for(&rcgen::PKCS_RSA_SHA256, rcgen::RsaKeySize::_2048),
    }?)
}

/// For a new key only. RSA keys are written as PKCS#1, which older software expects. That is the third field of their PKCS#8 form.
fn private_pem(key: &KeyPair) -> String {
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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn certificate(usage: CertificateUsage, issuer: Option<&str>, algorithm: KeyAlgorithm) -> Generator {
        let (common_name, dns_names) = (format!("{usage:?}"), vec!["a.example".into()]);
        Generator::Certificate(Certificate {
            usage,
            common_name,
            dns_names,
            issuer: issuer.map(Into::into),
            valid_seconds: 300,
            algorithm,
        })
    }

    fn fill(generator: &Generator, live: &Value, issuer: &Value, second: i64) -> Value {
        let now = Timestamp::from_second(1_800_000_000 + second).unwrap();
        let job = Job::new(std::slice::from_ref(generator), Some(live.clone()), |_| Some(issuer.clone()), false, now);
        json!({ "data": job.values().unwrap().0 })
    }

    #[test]
    fn certificates_are_kept_until_a_third_of_their_life_is_left() {
        for algorithm in [KeyAlgorithm::EcdsaP256, KeyAlgorithm::Ed25519, KeyAlgorithm::Rsa2048] {
            let (root, server) = (
                certificate(CertificateUsage::Authority, None, algorithm),
                certificate(CertificateUsage::Server, Some("ca"), algorithm),
            );
            let none = Value::Null;
            let ca = fill(&root, &none, &none, 0);
            let leaf = fill(&server, &none, &ca, 0);
            assert_eq!(leaf["data"]["ca.crt"], ca["data"]["tls.crt"]);
            assert_eq!(
                text_in(&leaf, "tls.key").unwrap().contains("BEGIN RSA PRIVATE KEY"),
                algorithm == KeyAlgorithm::Rsa2048
            );
            assert_eq!((fill(&root, &ca, &none, 199), fill(&server, &leaf, &ca, 199)), (ca.clone(), leaf.clone()));
            assert_ne!(fill(&server, &leaf, &ca, 200)["data"]["tls.crt"], leaf["data"]["tls.crt"]);

            let renewed = fill(&root, &ca, &none, 200);
            assert_eq!(renewed["data"]["tls.key"], ca["data"]["tls.key"]);
            assert_eq!(fill(&server, &leaf, &renewed, 1)["data"]["ca.crt"], renewed["data"]["tls.crt"]);
        }
    }

    #[test]
    fn a_key_that_is_there_is_kept_though_its_companion_is_missing() {
        let (private_key, public_key, algorithm) = ("key".into(), "public".into(), KeyAlgorithm::EcdsaP256);
        let server = certificate(CertificateUsage::Server, None, algorithm);
        for (generator, missing, kept) in [
            (Generator::KeyPair { private_key, public_key, algorithm }, "public", "key"),
            (server, "ca.crt", "tls.key"),
        ] {
            let mut supplied = fill(&generator, &Value::Null, &Value::Null, 0);
            supplied["data"].as_object_mut().unwrap().remove(missing);
            assert_eq!(fill(&generator, &supplied, &Value::Null, 0)["data"][kept], supplied["data"][kept]);
        }
    }

    #[test]
    fn a_password_is_made_once_and_again_on_request() {
        let generator = Generator::Password { key: "p".into(), length: 300 };
        let mut first = fill(&generator, &Value::Null, &Value::Null, 0);
        assert_eq!(text_in(&first, "p").unwrap().len(), 300);
        assert_eq!(fill(&generator, &first, &Value::Null, 0), first);
        first["metadata"]["annotations"][names::ROTATE_ANNOTATION] = json!("now");
        assert_ne!(fill(&generator, &first, &Value::Null, 0)["data"], first["data"]);
    }
}
