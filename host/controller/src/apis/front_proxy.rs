//! Who asks, and whether they may. The API server proves itself with a client certificate, and names the user in headers.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use http::{HeaderMap, StatusCode};
use percent_encoding::percent_decode_str;
use rehook_core::{
    Problem,
    object::{ApiKind, text_at},
    policy::served::FRONT_PROXY_CONFIG,
    reason,
};
use rustls::{
    DigitallySignedStruct, DistinguishedName, Error, RootCertStore, SignatureScheme,
    client::danger::HandshakeSignatureValid,
    crypto::{self, WebPkiSupportedAlgorithms, aws_lc_rs::default_provider},
    pki_types::{CertificateDer, UnixTime, pem::PemObject},
    server::{
        WebPkiClientVerifier,
        danger::{ClientCertVerified, ClientCertVerifier},
    },
};
use serde::Serialize;
use serde_json::{Value, json};
use tokio::{sync::Mutex, time::Instant};

use super::reply::Refusal;
use crate::api::Api;

/// How long the configuration serves, and how soon it is read again for a client that it does not know.
const LIFE: Duration = Duration::from_secs(300);
const SHORTEST_LIFE: Duration = Duration::from_secs(2);

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct User {
    pub username: String,
    pub uid: String,
    pub groups: Vec<String>,
    pub extra: BTreeMap<String, Vec<String>>,
}

/// What a user wants to do.
pub struct Attributes<'a> {
    pub verb: &'a str,
    pub kind: &'a ApiKind,
    pub subresource: &'a str,
    pub namespace: &'a str,
    pub name: &'a str,
}

pub struct FrontProxy {
    /// As the plugin.
    api: Api,
    config: Mutex<Option<(Arc<Config>, Instant)>>,
}

struct Config {
    verifier: Arc<dyn ClientCertVerifier>,
    data: Value,
}

impl FrontProxy {
    pub fn new(api: Api) -> Self {
        Self { api, config: Mutex::default() }
    }

    pub async fn authenticate(&self, chain: &[CertificateDer<'_>], headers: &HeaderMap) -> Result<User, Refusal> {
        for life in [LIFE, SHORTEST_LIFE].into_iter().filter(|_| !chain.is_empty()) {
            if let Some(user) = self.config(life).await?.user(chain, headers) {
                return Ok(user);
            }
        }
        Err(Refusal::new(StatusCode::UNAUTHORIZED, "Unauthorized", "only the API server may ask here"))
    }

    async fn config(&self, life: Duration) -> Result<Arc<Config>, Problem> {
        let mut known = self.config.lock().await;
        if let Some((config, _)) = known.as_ref().filter(|(_, at)| at.elapsed() < life) {
            return Ok(config.clone());
        }
        Ok(known.insert((Config::read(&self.api).await?.into(), Instant::now())).0.clone())
    }

    /// Fails unless the API server is set up to vouch for users.
    pub async fn check(api: &Api) -> Result<(), Problem> {
        Config::read(api).await.map(drop)
    }

    pub async fn authorize(&self, user: &User, wants: &Attributes<'_>) -> Result<(), Refusal> {
        let Attributes { verb, kind, subresource, namespace, name } = *wants;
        let reviews = ApiKind::new("authorization.k8s.io/v1", "SubjectAccessReview", "subjectaccessreviews");
        let attributes = json!({
            "verb": verb, "group": kind.group(), "version": kind.api_version.rsplit('/').next(), "resource": kind.plural,
            "subresource": subresource, "namespace": namespace, "name": name,
        });
        let User { username, uid, groups, extra } = user;
        let spec =
            json!({ "user": username, "uid": uid, "groups": groups, "extra": extra, "resourceAttributes": attributes });
        let review = json!({ "apiVersion": reviews.api_version, "kind": reviews.kind, "spec": spec });
        let review = self.api.create(&reviews, &review).await;
        if review.map_err(|error| error.problem("asking what the user may do", reason::UNAVAILABLE))?["status"]["allowed"]
            == true
        {
            return Ok(());
        }
        let resource = format!("{}/{subresource}", kind.plural);
        Err(Refusal::forbidden(format_args!(
            "User {username:?} cannot {verb} resource {:?} in API group {:?} in the namespace {namespace:?}",
            resource.trim_end_matches('/'),
            kind.group(),
        )))
    }
}

impl Config {
    async fn read(api: &Api) -> Result<Self, Problem> {
        let found = api.get(&ApiKind::new("v1", "ConfigMap", "configmaps"), "kube-system", FRONT_PROXY_CONFIG).await;
        let found =
            found.map_err(|error| error.problem(format_args!("reading {FRONT_PROXY_CONFIG}"), reason::UNAVAILABLE))?;
        Self::new(found.unwrap_or_default()["data"].take()).ok_or_else(|| {
            let message =
                "the API server has no aggregation layer; give it the --requestheader and --proxy-client flags";
            Problem::new(reason::WEBHOOKS_NOT_SERVED, message)
        })
    }

    fn new(data: Value) -> Option<Self> {
        let mut roots = RootCertStore::empty();
        let pem = text_at(&data, "/requestheader-client-ca-file").as_bytes();
        roots.add_parsable_certificates(CertificateDer::pem_slice_iter(pem).flatten());
        let verifier =
            WebPkiClientVerifier::builder_with_provider(roots.into(), default_provider().into()).build().ok()?;
        Some(Self { verifier, data })
    }

    fn list(&self, setting: &str) -> Vec<String> {
        serde_json::from_str(text_at(&self.data, &format!("/requestheader-{setting}"))).unwrap_or_default()
    }

    fn user(&self, chain: &[CertificateDer<'_>], headers: &HeaderMap) -> Option<User> {
        let (leaf, intermediates) = chain.split_first()?;
        self.verifier.verify_client_cert(leaf, intermediates, UnixTime::now()).ok()?;
        let (parsed, allowed) = (x509_parser::parse_x509_certificate(leaf).ok()?.1, self.list("allowed-names"));
        let name = parsed.subject().iter_common_name().next().and_then(|name| name.as_str().ok());
        if !allowed.is_empty() && !allowed.iter().any(|allowed| Some(&**allowed) == name) {
            return None;
        }
        let text = |value: &http::HeaderValue| String::from_utf8_lossy(value.as_bytes()).into_owned();
        let values = |setting| self.list(setting).into_iter().flat_map(|name| headers.get_all(name).iter().map(text));
        let mut extra: BTreeMap<String, Vec<String>> = BTreeMap::new();
        for prefix in self.list("extra-headers-prefix") {
            for (name, value) in headers {
                if let Some(key) = name.as_str().strip_prefix(&prefix.to_lowercase()) {
                    extra.entry(percent_decode_str(key).decode_utf8_lossy().into()).or_default().push(text(value));
                }
            }
        }
        Some(User {
            username: values("username-headers").find(|name| !name.is_empty())?,
            uid: values("uid-headers").next().unwrap_or_default(),
            groups: values("group-headers").collect(),
            extra,
        })
    }
}

/// Lets a client in with any certificate whose key it has, or with none. Webhooks share the port, and their calls may
/// come with another certificate. [`FrontProxy::authenticate`] judges it for each request.
#[derive(Debug)]
pub struct AnyClient(WebPkiSupportedAlgorithms);

impl Default for AnyClient {
    fn default() -> Self {
        Self(default_provider().signature_verification_algorithms)
    }
}

impl ClientCertVerifier for AnyClient {
    fn client_auth_mandatory(&self) -> bool {
        false
    }

    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        &[]
    }

    fn verify_client_cert(
        &self,
        _: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: UnixTime,
    ) -> Result<ClientCertVerified, Error> {
        Ok(ClientCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        by: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls12_signature(message, by, signed, &self.0)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        by: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls13_signature(message, by, signed, &self.0)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.supported_schemes()
    }
}

#[cfg(test)]
mod tests {
    use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};

    use super::*;

    fn params(name: &str) -> CertificateParams {
        let mut params = CertificateParams::default();
        params.distinguished_name.push(DnType::CommonName, name);
        params
    }

    #[test]
    fn headers_count_only_from_an_allowed_name_of_the_front_proxys_authority() {
        let [own, other] = ["own", "other"].map(|name| {
            let mut params = params(name);
            params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
            CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap()
        });
        let config = Config::new(json!({
            "requestheader-client-ca-file": own.pem(),
            "requestheader-allowed-names": r#"["proxy"]"#,
            "requestheader-username-headers": r#"["X-Remote-User"]"#,
            "requestheader-group-headers": r#"["X-Remote-Group"]"#,
            "requestheader-extra-headers-prefix": r#"["X-Remote-Extra-"]"#,
        }));
        let mut headers = HeaderMap::new();
        for (name, value) in
            [("x-remote-user", "ann"), ("x-remote-group", "a"), ("x-remote-group", "b"), ("x-remote-extra-a%2fb", "c")]
        {
            headers.append(name, value.parse().unwrap());
        }
        let user = |name, issuer| {
            let certificate = params(name).signed_by(&KeyPair::generate().unwrap(), issuer).unwrap();
            json!(config.as_ref().unwrap().user(&[certificate.der().clone()], &headers))
        };
        assert_eq!(
            user("proxy", &own),
            json!({"username": "ann", "uid": "", "groups": ["a", "b"], "extra": {"a/b": ["c"]}})
        );
        assert_eq!([user("someone", &own), user("proxy", &other)], [Value::Null, Value::Null]);
        assert!(Config::new(Value::Null).is_none());
    }
}
