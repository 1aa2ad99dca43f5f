//! A blocking JSON client that shows the server's answers as they are.

use std::{collections::HashMap, path::Path, sync::LazyLock};

use kube::config::{KubeConfigOptions, Kubeconfig};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::runtime::Runtime;

use crate::eventually;

/// Runs a future on a runtime that outlives every test, as connections are shared between them.
pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().expect("a runtime"));
    RUNTIME.block_on(future)
}

pub(crate) async fn config_of(kubeconfig: &Path) -> anyhow::Result<kube::Config> {
    // Fails only if it is installed already.
    let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
    let kubeconfig = Kubeconfig::read_from(kubeconfig)?;
    let mut config = kube::Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await?;
    config.proxy_url = None;
    Ok(config)
}

pub struct Client {
    client: kube::Client,
    /// By API version and kind: the plural, and whether it is namespaced.
    kinds: Mutex<HashMap<(String, String), (String, bool)>>,
}

#[derive(Debug)]
pub struct Reply {
    pub code: u16,
    pub text: String,
    request: String,
}

impl Reply {
    /// The body of a reply that must be a success.
    #[track_caller]
    pub fn ok(self) -> Value {
        assert!(self.code < 300, "{} answered {}: {}", self.request, self.code, self.text);
        serde_json::from_str(&self.text).expect("a JSON reply")
    }
}

impl Client {
    pub fn new(kubeconfig: &Path) -> Self {
        let client = block_on(async { anyhow::Ok(kube::Client::try_from(config_of(kubeconfig).await?)?) });
        Self { client: client.expect("a client"), kinds: Mutex::default() }
    }

    pub fn get(&self, path: &str) -> Reply {
        self.send("GET", path, "application/json", &Value::Null)
    }

    pub fn post(&self, path: &str, body: &Value) -> Reply {
        self.send("POST", path, "application/json", body)
    }

    /// A forced server-side apply, under the field manager `test`.
    pub fn apply(&self, path: &str, manifest: &Value) -> Reply {
        self.send("PATCH", &format!("{path}?fieldManager=test&force=true"), "application/apply-patch+yaml", manifest)
    }

    pub fn send(&self, method: &str, path: &str, content_type: &str, body: &Value) -> Reply {
        let body = if body.is_null() { Vec::new() } else { body.to_string().into_bytes() };
        let request = http::Request::builder().method(method).uri(path).header("content-type", content_type);
        let answer = block_on(async {
            let response = self.client.send(request.body(body.into())?).await?;
            let code = response.status().as_u16();
            anyhow::Ok((code, String::from_utf8(response.into_body().collect_bytes().await?.to_vec())?))
        });
        let request = format!("{method} {path}");
        let (code, text) = answer.unwrap_or_else(|error| panic!("{request}: {error:#}"));
        Reply { code, text, request }
    }

    #[track_caller]
    pub fn list(&self, api_version: &str, kind: &str, namespace: &str) -> Vec<Value> {
        let (path, _) = self.collection(api_version, kind, namespace);
        serde_json::from_value(self.get(&path).ok()["items"].take()).expect("a list")
    }

    /// The path of a kind's objects, and whether the namespace is part of it. Waits for a new CRD to be served.
    pub fn collection(&self, api_version: &str, kind: &str, namespace: &str) -> (String, bool) {
        let root = format!("/{}/{api_version}", if api_version.contains('/') { "apis" } else { "api" });
        let key = (api_version.to_owned(), kind.to_owned());
        let known = self.kinds.lock().get(&key).cloned();
        let (plural, namespaced) = known.unwrap_or_else(|| self.discover(&root, kind));
        self.kinds.lock().insert(key, (plural.clone(), namespaced));
        let place = if namespaced { format!("/namespaces/{namespace}") } else { String::new() };
        (format!("{root}{place}/{plural}"), namespaced)
    }

    fn discover(&self, root: &str, kind: &str) -> (String, bool) {
        eventually(&format!("{root} serves {kind}"), || {
            let text = self.get(root).text;
            let list: Value = serde_json::from_str(&text).unwrap_or_default();
            let mut resources = list["resources"].as_array().into_iter().flatten();
            let found = resources.find_map(|resource| {
                let plural = resource["name"].as_str().filter(|name| !name.contains('/'))?;
                (resource["kind"] == kind).then(|| (plural.to_owned(), resource["namespaced"] == true))
            });
            found.ok_or(text)
        })
    }
}
