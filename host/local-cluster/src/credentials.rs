//! The keys and the administrator's token, new for each cluster.

use std::{fs, path::Path};

use anyhow::{Result, anyhow};
use base64::{Engine, engine::general_purpose::STANDARD};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa, KeyPair};
use serde_json::json;

pub const SERVING_CERTIFICATE: &str = "serving.crt";
pub const SERVING_KEY: &str = "serving.key";
pub const SIGNING_KEY: &str = "service-accounts.key";
pub const VERIFYING_KEY: &str = "service-accounts.pub";
pub const TOKENS: &str = "tokens.csv";
/// With these the API server proves itself to the servers of aggregated APIs.
pub const PROXY_AUTHORITY: &str = "front-proxy-ca.crt";
pub const PROXY_CERTIFICATE: &str = "front-proxy.crt";
pub const PROXY_KEY: &str = "front-proxy.key";
pub const PROXY_NAME: &str = "front-proxy-client";

pub struct Credentials {
    certificate: String,
    pub admin_token: String,
}

impl Credentials {
    /// Also writes the files that the API server reads.
    pub fn generate(folder: &Path) -> Result<Self> {
        let serving = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned(), "localhost".to_owned()])?;
        let signing = KeyPair::generate()?;
        let mut secret = [0; 32];
        aws_lc_rs::rand::fill(&mut secret).map_err(|_| anyhow!("the system gave no random bytes"))?;
        let admin_token = hex::encode(secret);
        let (proxy_authority, proxy_certificate, proxy_key) = front_proxy()?;
        for (name, content) in [
            (PROXY_AUTHORITY, proxy_authority),
            (PROXY_CERTIFICATE, proxy_certificate),
            (PROXY_KEY, proxy_key),
            (SERVING_CERTIFICATE, serving.cert.pem()),
            (SERVING_KEY, serving.signing_key.serialize_pem()),
            (SIGNING_KEY, signing.serialize_pem()),
            (VERIFYING_KEY, signing.public_key_pem()),
            (TOKENS, format!("{admin_token},admin,admin,system:masters\n")),
        ] {
            fs::write(folder.join(name), content)?;
        }
        Ok(Self { certificate: serving.cert.pem(), admin_token })
    }

    pub fn kubeconfig(&self, port: u16, token: &str) -> String {
        let name = "rehook-local";
        let config = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": name, "cluster": {
                "server": format!("https://127.0.0.1:{port}"),
                "certificate-authority-data": STANDARD.encode(&self.certificate),
            }}],
            "users": [{"name": name, "user": {"token": token}}],
            "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
            "current-context": name,
        });
        format!("{config:#}\n")
    }
}

/// An authority, and a client certificate from it with its key.
fn front_proxy() -> Result<(String, String, String)> {
    let [mut authority, mut client] = ["front-proxy-ca", PROXY_NAME].map(|name| {
        let mut params = CertificateParams::default();
        params.distinguished_name.push(DnType::CommonName, name);
        params
    });
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    client.extended_key_usages.push(ExtendedKeyUsagePurpose::ClientAuth);
    let (authority, key) = (CertifiedIssuer::self_signed(authority, KeyPair::generate()?)?, KeyPair::generate()?);
    Ok((authority.pem(), client.signed_by(&key, &authority)?.pem(), key.serialize_pem()))
}
