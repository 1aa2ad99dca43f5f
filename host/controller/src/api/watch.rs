//! Reads the events of one watch request.

use futures::{AsyncBufReadExt, Stream, StreamExt};
use http::Method;
use rehook_core::{
    json,
    object::{list_at, text_at},
};
use serde::Deserialize;
use serde_json::{Value, value::RawValue};

use super::{Api, ApiError};

/// An object comes as text, since the watch may have it already.
pub(crate) enum WatchEvent {
    Stored(String),
    Deleted(String),
    /// The resource version that the watch has come to.
    Bookmark(String),
}

impl Api {
    pub(crate) async fn watch(
        &self,
        path: &str,
    ) -> Result<impl Stream<Item = Result<WatchEvent, ApiError>> + use<>, ApiError> {
        let reply = self.client.request_stream(self.request(Method::GET, path, None)?);
        Ok(self.in_time(&Method::GET, reply).await?.lines().map(|line| read(&line.map_err(ApiError::no_reply)?)))
    }
}

fn read(line: &str) -> Result<WatchEvent, ApiError> {
    // The usual lines, in the server's own layout. Whoever takes the object checks that it is JSON.
    let usual =
        [r#"{"type":"ADDED","object":"#, r#"{"type":"MODIFIED","object":"#].map(|start| line.strip_prefix(start));
    if let Some(object) = usual.into_iter().flatten().find_map(|rest| rest.strip_suffix('}')) {
        return Ok(WatchEvent::Stored(object.to_owned()));
    }
    let Envelope { r#type, object } = serde_json::from_str(line).map_err(ApiError::no_reply)?;
    let value = || json::parse(object.get()).map_err(ApiError::no_reply);
    match r#type {
        "ERROR" => Err(refusal(&value()?)),
        "BOOKMARK" => Ok(WatchEvent::Bookmark(text_at(&value()?, "/metadata/resourceVersion").to_owned())),
        "DELETED" => Ok(WatchEvent::Deleted(object.get().to_owned())),
        _ => Ok(WatchEvent::Stored(object.get().to_owned())),
    }
}

#[derive(Deserialize)]
struct Envelope<'a> {
    r#type: &'a str,
    #[serde(borrow)]
    object: &'a RawValue,
}

fn refusal(status: &Value) -> ApiError {
    let fields = list_at(status, "/details/causes").iter().map(|cause| text_at(cause, "/field").to_owned()).collect();
    let code = status["code"].as_u64().and_then(|code| code.try_into().ok()).unwrap_or_default();
    ApiError { code, message: text_at(status, "/message").to_owned(), fields }
}
