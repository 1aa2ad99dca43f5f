//! Writes a status to the very object that it was made for.
//!
//! The server ignores a UID that is sent to a custom resource's status, so a late write would land on a namesake. It
//! does check a resource version.

use http::Method;
use rehook_core::object::{
    ApiKind, ObjectId,
    live::{Live, Part},
    text_at,
};
use serde_json::{Value, json};

use super::{Api, ApiError, object_path};

/// Tries at an object that others keep changing.
const ATTEMPTS: usize = 4;

impl Api {
    /// `body` names the object and its UID. `seen` is its latest known version, which saves a read.
    pub(crate) async fn apply_status(
        &self,
        kind: &ApiKind,
        manager: &str,
        mut body: Value,
        mut seen: Option<&str>,
    ) -> Result<String, ApiError> {
        let mut attempt = 1;
        loop {
            body["metadata"]["resourceVersion"] = match seen.take() {
                Some(version) => json!(version),
                None => json!(self.reread_same(kind, &body).await?.resource_version),
            };
            match self.apply_part(kind, Part::Status, manager, &body).await {
                Err(error) if error.is_conflict() && attempt < ATTEMPTS => attempt += 1,
                reply => return reply,
            }
        }
    }

    async fn reread_same(&self, kind: &ApiKind, body: &Value) -> Result<Live, ApiError> {
        let id = ObjectId::of(body);
        let live: Live = self.send(Method::GET, &object_path(kind, &id.namespace, &id.name), None).await?;
        if live.uid != text_at(body, "/metadata/uid") {
            return Err(ApiError {
                code: 409,
                message: format!("{id} was deleted and made again"),
                fields: Vec::new(),
            });
        }
        Ok(live)
    }
}
