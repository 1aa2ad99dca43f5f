//! A request that changes something, as an action.

use futures::future::BoxFuture;
use http::{Method, StatusCode};
use rehook_core::{Problem, object::ObjectId, policy::grants::Grants, reason, result::outcomes::MOST_OUTPUT_BYTES};
use rehook_engine::capability::{Attempt, Reply, Task};
use rehook_formats::reference::authority;
use serde_json::{Value, json};

use super::{
    client::{Exchange, Http},
    login::check_consent,
    request::{Request, invalid, parse_url},
};

#[derive(Debug)]
pub struct Send {
    pub method: String,
    pub request: Request,
}

impl Send {
    fn verb(&self) -> Result<Method, Problem> {
        // TRACE would have the server repeat the login.
        let verb = self.method.parse().ok().filter(|verb| ![Method::CONNECT, Method::TRACE].contains(verb));
        verb.filter(|_| self.method.bytes().all(|byte| byte.is_ascii_uppercase()))
            .ok_or_else(|| invalid("its method must be one such as POST"))
    }
}

impl Task for Send {
    fn to_json(&self) -> Value {
        let mut request = self.request.to_json();
        request["method"] = json!(self.method);
        json!({ "send": request })
    }

    fn describe(&self) -> String {
        format!("send {} to {}", self.method, self.request.in_words())
    }

    fn check(&self, grants: &Grants, parent: &ObjectId, _: &str) -> Result<(), Problem> {
        self.verb()?;
        self.request.check(&grants.remote.http_actions, grants, parent).map_err(|problem| match &*problem.reason {
            reason::NOT_GRANTED if problem.message.contains("HTTP hosts") => {
                Problem { message: problem.message + ", under httpActions", ..problem }
            }
            _ => problem,
        })
    }

    fn subject(&self) -> Option<String> {
        Some(self.request.origin())
    }

    fn attempt<'a>(&'a self, attempt: &'a Attempt) -> BoxFuture<'a, Result<Reply, Problem>> {
        Box::pin(async move {
            let (plugin, request, host) = (&*attempt.plugin, &self.request, authority(&parse_url(&self.request.url)?));
            let body = attempt
                .input(|secret| check_consent(plugin, secret, &host, &plugin.grants.remote.http_actions))
                .await?;
            let (secret, action) = (request.secret(&attempt.parent.id), Some((attempt, self.verb()?, body)));
            let namespace = &attempt.parent.id.namespace;
            let exchange =
                Exchange { plugin, namespace, request, secret, action, most_bytes: MOST_OUTPUT_BYTES as u64 };
            let answer = plugin.client::<Http>()?.exchange(exchange).await?;
            let (status, output) = (answer.status, answer.masked_body());
            let remedy = if status.is_redirection() { ", and an action follows no redirect" } else { "" };
            Ok(Reply {
                is_success: status.is_success() || status == StatusCode::SEE_OTHER,
                code: Some(status.as_u16().into()),
                message: format!("{} {} answered {status}{remedy}", self.method, request.in_words()),
                // Any other failure may come after the work is done.
                had_no_effect: matches!(status.as_u16(), 307 | 308 | 400..=499),
                complaint: output.as_deref().map(String::from_utf8_lossy).unwrap_or_default().into(),
                retry_after: answer.retry_after,
                output,
            })
        })
    }
}
