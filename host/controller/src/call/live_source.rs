//! Answers an admission hook's look-ups from the server. A cache could lag behind an object that the same user has just
//! written, and no later pass would mend the verdict.

use std::{collections::HashMap, sync::Arc};

use parking_lot::Mutex;
use rehook_core::{
    Problem,
    object::{ApiKind, ObjectId, ServedKind, is_custom_group, live::Live},
    reason,
};
use rehook_engine::capability::{AnyFetch, Fetched, Pending, Query, Source, Unanswered};

use crate::{
    api::Api,
    cache::{Discovery, in_any_version},
};

/// By question.
type Answers<T> = Arc<Mutex<HashMap<String, Result<T, Problem>>>>;

/// Copies share their answers, so that a call which starts over finds what it asked for.
#[derive(Clone)]
pub struct LiveSource {
    api: Api,
    /// Remembers the built-in kinds, which do not come and go.
    discovery: Discovery,
    kinds: Answers<Option<ServedKind>>,
    other_versions: Answers<Option<String>>,
    objects: Answers<Vec<Arc<Live>>>,
}

impl LiveSource {
    pub fn new(api: Api, discovery: Discovery) -> Self {
        let (kinds, other_versions, objects) = Default::default();
        Self { api, discovery, kinds, other_versions, objects }
    }
}

fn answer<T: Clone + Send + 'static>(
    answers: &Answers<T>,
    question: String,
    ask: impl Future<Output = Result<T, Problem>> + Send + 'static,
) -> Result<T, Unanswered> {
    if let Some(known) = answers.lock().get(&question) {
        return Ok(known.clone()?);
    }
    let answers = answers.clone();
    Err(Unanswered::Pending(Pending::on(async move {
        let answer = ask.await;
        answers.lock().insert(question, answer);
    })))
}

fn out_of_reach() -> Unanswered {
    let message = "an admission hook reads only the cluster, as a request waits for it; read this in `reconcile`";
    Problem::new(reason::INVALID_REQUEST, message).into()
}

impl Source for LiveSource {
    fn kind(&self, api_version: &str, kind: &str) -> Result<Option<ServedKind>, Unanswered> {
        if let Some(Ok(Some(served))) = self.discovery.known(api_version, kind) {
            return Ok(Some(served));
        }
        let (discovery, wanted) = (self.discovery.clone(), ApiKind::new(api_version, kind, ""));
        answer(&self.kinds, wanted.to_string(), async move {
            if !is_custom_group(wanted.group())
                && let Ok(Some(served)) = discovery.find(&wanted.api_version, &wanted.kind).await
            {
                return Ok(Some(served));
            }
            Ok(discovery.resource(&wanted.api_version, &wanted.kind).await?.map(|resource| resource.kind))
        })
    }

    fn other_version(&self, api_version: &str, kind: &str) -> Result<Option<String>, Unanswered> {
        let (discovery, wanted) = (Discovery::new(self.api.clone()), ApiKind::new(api_version, kind, ""));
        if wanted.group().is_empty() {
            return Ok(None);
        }
        answer(&self.other_versions, wanted.to_string(), async move {
            Ok(discovery.find(&in_any_version(&wanted.api_version), &wanted.kind).await?.map(|it| it.api.api_version))
        })
    }

    fn track_kind(&self, _: &str, _: &str) {}

    fn objects(&self, kind: &ApiKind, query: &Query) -> Result<Vec<Arc<Live>>, Unanswered> {
        let (api, kind, query) = (self.api.clone(), kind.clone(), query.clone());
        let selector =
            if let Query::List { selector_text, .. } = &query { selector_text.clone() } else { String::new() };
        let question = format!("{} {} {selector}", kind.api_version, query.subject().path());
        answer(&self.objects, question, async move {
            let found = match &query {
                Query::Object(id) => api.get_live(&kind, id).await.map(Vec::from_iter),
                Query::List { place, .. } => {
                    let listed = api.list(&kind, &place.namespace, &[("labelSelector", &selector)], |it| it).await;
                    listed.map(|(objects, _)| objects)
                }
            };
            let mut found =
                found.map_err(|error| error.problem(format_args!("looking up {kind}"), reason::UNAVAILABLE))?;
            found.retain(|object| query.matches(object));
            found.sort_by(|a, b| a.id.cmp(&b.id));
            Ok(found.into_iter().map(Arc::new).collect())
        })
    }

    fn secret_version(&self, _: &ObjectId) -> Result<Option<String>, Unanswered> {
        Err(out_of_reach())
    }

    fn fetch(&self, _: AnyFetch, _: Option<u32>) -> Result<Fetched, Unanswered> {
        Err(out_of_reach())
    }
}
