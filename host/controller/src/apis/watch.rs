//! `watch`.

use std::{sync::Arc, time::Duration};

use futures::stream;
use http::StatusCode;
use http_body_util::{BodyExt, StreamBody};
use hyper::body::{Bytes, Frame};
use serde_json::{Value, json};
use tokio::sync::{OwnedSemaphorePermit, mpsc};
use tokio_util::sync::CancellationToken;

use super::{
    View,
    catalog::{Change, Entry},
    read,
    reply::{Refusal, Reply, respond},
    request::Request,
};

/// The user's rights are checked only as a watch opens.
const LONGEST: Duration = Duration::from_secs(600);

struct Watcher {
    view: Arc<View>,
    request: Request,
    lines: mpsc::Sender<Bytes>,
}

pub async fn start(
    view: &Arc<View>,
    request: Request,
    place: OwnedSemaphorePermit,
    leaving: CancellationToken,
) -> Reply {
    let (version, all) = (request.option("resourceVersion"), request.api.id(&request.namespace, ""));
    let wants_all = match request.option("sendInitialEvents") {
        "" => matches!(version, "" | "0"),
        asked => asked == "true",
    };
    let (initial, position) = match view.catalog.position_of(version).filter(|_| !wants_all) {
        Some(position) => (Vec::new(), Some(position)),
        None => {
            read::catch_up(view, &request, None).await?;
            let (mut entries, position) = view.catalog.list(&all, &all);
            entries.retain(|entry| request.selects(&entry.object));
            // An object's own version tells nothing of the others, and nothing of its past.
            let is_current = |entry: &Entry| entry.object.value()["metadata"]["resourceVersion"] == version;
            let is_known =
                wants_all || version.is_empty() || (request.filter.name().is_some() && entries.iter().any(is_current));
            (if wants_all { entries } else { Vec::new() }, is_known.then_some(position))
        }
    };
    let asked = request.option("timeoutSeconds").parse().ok().filter(|seconds| *seconds > 0).map(Duration::from_secs);
    let (lines, mut receiver) = mpsc::channel(4);
    let watcher = Watcher { view: view.clone(), request, lines };
    tokio::spawn(async move {
        tokio::select! {
            Err(refusal) = watcher.run(initial, position) => watcher.send("ERROR", &refusal.status().to_string()).await,
            () = watcher.lines.closed() => {}
            () = watcher.view.stop.cancelled() => {}
            () = leaving.cancelled() => {}
            () = tokio::time::sleep(asked.map_or(LONGEST, |asked| asked.min(LONGEST))) => {}
        }
        drop(place);
    });
    let frames = stream::poll_fn(move |context| receiver.poll_recv(context).map(|line| Some(Ok(Frame::data(line?)))));
    Ok(respond(StatusCode::OK, StreamBody::new(frames).boxed_unsync(), &[]))
}

impl Watcher {
    async fn run(&self, initial: Vec<Entry>, position: Option<u64>) -> Result<(), Refusal> {
        let (catalog, mut position) = (&self.view.catalog, position.ok_or_else(Refusal::expired)?);
        for entry in initial {
            self.tell(Change { before: None, after: Some(entry) }).await?;
        }
        let is_streamed_list = self.request.option("sendInitialEvents") == "true";
        self.bookmark(position, is_streamed_list.then(|| json!({ "k8s.io/initial-events-end": "true" }))).await;
        let mut updates = catalog.position.subscribe();
        loop {
            drop(updates.wait_for(|now| *now != position).await);
            let (changes, now) = catalog.since(position).ok_or_else(Refusal::expired)?;
            for change in changes {
                self.tell(change).await?;
            }
            position = now;
            self.bookmark(position, None).await;
        }
    }

    async fn tell(&self, Change { before, after }: Change) -> Result<(), Refusal> {
        let Self { view, request, .. } = self;
        let [before, after] = [before, after].map(|entry| entry.filter(|entry| request.selects(&entry.object)));
        let (type_, object) = match (before, after) {
            (None, None) => return Ok(()),
            (Some(old), None) => ("DELETED", old.object.text.clone()),
            (old, Some(new)) => {
                (if old.is_some() { "MODIFIED" } else { "ADDED" }, read::shown(view, request, &new).await?)
            }
        };
        self.send(type_, &request.form.one(&request.api, &object)).await;
        Ok(())
    }

    /// A client resumes from the last version that it saw, and only a bookmark's is a position.
    async fn bookmark(&self, position: u64, annotations: Option<Value>) {
        if self.request.option("allowWatchBookmarks") == "true" {
            let metadata =
                json!({ "resourceVersion": self.view.catalog.version_at(position), "annotations": annotations });
            self.send("BOOKMARK", &self.request.form.bare(&self.request.api, &metadata)).await;
        }
    }

    async fn send(&self, type_: &str, object: &str) {
        let _ = self.lines.send(format!("{{\"type\":\"{type_}\",\"object\":{object}}}\n").into()).await;
    }
}
