//! The eviction of a Pod, which honours its disruption budgets.

use futures::future::BoxFuture;
use http::{Request, StatusCode, header::CONTENT_TYPE};
use rehook_core::{Problem, object::ObjectId, policy::grants::Grants, reason};
use rehook_engine::capability::{Attempt, Reply, Task};
use serde_json::{Value, json};

use super::pods;

#[derive(Debug)]
pub struct Evict {
    pub pod: String,
    pub uid: String,
}

impl Task for Evict {
    fn to_json(&self) -> Value {
        json!({ "evict": { "pod": self.pod, "uid": self.uid } })
    }

    fn describe(&self) -> String {
        format!("evict the Pod {}", self.pod)
    }

    fn check(&self, grants: &Grants, parent: &ObjectId, namespace: &str) -> Result<(), Problem> {
        if self.uid.is_empty() {
            let message = "it needs the Pod's UID, or a second attempt could evict its successor";
            return Err(Problem::new(reason::INVALID_RESULT, message));
        }
        pods::check("eviction", grants.remote.evict, grants, parent, (namespace, &self.pod))
    }

    fn attempt<'a>(&'a self, attempt: &'a Attempt) -> BoxFuture<'a, Result<Reply, Problem>> {
        Box::pin(async move {
            let done = Reply { is_success: true, ..Reply::default() };
            let Some(pod) = pods::find(attempt, &self.pod).await?.filter(|pod| pod.uid == self.uid) else {
                return Ok(done);
            };
            pods::check_reach(attempt, &pod, attempt.plugin.grants.remote.evict).await?;
            let eviction = json!({
                "apiVersion": "policy/v1", "kind": "Eviction", "metadata": { "name": self.pod },
                "deleteOptions": { "preconditions": { "uid": self.uid } },
            });
            let request = Request::post(format!("/api/v1/namespaces/{}/pods/{}/eviction", pod.id.namespace, self.pod));
            let request = request.header(CONTENT_TYPE, "application/json").body(eviction.to_string().into_bytes());
            let request = request.map_err(|why| Problem::new(reason::INVALID_REQUEST, why.to_string()))?;
            // The UID makes a second attempt harmless, so this one never counts as begun.
            let reply = attempt.plugin.account.send(request).await?;
            if reply.status().is_success() || reply.status() == StatusCode::NOT_FOUND {
                return Ok(done);
            }
            let retry_after = crate::http::retry_after(reply.headers());
            Ok(Reply { message: pods::refusal(&reply), had_no_effect: true, retry_after, ..Reply::default() })
        })
    }
}
