//! Lists page by page, so that only one page is ever held in full.
//!
//! The server counts a page in objects. To bound it in bytes, a page that turns out too large is dropped half read,
//! and asked for again with fewer objects.

use futures::AsyncReadExt;
use http::{HeaderValue, Method, header::ACCEPT};
use rehook_core::{
    json,
    object::{ApiKind, live::Live, text_at},
};
use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};

use super::{Api, ApiError, collection_path, with_query};

const PAGE_OBJECTS: u32 = 250;
const PAGE_BYTES: usize = 4 << 20;

const WHOLE: &str = "application/json";
/// A server that cannot leave out the rest sends it all.
const METADATA: &str = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";

#[derive(Deserialize)]
struct Page<'a> {
    #[serde(default)]
    metadata: Value,
    #[serde(borrow)]
    items: Option<Vec<&'a RawValue>>,
}

impl Api {
    /// Gives the list's resource version too.
    pub(crate) async fn list<T>(
        &self,
        kind: &ApiKind,
        namespace: &str,
        selectors: &[(&str, &str)],
        convert: impl Fn(Live) -> T,
    ) -> Result<(Vec<T>, String), ApiError> {
        self.list_as(WHOLE, kind, namespace, selectors, |item| {
            Live::parse_item(item, kind).map(|it| convert(self.verified(it)))
        })
        .await
    }

    /// As [`Self::list`], with only each object's metadata.
    pub(crate) async fn list_metadata<T>(
        &self,
        kind: &ApiKind,
        namespace: &str,
        selectors: &[(&str, &str)],
        convert: impl Fn(Value) -> T,
    ) -> Result<(Vec<T>, String), ApiError> {
        let read = |item: &str| {
            let metadata = json::parse(item)?.get_mut("metadata").map(Value::take);
            Ok(convert(json!({ "apiVersion": kind.api_version, "kind": kind.kind, "metadata": metadata })))
        };
        self.list_as(METADATA, kind, namespace, selectors, read).await
    }

    async fn list_as<T>(
        &self,
        form: &'static str,
        kind: &ApiKind,
        namespace: &str,
        selectors: &[(&str, &str)],
        read: impl Fn(&str) -> serde_json::Result<T>,
    ) -> Result<(Vec<T>, String), ApiError> {
        let (mut items, mut next, mut limit) = (Vec::new(), String::new(), PAGE_OBJECTS);
        loop {
            let count = limit.to_string();
            let query = [selectors, &[("limit", &count), ("continue", &next)]].concat();
            let path = with_query(&collection_path(kind, namespace), &query);
            // No page is smaller than one object.
            let Some(text) = self.page(form, &path, if limit == 1 { usize::MAX } else { PAGE_BYTES }).await? else {
                limit = (limit / 8).max(1);
                continue;
            };
            if text.len() < PAGE_BYTES / 4 {
                limit = (limit * 2).min(PAGE_OBJECTS);
            }
            let page: Page<'_> = serde_json::from_str(&text).map_err(ApiError::no_reply)?;
            for item in page.items.into_iter().flatten().filter(|item| item.get().starts_with('{')) {
                items.push(read(item.get()).map_err(ApiError::no_reply)?);
                tokio::task::consume_budget().await;
            }
            next = text_at(&page.metadata, "/continue").to_owned();
            if next.is_empty() {
                return Ok((items, text_at(&page.metadata, "/resourceVersion").to_owned()));
            }
        }
    }

    /// Gives nothing if the page has `most` bytes or more.
    async fn page(&self, form: &'static str, path: &str, most: usize) -> Result<Option<String>, ApiError> {
        let mut request = self.request(Method::GET, path, None)?;
        request.headers_mut().insert(ACCEPT, HeaderValue::from_static(form));
        self.in_time::<_, ApiError>(&Method::GET, async {
            let mut bytes = Vec::new();
            let mut body = std::pin::pin!(self.client.request_stream(request).await?.take(most as u64));
            body.read_to_end(&mut bytes).await.map_err(ApiError::no_reply)?;
            (bytes.len() < most).then(|| String::from_utf8(bytes).map_err(ApiError::no_reply)).transpose()
        })
        .await
    }
}
