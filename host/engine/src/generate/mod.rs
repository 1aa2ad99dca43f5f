//! Fills a Secret's generated values. The Secret is their only store: what it holds is kept while it still serves.

mod certificate;
mod compose;
mod keys;

use std::collections::HashMap;

pub(crate) use certificate::holds_authority;
pub(crate) use compose::Composition;
use jiff::Timestamp;
pub use keys::random;
use keys::{new_key, password, private_pem};
use rcgen::KeyPair;
use rehook_core::{
    Problem, names,
    object::secret,
    reason,
    result::desired::{Certificate, Generator},
};
use serde_json::{Map, Value};

/// The generated values of one Secret.
pub struct Generation {
    /// Those whose values are missing, or no longer serve.
    due: Vec<Generator>,
    /// When a certificate next has to be issued.
    pub renew_at: Option<Timestamp>,
    live: Value,
    issuers: HashMap<String, Value>,
    rotate: bool,
    now: i64,
}

fn text_in(secret: &Value, key: &str) -> Option<String> {
    secret::decode(&secret["data"][key]).and_then(|bytes| String::from_utf8(bytes).ok()).filter(|text| !text.is_empty())
}

impl Generation {
    /// Copies the values that still serve into `manifest`, and notes which are due. Nothing is made yet.
    pub fn plan(
        generators: &[Generator],
        live: Option<Value>,
        issuer: impl Fn(&str) -> Option<Value>,
        token_changed: bool,
        now: Timestamp,
        manifest: &mut Value,
    ) -> Self {
        let live = live.unwrap_or_default();
        let annotations = &live["metadata"]["annotations"];
        let asked = &annotations[names::ROTATE_ANNOTATION];
        if asked.is_string() {
            manifest["metadata"]["annotations"][names::ROTATED_ANNOTATION] = asked.clone();
        }
        let rotate = token_changed || (asked.is_string() && *asked != annotations[names::ROTATED_ANNOTATION]);
        let issuers = generators.iter().filter_map(|generator| match generator {
            Generator::Certificate(Certificate { issuer: Some(name), .. }) => Some((name.clone(), issuer(name)?)),
            _ => None,
        });
        let mut plan =
            Self { due: Vec::new(), renew_at: None, issuers: issuers.collect(), live, rotate, now: now.as_second() };
        generators.iter().for_each(|generator| plan.keep_or_note(generator, manifest));
        plan
    }

    fn keep_or_note(&mut self, generator: &Generator, manifest: &mut Value) {
        let is_held = |key: &&str| self.live["data"][*key].as_str().is_some_and(|value| !value.is_empty());
        // A certificate that an operator supplied may come without `ca.crt`, which matters only under an issuer.
        let mut serves = !self.rotate && generator.keys().iter().take(2).all(is_held);
        if let Generator::Certificate(request) = generator {
            let due = self.renewal_time(request).filter(|due| serves && *due > self.now);
            serves = due.is_some();
            let lifetime = request.valid_seconds as i64;
            self.renew_at = Timestamp::from_second(due.unwrap_or(self.now + lifetime - lifetime / 3)).ok();
        }
        if !serves {
            return self.due.push(generator.clone());
        }
        for key in generator.keys().into_iter().filter(is_held) {
            manifest["data"][key] = self.live["data"][key].clone();
        }
    }

    /// The keys that get new values because the old ones are not there.
    pub fn missing_keys(&self) -> Vec<String> {
        let keys = self.due.iter().filter(|_| !self.rotate).flat_map(Generator::keys);
        keys.filter(|key| self.live["data"][*key].as_str().is_none_or(str::is_empty)).map(str::to_owned).collect()
    }

    pub fn is_due(&self) -> bool {
        !self.due.is_empty()
    }

    /// Makes the values that are due, and puts them into `manifest`.
    pub async fn run(self, manifest: &mut Value) -> Result<(), Problem> {
        // Making an RSA key takes long enough to hold up other tasks.
        let values = tokio::task::spawn_blocking(move || self.make()).await.map_err(anyhow::Error::from).flatten();
        let failed = |error| Problem::new(reason::INVALID_RESULT, format!("generating its values: {error:#}"));
        for (key, value) in values.map_err(failed)? {
            manifest["data"][key] = value;
        }
        Ok(())
    }

    fn make(&self) -> anyhow::Result<Map<String, Value>> {
        let mut values = Map::new();
        for generator in &self.due {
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
            values.extend(generator.keys().into_iter().map(str::to_owned).zip(fresh.into_iter().map(secret::encode)));
        }
        Ok(values)
    }
}

#[cfg(test)]
mod tests {
    use rehook_core::result::desired::{CertificateUsage, KeyAlgorithm};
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
        let (generators, mut secret) = (std::slice::from_ref(generator), json!({ "data": {} }));
        let plan = Generation::plan(generators, Some(live.clone()), |_| Some(issuer.clone()), false, now, &mut secret);
        secret["data"].as_object_mut().unwrap().extend(plan.make().unwrap());
        secret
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
    fn a_certificate_with_addresses_among_its_names_is_kept() {
        let Generator::Certificate(mut request) = certificate(CertificateUsage::Server, None, KeyAlgorithm::EcdsaP256)
        else {
            unreachable!()
        };
        request.dns_names.extend(["10.0.0.1".into(), "fd00:0::1".into()]);
        let server = Generator::Certificate(request);
        let first = fill(&server, &Value::Null, &Value::Null, 0);
        assert_eq!(fill(&server, &first, &Value::Null, 1), first);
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
