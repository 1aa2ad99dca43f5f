//! What the API server's refusals mean.

use kube::core::response::StatusCause;
use rehook_core::{Problem, reason};

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct ApiError {
    /// The HTTP status, or 0 if there was no reply.
    pub code: u16,
    pub message: String,
    /// The fields that the server objected to.
    pub fields: Vec<String>,
}

impl ApiError {
    pub(crate) fn no_reply(cause: impl std::fmt::Display) -> Self {
        Self { code: 0, message: format!("the API server did not answer: {cause}"), fields: Vec::new() }
    }

    pub fn is_missing(&self) -> bool {
        self.code == 404
    }

    /// Whether the object is no longer the one that the request was made for.
    pub fn is_conflict(&self) -> bool {
        self.code == 409 || (self.code == 422 && self.fields.iter().any(|field| field == "metadata.uid"))
    }

    pub fn is_denied(&self) -> bool {
        // Admission answers 403 too, in words of its own.
        let phrases = ["is forbidden: User \"", "is attempting to grant RBAC permissions"];
        self.code == 403 && phrases.iter().any(|phrase| self.message.contains(phrase))
    }

    /// Whether it refuses to change a field that only a new object can have otherwise. Not every 422 does.
    pub fn is_immutable(&self) -> bool {
        const PHRASES: [&str; 6] = [
            "is immutable",
            "may not change",
            "cannot change roleRef",
            "may not be changed",
            "Forbidden: updates to ",
            "failed rule: self == oldSelf",
        ];
        self.code == 422 && !self.is_conflict() && PHRASES.iter().any(|phrase| self.message.contains(phrase))
    }

    /// Whether the server could not reach a webhook. That holds up only the objects that the webhook is for.
    pub fn is_webhook_failure(&self) -> bool {
        self.code == 500
            && ["failed calling webhook", "conversion webhook for"].iter().any(|it| self.message.contains(it))
    }

    /// Whether the server's own validation found fault with some fields. A policy's denial names none.
    pub fn is_invalid(&self) -> bool {
        self.code == 422 && !self.fields.is_empty() && !self.is_conflict() && !self.message.contains("denied")
    }

    /// Whether the same request may well succeed later.
    pub fn is_transient(&self) -> bool {
        // An apply that does not fit the schema is answered with 500.
        let misfit = self.message.contains("typed patch object") || self.message.contains("duplicate entries");
        // So is an object that is too large for etcd.
        let is_too_large = ["request is too large", "larger than max"].iter().any(|it| self.message.contains(it));
        matches!(self.code, 0 | 401 | 408 | 429) || (self.code >= 500 && !misfit && !is_too_large)
    }

    /// `refusal` is the reason to give if the server understood the request and refused it.
    pub fn problem(&self, doing: impl std::fmt::Display, refusal: &str) -> Problem {
        if self.is_denied() {
            let remedy = "run `rehook install` again to restore the rights";
            return Problem::new(reason::NOT_GRANTED, format!("{doing}: {self}; {remedy}"));
        }
        if self.is_webhook_failure() && [reason::CHILD_REJECTED, reason::DELETE_FAILED].contains(&refusal) {
            return Problem::new(reason::WEBHOOK_FAILED, format!("{doing}: {self}"));
        }
        Problem::new(if self.is_transient() { reason::UNAVAILABLE } else { refusal }, format!("{doing}: {self}"))
    }
}

impl From<kube::Error> for ApiError {
    fn from(error: kube::Error) -> Self {
        let kube::Error::Api(status) = error else { return Self::no_reply(rehook_connect::cause(&error)) };
        let causes = status.details.iter().flat_map(|details| &details.causes);
        let fields = causes.clone().map(|cause| cause.field.clone()).filter(|field| !field.is_empty()).collect();
        let shorten =
            |message: String, cause: &StatusCause| message.replace(&cause.message, &without_dump(&cause.message));
        Self { code: status.code, message: causes.fold(status.message.clone(), shorten), fields }
    }
}

/// The server repeats a whole structure that it refuses, or adds a diff of it. Either may hold an earlier password,
/// which no mask knows.
fn without_dump(cause: &str) -> String {
    let cause = cause.lines().next().unwrap_or_default();
    let Some((fault, value)) = cause.split_once(" value: ") else { return cause.to_owned() };
    let (mut depth, mut is_quoted, mut is_escaped, mut is_structure) = (0, false, false, false);
    for (at, char) in value.char_indices() {
        match char {
            _ if is_escaped => is_escaped = false,
            '\\' => is_escaped = true,
            '"' => is_quoted = !is_quoted,
            _ if is_quoted => {}
            '{' | '[' => (depth, is_structure) = (depth + 1, true),
            '}' | ']' => depth -= 1,
            ':' if depth == 0 && is_structure => return format!("{fault} value{}", &value[at..]),
            ':' if depth == 0 => break,
            _ => {}
        }
    }
    if is_structure { format!("{fault} value") } else { cause.to_owned() }
}

/// The server's words about a Secret may quote its data.
pub(super) fn without_values(error: ApiError) -> ApiError {
    let is_over_quota = error.code == 403 && error.message.contains("is forbidden: exceeded quota: ");
    if error.code == 0 || error.is_missing() || error.is_denied() || is_over_quota {
        return error;
    }
    if error.is_webhook_failure() {
        return ApiError {
            message: "failed calling webhook (its words are withheld, as they may quote the Secret)".into(),
            ..error
        };
    }
    let code = if error.code >= 500 && !error.is_transient() { 400 } else { error.code };
    let fields = if error.fields.is_empty() { String::new() } else { format!(" about {}", error.fields.join(", ")) };
    let cause = if error.is_immutable() { ", which is immutable" } else { "" };
    let message =
        format!("the server answered {code}{fields}{cause} (its words are withheld, as they may quote the Secret)");
    ApiError { code, message, ..error }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_keeps_a_single_value_and_no_structure() {
        for (cause, kept) in [
            (r#"Invalid value: {"env":["a\"}: old"]}: field is immutable"#, "Invalid value: field is immutable"),
            (r#"Invalid value: core.Spec{Env:[]string{"old"}}: it is fixed"#, "Invalid value: it is fixed"),
            (r#"Duplicate value: {"name":"old"}"#, "Duplicate value"),
            ("Forbidden: it may not change\n- \"old\"\n+ \"new\"", "Forbidden: it may not change"),
            (r#"Invalid value: "A{": use [a-z]: no more"#, r#"Invalid value: "A{": use [a-z]: no more"#),
        ] {
            assert_eq!(without_dump(cause), kept);
        }
    }
}
