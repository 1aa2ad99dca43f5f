//! `get` and `list`.

use std::{sync::Arc, time::Duration};

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use futures::{StreamExt, stream};
use http::StatusCode;
use rehook_core::{Problem, object::ObjectId, reason};
use serde_json::json;
use tokio::time::timeout;

use super::{
    View,
    catalog::Entry,
    reply::{Refusal, Reply, respond, whole},
    request::Request,
};

/// How long a request waits for a parent that is being read. Clients then ask again by themselves.
const PATIENCE: Duration = Duration::from_secs(20);
const PAGE_MIB: usize = 32;
const FILLS_AT_ONCE: usize = 4;

/// As [`View::catch_up`], for the parents that a request is about.
pub async fn catch_up(view: &Arc<View>, request: &Request, parent: Option<&str>) -> Result<(), Refusal> {
    let caught_up = timeout(PATIENCE, view.catch_up(&request.api.parent, &request.namespace, parent)).await;
    Ok(caught_up.map_err(|_| Refusal::unavailable("the objects are still being read; try again").retry_after(1))??)
}

/// Absent only if it is known not to exist.
pub async fn find(view: &Arc<View>, request: &Request) -> Result<Option<Entry>, Refusal> {
    let id = request.id();
    if let Some(known) = view.catalog.find(&id) {
        catch_up(view, request, Some(&known.part.parent.name)).await?;
        if let Some(entry) = view.catalog.find(&id) {
            return Ok(Some(entry));
        }
    }
    catch_up(view, request, None).await?;
    view.catalog.find(&id).map_or_else(|| Ok(view.check_absent(&id).map(|()| None)?), |entry| Ok(Some(entry)))
}

/// The whole object, as JSON text.
pub async fn filled(view: &View, request: &Request, entry: &Entry) -> Result<Arc<str>, Problem> {
    if !request.api.in_outline {
        return Ok(entry.object.text.clone());
    }
    let gone = || Problem::new(reason::UNAVAILABLE, format!("{} has just gone; ask again", entry.part.parent));
    let parent = view.parent(&entry.part.parent).ok_or_else(gone)?;
    let filled = view.served.once(&parent).hooks().fill(&entry.object).await;
    Ok(filled.map_err(|problem| problem.about(&entry.object.id))?.text)
}

/// As much of the object as the request's form shows.
pub async fn shown(view: &View, request: &Request, entry: &Entry) -> Result<Arc<str>, Problem> {
    if request.form.needs_all() { filled(view, request, entry).await } else { Ok(entry.object.text.clone()) }
}

/// Names each parent whose objects may be missing or out of date.
pub fn warnings(view: &View, request: &Request, only: Option<&ObjectId>) -> Vec<String> {
    let problems = view.problems(&request.api.parent, &request.namespace).into_iter();
    let warning = |(id, problem): (ObjectId, Problem)| {
        format!("{id} cannot be read, so its objects may be missing or out of date: {}", problem.explain())
    };
    problems.filter(|(id, _)| only.is_none_or(|only| only == id)).map(warning).collect()
}

pub async fn get(view: &Arc<View>, request: &Request) -> Reply {
    let entry = find(view, request).await?.ok_or_else(|| Refusal::not_found(&request.api.kind, &request.name))?;
    let text = request.form.one(&request.api, &shown(view, request, &entry).await?);
    Ok(respond(StatusCode::OK, whole(text), &warnings(view, request, Some(&entry.part.parent))))
}

/// A later page shows the objects as they are by then. It has the first page's version, so a watch misses nothing.
pub async fn list(view: &Arc<View>, request: &Request) -> Reply {
    let place = request.api.id(&request.namespace, "");
    let (version, start) = match request.option("continue") {
        "" => catch_up(view, request, None).await.map(|()| (None, place.clone()))?,
        token => {
            let token = URL_SAFE_NO_PAD.decode(token).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
            let [version, namespace, name]: [String; 3] =
                token.ok_or_else(|| Refusal::bad_request("the continue token is malformed"))?;
            if view.catalog.position_of(&version).is_none() {
                catch_up(view, request, None).await?;
            }
            (Some(version), request.api.id(&namespace, &name))
        }
    };
    let (entries, position) = view.catalog.list(&place, &start);
    let version = version.unwrap_or_else(|| view.catalog.version_at(position));
    let limit = request.option("limit").parse().ok().filter(|limit: &usize| *limit > 0);
    let entries = entries.iter().filter(|entry| request.selects(&entry.object));
    let entries: Vec<&Entry> = entries.take(limit.map_or(usize::MAX, |limit| limit.saturating_add(1))).collect();

    let fills: Vec<_> =
        entries.iter().take(limit.unwrap_or(usize::MAX)).map(|entry| shown(view, request, entry)).collect();
    let (mut fills, mut objects, mut bytes) = (stream::iter(fills).buffered(FILLS_AT_ONCE), Vec::new(), 0);
    while bytes < PAGE_MIB << 20
        && let Some(object) = fills.next().await
    {
        bytes += objects.push_mut(object?).len();
    }
    let mut metadata = json!({ "resourceVersion": version });
    if objects.len() < entries.len() {
        if limit.is_none() {
            return Err(Refusal::bad_request(format_args!(
                "the list has over {PAGE_MIB} MiB; ask for pages, with a limit"
            )));
        }
        let last = &entries[objects.len() - 1].object.id;
        metadata["continue"] = URL_SAFE_NO_PAD.encode(json!([version, last.namespace, last.name]).to_string()).into();
    }
    let text = request.form.list(&request.api, &Vec::from_iter(objects.iter().map(|it| &**it)), &metadata);
    Ok(respond(StatusCode::OK, whole(text), &warnings(view, request, None)))
}
