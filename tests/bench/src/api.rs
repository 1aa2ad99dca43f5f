//! A plain JSON client.

use std::path::Path;

use anyhow::{Context, Result};
use futures::{AsyncBufReadExt, Stream, StreamExt};
use http::{Request, header::CONTENT_TYPE};
use kube::config::{KubeConfigOptions, Kubeconfig};
use rehook_core::object::text_at;
use serde_json::Value;

#[derive(Clone)]
pub struct Api(kube::Client);

impl Api {
    pub async fn new(kubeconfig: &Path) -> Result<Self> {
        let kubeconfig = Kubeconfig::read_from(kubeconfig)?;
        let mut config = kube::Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await?;
        config.proxy_url = None;
        Ok(Self(config.try_into()?))
    }

    async fn send(&self, method: &str, path: &str, media_type: &str, body: Vec<u8>) -> Result<String> {
        let request = Request::builder().method(method).uri(path).header(CONTENT_TYPE, media_type).body(body)?;
        self.0.request_text(request).await.with_context(|| format!("{method} {path}"))
    }

    pub async fn get(&self, path: &str) -> Result<Value> {
        Ok(self.send("GET", path, "application/json", Vec::new()).await?.parse()?)
    }

    pub async fn list(&self, path: &str) -> Result<Vec<Value>> {
        Ok(serde_json::from_value(self.get(path).await?["items"].take())?)
    }

    pub async fn create(&self, collection: &str, object: &Value) -> Result<()> {
        self.send("POST", collection, "application/json", object.to_string().into()).await.map(drop)
    }

    /// Gives the object as the server would have stored it.
    pub async fn dry_run(&self, collection: &str, object: &Value) -> Result<Value> {
        let path = format!("{collection}?dryRun=All");
        Ok(self.send("POST", &path, "application/json", object.to_string().into()).await?.parse()?)
    }

    pub async fn apply(&self, path: &str, manifest: &Value) -> Result<()> {
        let path = format!("{path}?fieldManager=bench&force=true&fieldValidation=Ignore");
        self.send("PATCH", &path, "application/apply-patch+yaml", manifest.to_string().into()).await.map(drop)
    }

    pub async fn patch(&self, path: &str, patch: &Value) -> Result<()> {
        self.send("PATCH", path, "application/merge-patch+json", patch.to_string().into()).await.map(drop)
    }

    /// Each object of a collection that changes from now on.
    pub async fn changes(&self, collection: &str) -> Result<impl Stream<Item = Result<Value>> + Unpin + use<>> {
        let present = self.get(&format!("{collection}?limit=1")).await?;
        let path =
            format!("{collection}?watch=true&resourceVersion={}", text_at(&present, "/metadata/resourceVersion"));
        let lines = self.0.request_stream(Request::get(path).body(Vec::new())?).await?.lines();
        Ok(Box::pin(lines.map(|line| Ok(line?.parse::<Value>()?["object"].take()))))
    }
}

/// The workload under one API group. Each has a namespace of its own.
#[derive(Clone)]
pub struct Fleet {
    /// As long as `plugins`, so that it can take that word's place in the module.
    pub name: String,
}

impl Fleet {
    pub fn main() -> Self {
        Self { name: "plugins".into() }
    }

    pub fn other(number: u8) -> Self {
        Self { name: format!("plug-{number:02}") }
    }

    pub fn group(&self) -> String {
        format!("{}.rehook.dev", self.name)
    }

    pub fn parents(&self) -> String {
        format!("/apis/{}/v1alpha1/namespaces/{}/webapps", self.group(), self.name)
    }

    /// In the order in which the hook returns them.
    pub fn children(&self) -> [String; 3] {
        [("api/v1", "configmaps"), ("api/v1", "services"), ("apis/apps/v1", "deployments")]
            .map(|(root, plural)| format!("/{root}/namespaces/{}/{plural}", self.name))
    }
}
