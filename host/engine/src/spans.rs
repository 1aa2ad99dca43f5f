//! The spans of a reconcile's trace. They cost next to nothing unless they are exported.

use tracing::{Span, field::display};

/// Their target, by which the log leaves them out and the exporter takes nothing else.
pub const SPANS: &str = "rehook::spans";

#[macro_export]
macro_rules! span {
    ($name:literal, $($fields:tt)+) => {
        tracing::info_span!(
            target: $crate::spans::SPANS,
            $name,
            otel.status_code = tracing::field::Empty,
            failure = tracing::field::Empty,
            $($fields)+
        )
    };
}

pub fn fail(span: &Span, reason: impl std::fmt::Display) {
    span.record("otel.status_code", "error").record("failure", display(reason));
}
