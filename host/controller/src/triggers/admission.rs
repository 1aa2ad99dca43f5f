//! An AdmissionReview, and its reply.

use rehook_core::{
    Problem,
    object::{ObjectId, labels::Labels, patch::Difference, secret},
    policy::{
        selection::Selected,
        webhook::{Operation, Webhook},
    },
    problem::truncate,
};
use rehook_engine::review::{self, Request, Verdict};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::call::Reviewer;

#[derive(Deserialize)]
pub struct AdmissionReview {
    pub request: AdmissionRequest,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AdmissionRequest {
    pub uid: String,
    #[serde(default)]
    namespace: String,
    operation: Operation,
    #[serde(default)]
    user_info: Value,
    object: Option<Value>,
    old_object: Option<Value>,
}

impl AdmissionRequest {
    /// Absent if it has no object.
    pub fn into_request(self) -> Option<Request> {
        let Self { operation, user_info: user, object, old_object, .. } = self;
        let mut object = object.or_else(|| old_object.clone()).filter(|object| object["metadata"].is_object())?;
        // For a Namespace, the request's namespace is that object's own name.
        if !self.namespace.is_empty() && !ObjectId::of(&object).is("", "Namespace") {
            object["metadata"]["namespace"] = self.namespace.into();
        }
        Some(Request { operation, object, old_object, user })
    }
}

pub async fn judge(
    reviewer: &Reviewer<'_>,
    webhook: &Webhook,
    selected: &Selected,
    request: Request,
) -> Result<Verdict, Problem> {
    // The configuration in force may be a moment behind the Plugin.
    let (id, labels) = (ObjectId::of(&request.object), Labels::of(&request.object));
    match reviewer.revision.description().covers(webhook, selected, &id, &labels) && !request.is_bookkeeping() {
        true => review::admit(reviewer, &reviewer.revision.module, webhook, request).await,
        false => Ok(Verdict::default()),
    }
}

pub fn reply_to(uid: &str, subject: &ObjectId, verdict: &Verdict) -> Value {
    let mut response = json!({ "allowed": verdict.refusals.is_empty(), "warnings": verdict.warnings });
    let patch: Vec<Value> = verdict.differences().iter().map(Difference::operation).collect();
    if !verdict.refusals.is_empty() {
        let message = verdict.refusals.iter().map(ToString::to_string).collect::<Vec<_>>().join("; ");
        response["status"] = json!({ "code": 403, "reason": "Forbidden", "message": message });
        // As the server's own validation answers, so that clients show each field.
        if verdict.refusals.iter().all(|refusal| !refusal.field.is_empty()) {
            let causes = verdict.refusals.iter();
            let causes: Value = causes
                .map(|it| json!({ "reason": "FieldValueInvalid", "field": it.field, "message": it.message }))
                .collect();
            let details =
                json!({ "group": subject.group, "kind": subject.kind, "name": subject.name, "causes": causes });
            response["status"] = json!({ "code": 422, "reason": "Invalid", "message": message, "details": details });
        }
    } else if !patch.is_empty() {
        (response["patchType"], response["patch"]) = ("JSONPatch".into(), secret::encode(json!(patch).to_string()));
    }
    review_of(uid, response)
}

/// For a hook that had no answer.
pub fn reply_to_failure(uid: &str, plugin: &str, problem: &Problem, fails_closed: bool) -> Value {
    let message = truncate(&format!("the plugin {plugin} could not review this: {}", problem.explain()), 2048);
    review_of(
        uid,
        match fails_closed {
            // A 5xx makes clients try again, which only an outage is worth.
            true => {
                json!({ "allowed": false, "status": { "code": if problem.is_outage() { 503 } else { 400 }, "message": message } })
            }
            false => json!({ "allowed": true, "warnings": [message] }),
        },
    )
}

fn review_of(uid: &str, mut response: Value) -> Value {
    response["uid"] = uid.into();
    json!({ "apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response })
}
