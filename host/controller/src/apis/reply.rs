//! Replies, and refusals in the form of a Status.

use std::{convert::Infallible, fmt::Display};

use http::{
    HeaderValue, Response, StatusCode,
    header::{CONTENT_TYPE, RETRY_AFTER, WARNING},
};
use http_body_util::{BodyExt, Full, combinators::UnsyncBoxBody};
use hyper::body::Bytes;
use rehook_core::{Problem, object::ApiKind, problem::truncate, reason, text::one_line};
use rehook_engine::hooks::Failure;
use serde_json::{Value, json};

pub type Body = UnsyncBoxBody<Bytes, Infallible>;
pub type Reply = Result<Response<Body>, Refusal>;

const MOST_WARNINGS: usize = 20;

#[derive(Debug)]
pub struct Refusal {
    pub code: StatusCode,
    reason: &'static str,
    message: String,
    details: Value,
}

pub fn whole(text: String) -> Body {
    Full::new(text.into()).boxed_unsync()
}

pub fn respond(code: StatusCode, body: Body, warnings: &[String]) -> Response<Body> {
    let mut response = Response::new(body);
    *response.status_mut() = code;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    for warning in warnings.iter().take(MOST_WARNINGS) {
        let quoted = one_line(&truncate(warning, 500)).replace('\\', "\\\\").replace('"', "\\\"");
        if let Ok(value) = HeaderValue::from_bytes(format!("299 - \"{quoted}\"").as_bytes()) {
            response.headers_mut().append(WARNING, value);
        }
    }
    response
}

pub fn ok(document: &Value) -> Reply {
    Ok(respond(StatusCode::OK, whole(document.to_string()), &[]))
}

impl Refusal {
    pub fn new(code: StatusCode, reason: &'static str, message: impl Display) -> Self {
        Self { code, reason, message: truncate(&message.to_string(), 4096), details: Value::Null }
    }

    pub fn bad_request(message: impl Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "BadRequest", message)
    }

    pub fn forbidden(message: impl Display) -> Self {
        Self::new(StatusCode::FORBIDDEN, "Forbidden", message)
    }

    pub fn unavailable(message: impl Display) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "ServiceUnavailable", message)
    }

    pub fn expired() -> Self {
        Self::new(StatusCode::GONE, "Expired", "this resource version is too old, or of another replica; list again")
    }

    pub fn no_such_path() -> Self {
        Self::new(StatusCode::NOT_FOUND, "NotFound", "the server could not find the requested resource")
    }

    pub fn not_found(kind: &ApiKind, name: &str) -> Self {
        Self::about(kind, name, StatusCode::NOT_FOUND, "NotFound", "not found")
    }

    pub fn already_exists(kind: &ApiKind, name: &str) -> Self {
        Self::about(kind, name, StatusCode::CONFLICT, "AlreadyExists", "already exists")
    }

    pub fn conflict(kind: &ApiKind, name: &str) -> Self {
        let what = "has been modified; please apply your changes to the latest version and try again";
        Self::about(kind, name, StatusCode::CONFLICT, "Conflict", what)
    }

    /// `fault` starts with the path of a field.
    pub fn invalid(kind: &ApiKind, name: &str, fault: &str) -> Self {
        let (field, message) = fault.split_once(' ').unwrap_or_default();
        let cause = json!({ "reason": "FieldValueInvalid", "field": field.trim_end_matches(':'), "message": message });
        let details = json!({ "group": kind.group(), "kind": kind.kind, "name": name, "causes": [cause] });
        let message = format!("{} {name:?} is invalid: {fault}", kind.kind);
        Self { details, ..Self::new(StatusCode::UNPROCESSABLE_ENTITY, "Invalid", message) }
    }

    fn about(kind: &ApiKind, name: &str, code: StatusCode, reason: &'static str, what: &str) -> Self {
        let details = json!({ "group": kind.group(), "kind": kind.plural, "name": name });
        Self { details, ..Self::new(code, reason, format_args!("{}.{} {name:?} {what}", kind.plural, kind.group())) }
    }

    /// Clients try again by themselves after this many seconds.
    pub fn retry_after(mut self, seconds: u32) -> Self {
        self.details["retryAfterSeconds"] = seconds.into();
        self
    }

    pub fn status(&self) -> Value {
        let Self { code, reason, message, details } = self;
        let mut status = status("Failure");
        (status["code"], status["reason"], status["message"]) = (code.as_u16().into(), json!(reason), json!(message));
        if !details.is_null() {
            status["details"] = details.clone();
        }
        status
    }

    pub fn into_response(self) -> Response<Body> {
        let mut response = respond(self.code, whole(self.status().to_string()), &[]);
        response.headers_mut().extend(self.details["retryAfterSeconds"].as_u64().map(|it| (RETRY_AFTER, it.into())));
        response
    }
}

pub fn status(outcome: &str) -> Value {
    json!({ "apiVersion": "v1", "kind": "Status", "metadata": {}, "status": outcome })
}

impl From<Problem> for Refusal {
    fn from(problem: Problem) -> Self {
        Self::unavailable(problem.explain())
    }
}

impl From<Failure> for Refusal {
    fn from(failure: Failure) -> Self {
        let problem = failure.problem();
        match &*problem.reason {
            "AlreadyExists" => Self::new(StatusCode::CONFLICT, "AlreadyExists", &problem.message),
            "Conflict" => Self::new(StatusCode::CONFLICT, "Conflict", &problem.message),
            "Forbidden" => Self::forbidden(&problem.message),
            reason::UNAVAILABLE => Self::unavailable(problem.explain()),
            _ => Self::bad_request(problem.explain()),
        }
    }
}
