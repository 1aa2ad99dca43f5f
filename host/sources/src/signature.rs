//! Cosign signatures by key, in both of the forms that cosign stores in a registry.

use base64::{Engine, engine::general_purpose::STANDARD};
use oci_spec::image::{Descriptor, ImageIndex};
use rehook_core::{Digest, Problem, reason};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    images::{Images, digest_of, parse_manifest},
    keys::Keys,
    reference::Version,
    registry::Registry,
};

const SIGNATURE_ANNOTATION: &str = "dev.cosignproject.cosign/signature";
const BUNDLE_TYPE_PREFIX: &str = "application/vnd.dev.sigstore.bundle";
const STATEMENT_TYPE: &str = "application/vnd.in-toto+json";
/// Tells a signature from an attestation, which the same key may have made about a module that it does not vouch for.
const SIGN_PREDICATE: &str = "https://sigstore.dev/cosign/sign/v1";
const MAX_SIGNATURE_BYTES: u64 = 256 << 10;
const MAX_CANDIDATES: usize = 64;

/// A claim and its signature, both in base64.
#[derive(Serialize, Deserialize)]
struct Signed {
    form: Form,
    payload: String,
    signature: String,
}

#[derive(Serialize, Deserialize)]
enum Form {
    /// Under the tag `sha256-….sig`, or in a manifest that refers to the signed one.
    SimpleSigning,
    /// A DSSE envelope in a Sigstore bundle that refers to the manifest.
    Bundle,
}

/// Requires a signature by one of the keys over this very manifest digest.
pub async fn require(keys: &Keys, images: &Images<'_>, digest: &Digest) -> Result<(), Problem> {
    let topic = format!("signature {digest}");
    let cached = images.recall(&topic).await.and_then(|text| serde_json::from_str::<Signed>(&text).ok());
    if cached.is_some_and(|signed| signed.vouches_for(digest, keys)) {
        return Ok(());
    }
    let mut search = Search { registry: &images.registry, found: Vec::new(), obstacle: None };
    search.referrers(digest).await;
    search.tagged(digest).await;
    if let Some(signed) = search.found.iter().find(|signed| signed.vouches_for(digest, keys)) {
        images.remember(&topic, serde_json::json!(signed).to_string()).await;
        return Ok(());
    }
    if let Some(problem) = search.obstacle {
        return Err(problem.about("looking for its signature"));
    }
    let cause =
        if search.found.is_empty() { "has no cosign signature" } else { "has no valid signature by a trusted key" };
    let message = format!("the manifest {digest} {cause}; sign it with the private half of a --cosign-key");
    Err(Problem::new(reason::SIGNATURE_REFUSED, message))
}

struct Search<'a> {
    registry: &'a Registry<'a>,
    found: Vec<Signed>,
    /// Why a signature may have been missed.
    obstacle: Option<Problem>,
}

impl Search<'_> {
    async fn tagged(&mut self, digest: &Digest) {
        let layers = self.layers(Version::Tag(format!("sha256-{}.sig", digest.hex()))).await;
        self.simple_signatures(&layers).await;
    }

    async fn simple_signatures(&mut self, layers: &[Descriptor]) {
        for layer in layers {
            if let Some(signature) = layer.annotations().as_ref().and_then(|all| all.get(SIGNATURE_ANNOTATION))
                && let Some(payload) = self.blob(layer).await
            {
                let (payload, signature) = (STANDARD.encode(payload), signature.clone());
                self.found.push(Signed { form: Form::SimpleSigning, payload, signature });
            }
        }
    }

    async fn referrers(&mut self, digest: &Digest) {
        let listing = self.registry.referrers(digest).await;
        let index = self.tolerate(listing).and_then(|bytes| serde_json::from_slice::<ImageIndex>(&bytes).ok());
        let mut referrers = index.map(|index| index.manifests().clone()).unwrap_or_default();
        // Under the fallback tag, cosign lists a bundle by its config's type, so the type can only set the order.
        referrers.reverse();
        referrers.sort_by_key(|entry| !entry.artifact_type().as_ref().is_some_and(is_bundle));
        referrers.truncate(MAX_CANDIDATES);
        for referrer in referrers {
            let Ok(referrer) = digest_of(&referrer) else { continue };
            let layers = self.layers(Version::Digest(referrer)).await;
            if let Some(layer) = layers.iter().find(|layer| is_bundle(layer.media_type()))
                && let Some(bundle) = self.blob(layer).await
            {
                self.found.extend(from_bundle(&bundle));
            }
            if self.found.len() < MAX_CANDIDATES {
                self.simple_signatures(&layers).await;
            }
        }
    }

    /// The newest first.
    async fn layers(&mut self, version: Version) -> Vec<Descriptor> {
        let manifest = self.registry.manifest(&version).await.and_then(|bytes| parse_manifest(&bytes));
        let Some(manifest) = self.tolerate(manifest) else { return Vec::new() };
        manifest.layers().iter().rev().take(MAX_CANDIDATES).cloned().collect()
    }

    async fn blob(&mut self, layer: &Descriptor) -> Option<Vec<u8>> {
        let digest = digest_of(layer).ok().filter(|_| layer.size() <= MAX_SIGNATURE_BYTES)?;
        let bytes = self.registry.blob(&digest, layer.size()).await;
        self.tolerate(bytes)
    }

    /// One missing or broken signature must not hide a good one, and an outage is not a verdict.
    fn tolerate<T>(&mut self, result: Result<T, Problem>) -> Option<T> {
        if let Err(problem) = &result
            && [reason::UNAVAILABLE, reason::LOGIN_REFUSED].contains(&problem.reason.as_str())
        {
            self.obstacle.get_or_insert_with(|| problem.clone());
        }
        result.ok()
    }
}

fn is_bundle(media_type: &impl ToString) -> bool {
    media_type.to_string().starts_with(BUNDLE_TYPE_PREFIX)
}

/// A bundle's envelope holds exactly one signature.
fn from_bundle(bundle: &[u8]) -> Option<Signed> {
    let bundle: Value = serde_json::from_slice(bundle).ok()?;
    let text = |pointer| Some(bundle.pointer(pointer)?.as_str()?.to_owned());
    Some(Signed {
        form: Form::Bundle,
        payload: text("/dsseEnvelope/payload")?,
        signature: text("/dsseEnvelope/signatures/0/sig")?,
    })
}

impl Signed {
    fn vouches_for(&self, digest: &Digest, keys: &Keys) -> bool {
        let (Ok(payload), Ok(signature)) = (STANDARD.decode(&self.payload), STANDARD.decode(&self.signature)) else {
            return false;
        };
        let claim: Value = serde_json::from_slice(&payload).unwrap_or_default();
        match self.form {
            Form::SimpleSigning => {
                claim["critical"]["type"] == "cosign container image signature"
                    && claim["critical"]["image"]["docker-manifest-digest"] == digest.to_string()
                    && keys.verify(&payload, &signature)
            }
            Form::Bundle => {
                let names_it = |subject: &Value| subject["digest"]["sha256"] == digest.hex();
                let preamble = format!("DSSEv1 {} {STATEMENT_TYPE} {} ", STATEMENT_TYPE.len(), payload.len());
                claim["predicateType"] == SIGN_PREDICATE
                    && claim["subject"].as_array().is_some_and(|subjects| subjects.iter().any(names_it))
                    && keys.verify(&[preamble.as_bytes(), &payload].concat(), &signature)
            }
        }
    }
}
