//! The keys and the administrator's token, new for each cluster.

use std::{fs, path::Path};

use anyhow::{Result, anyhow};
use base64::{Engine, engine::general_purpose::STANDARD};
use rcgen::KeyPair;
use serde_json::json;

pub const SERVING_CERTIFICATE: &str = "serving.crt";
pub const SERVING_KEY: &str = "serving.key";
pub const SIGNING_KEY: &str = "service-accounts.key";
pub const VERIFYING_KEY: &str = "service-accounts.pub";
pub const TOKENS: &str = "tokens.csv";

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
        for (name, content) in [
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
