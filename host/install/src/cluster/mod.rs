//! Requests with the installer's own credentials.

mod hosts;
mod plugins;

use std::{fmt, time::Duration};

use anyhow::{Context, Result, anyhow};
use kube::api::{DeleteParams, GetParams, ListParams, Patch, PatchParams, Preconditions};
use rehook_core::{
    names::INSTALL_MANAGER,
    object::{ObjectId, list_at, text_at},
    schema::crd::without_conversion,
};
use serde_json::Value;
use tokio::time::{Instant, sleep, timeout};

use crate::kinds::Kind;

/// How often something that is waited for is read.
pub const POLL: Duration = Duration::from_millis(200);
const REQUEST_TIMEOUT: Duration = Duration::from_secs(60);

/// The API server's answer to a request that it did not carry out.
#[derive(Debug)]
struct Refusal {
    code: u16,
    message: String,
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let remedy = match self.code {
            401 => "; log in to the cluster again",
            403 => "; this command acts with your own credentials, so run it as someone who has that right",
            _ => "",
        };
        write!(f, "{}{remedy}", self.message)
    }
}

/// The HTTP status, if the API server answered at all.
pub fn status_code(error: &anyhow::Error) -> Option<u16> {
    error.downcast_ref::<Refusal>().map(|refusal| refusal.code)
}

pub struct Cluster {
    client: kube::Client,
    url: String,
}

impl Cluster {
    pub fn new(config: kube::Config) -> Result<Self> {
        let url = config.cluster_url.to_string();
        Ok(Self { client: rehook_connect::client(config).context("cannot use the kubeconfig")?, url })
    }

    pub fn client(&self) -> kube::Client {
        self.client.clone()
    }

    pub async fn send(&self, request: http::Request<Vec<u8>>) -> Result<Value> {
        let cause = match timeout(REQUEST_TIMEOUT, self.client.request(request)).await {
            Ok(Ok(value)) => return Ok(value),
            Ok(Err(kube::Error::Api(status))) => {
                return Err(anyhow!(Refusal { code: status.code, message: status.message }));
            }
            Ok(Err(error)) => rehook_connect::cause(&error),
            Err(_) => format!("no answer in {} s", REQUEST_TIMEOUT.as_secs()),
        };
        Err(anyhow!("cannot reach the API server at {} ({cause}); check that it runs, and the kubeconfig", self.url))
    }

    async fn send_unless_missing(&self, request: http::Request<Vec<u8>>) -> Result<Option<Value>> {
        match self.send(request).await {
            Err(error) if status_code(&error) == Some(404) => Ok(None),
            result => result.map(Some),
        }
    }

    pub async fn get(&self, kind: &Kind, namespace: &str, name: &str) -> Result<Option<Value>> {
        let request = kind.requests(namespace).get(name, &GetParams::default())?;
        self.send_unless_missing(request).await.with_context(|| format!("cannot read {} {name}", kind.name))
    }

    /// The live object that has this one's name.
    pub async fn live(&self, object: &Value) -> Result<Option<Value>> {
        let id = ObjectId::of(object);
        self.get(Kind::of(object)?, &id.namespace, &id.name).await
    }

    /// Across all namespaces. A kind that the server does not know has no objects.
    pub async fn list(&self, kind: &Kind, selector: &str) -> Result<Vec<Value>> {
        let request = kind.requests("").list(&ListParams::default().labels(selector))?;
        let list = self.send_unless_missing(request).await.with_context(|| format!("cannot list {}", kind.plural))?;
        Ok(list_at(&list.unwrap_or_default(), "/items").iter().map(|item| kind.typed(item.clone())).collect())
    }

    async fn patch(&self, object: &Value, params: PatchParams, patch: Patch<&Value>) -> Result<Value> {
        let id = ObjectId::of(object);
        let request = Kind::of(object)?.requests(&id.namespace).patch(&id.name, &params, &patch)?;
        let request =
            request.map(|body| rehook_core::json::escaped(String::from_utf8_lossy(&body).into()).into_bytes());
        self.send(request).await.with_context(|| format!("cannot apply {id}"))
    }

    pub async fn apply(&self, object: &Value) -> Result<Value> {
        self.patch(
            object,
            PatchParams::apply(INSTALL_MANAGER).force(),
            Patch::Apply(&without_conversion(object.clone())),
        )
        .await
    }

    /// What [`Self::apply`] would answer, with nothing written.
    pub async fn dry_run(&self, object: &Value) -> Result<Value> {
        self.patch(
            object,
            PatchParams::apply(INSTALL_MANAGER).force().dry_run(),
            Patch::Apply(&without_conversion(object.clone())),
        )
        .await
    }

    pub async fn apply_if_missing(&self, object: &Value) -> Result<()> {
        if self.live(object).await?.is_none() {
            self.apply(object).await?;
        }
        Ok(())
    }

    pub async fn merge(&self, object: &Value, changes: &Value) -> Result<Value> {
        self.patch(object, PatchParams::apply(INSTALL_MANAGER), Patch::Merge(changes)).await
    }

    /// Deletes an object that was read, and never a newer one of the same name.
    pub async fn delete(&self, live: &Value) -> Result<()> {
        let id = ObjectId::of(live);
        let uid = Some(text_at(live, "/metadata/uid").to_owned());
        let params = DeleteParams::background().preconditions(Preconditions { uid, resource_version: None });
        let request = Kind::of(live)?.requests(&id.namespace).delete(&id.name, &params)?;
        self.send_unless_missing(request).await.map(drop).with_context(|| format!("cannot delete {id}"))
    }

    /// Whether an object that was read is gone in time.
    pub async fn vanishes(&self, live: &Value, patience: Duration) -> Result<bool> {
        let deadline = Instant::now() + patience;
        while self.live(live).await?.is_some_and(|now| now["metadata"]["uid"] == live["metadata"]["uid"]) {
            if Instant::now() >= deadline {
                return Ok(false);
            }
            sleep(POLL).await;
        }
        Ok(true)
    }
}
