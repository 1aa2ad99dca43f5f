//! Asks the server whether a right still holds. It checks a watch only as that opens.

use http::Method;
use rehook_core::{json, object::ApiKind, policy::grants::Scope};
use serde_json::json;

use super::{Api, ApiError};

const REVIEWS: &str = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews";

impl Api {
    /// Only a plugin's right is in doubt.
    pub(crate) async fn may_watch(&self, kind: &ApiKind, scope: &Scope) -> Result<bool, ApiError> {
        if self.impersonate.is_none() {
            return Ok(true);
        }
        let attributes = json!({
            "verb": "watch", "group": kind.group(), "resource": kind.plural,
            "namespace": scope.namespace, "name": scope.name,
        });
        let review = json!({ "spec": { "resourceAttributes": attributes } });
        let request = self.request(Method::POST, REVIEWS, Some(("application/json", &review)))?;
        let reply = self.in_time(&Method::POST, self.exchange(request, &mut None)).await?;
        Ok(json::parse(&reply).map_err(ApiError::no_reply)?["status"]["allowed"] == true)
    }
}
