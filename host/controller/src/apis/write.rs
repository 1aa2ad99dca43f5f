//! `create`, `update`, `patch` and `delete`: asks the hook, performs its effects, and replies with what is then listed.

use std::{sync::Arc, time::Duration};

use http::StatusCode;
use jiff::Timestamp;
use rehook_core::{
    Problem, json, names,
    object::{ApiKind, ObjectId, claim::FOREGROUND_FINALIZER, labels::is_dns_name, list_at, live::Live, text_at},
    ownership::target::MUST_NOT_EXIST,
    policy::webhook::Operation,
    reason,
};
use rehook_engine::{
    capability::{EffectError, Performed},
    hooks::{ApiWrite, Failure},
    serve::Plan,
};
use serde_json::{Value, json};

use super::{
    Served, View,
    catalog::{Entry, InGroup},
    front_proxy::Attributes,
    patch, read,
    received::{check_preconditions, receive},
    reply::{self, Refusal, Reply, respond, whole},
    request::Request,
};
use crate::{api::ApiError, cache::Purpose};

/// Each lost race with another replica, or with someone else's push, costs one.
const ATTEMPTS: u32 = 8;
const ORPHAN_FINALIZER: &str = "orphan";

struct Write<'a> {
    view: &'a Arc<View>,
    request: &'a Request,
    media_type: &'a str,
    /// An object, a patch, or the options of a deletion.
    body: Value,
}

/// A request as the hook gets it.
struct Change {
    operation: Operation,
    object: Value,
    warnings: Vec<String>,
}

enum Stop {
    /// What the hook read has changed.
    Stale,
    Refused(Refusal),
}

impl<T: Into<Refusal>> From<T> for Stop {
    fn from(refusal: T) -> Self {
        Self::Refused(refusal.into())
    }
}

pub async fn perform(view: &Arc<View>, request: &Request, media_type: &str, body: &[u8]) -> Reply {
    let write = Write { view, request, media_type, body: patch::decode(media_type, body)? };
    for attempt in 0..ATTEMPTS {
        match write.attempt().await {
            Err(Stop::Stale) => tokio::time::sleep(Duration::from_millis(10 << attempt)).await,
            Err(Stop::Refused(refusal)) => return Err(refusal),
            Ok(response) => return Ok(response),
        }
    }
    Err(Refusal::conflict(&request.api.kind, &request.name))
}

impl Write<'_> {
    fn is_dry_run(&self) -> bool {
        !self.request.option("dryRun").is_empty()
            || (self.request.verb == "delete" && !list_at(&self.body, "/dryRun").is_empty())
    }

    async fn attempt(&self) -> Result<http::Response<reply::Body>, Stop> {
        let (Self { view, request, .. }, kind) = (self, &self.request.api.kind);
        // All of the namespace, since the hook may look up any of its objects.
        read::catch_up(view, request, None).await?;
        let parent_id = self.parent_of(view.catalog.find(&request.id()))?;
        let _turn = view.writing.lock(&parent_id).await;
        view.refresh(&parent_id).await;
        let missing =
            || Refusal::bad_request(format_args!("there is no {parent_id} that the plugin serves; create it"));
        let old = match view.catalog.find(&request.id()) {
            Some(entry) if entry.part.parent != parent_id => return Err(Stop::Stale),
            Some(entry) => Some(json::parse(&read::filled(view, request, &entry).await?).unwrap_or_default()),
            None if self.may_create() => None,
            None => return Err(Refusal::not_found(kind, &request.name).into()),
        };
        let parent = view.parent(&parent_id).ok_or_else(missing)?;
        let Change { operation, object, mut warnings } = self.change(&parent, old.as_ref()).await?;
        if operation == Operation::Create {
            self.check_creation(&ObjectId::of(&object)).await?;
        }
        if operation != Operation::Update && self.is_terminating().await? {
            // The objects go with their parents, and what they were derived from stays as it is.
            return match operation {
                Operation::Create => {
                    Err(Refusal::forbidden(format_args!("the namespace {} is being deleted", request.namespace)).into())
                }
                _ => Ok(reply::ok(&reply::status("Success"))?),
            };
        }

        let plan = self.plan(&parent, operation, &object, old.as_ref()).await?;
        let id = plan.shown.as_ref().map_or_else(|| request.id(), |shown| shown.id.clone());
        if operation == Operation::Create {
            let unshown =
                || Problem::new(reason::INVALID_RESULT, "the hook did not show the new object; fix the plugin");
            self.check_creation(&plan.shown.as_ref().ok_or_else(unshown)?.id).await?;
        }
        warnings.extend(plan.warnings.iter().cloned());
        let mut shown = plan.shown.as_ref().map(|shown| shown.text.clone());
        if !self.is_dry_run() {
            let performed = self.carry_out(&parent, &plan).await;
            view.refresh(&parent.id).await;
            performed?;
            // The write is done, so from here on nothing may say otherwise.
            let is_current = !view.problems(&request.api.parent, &request.namespace).contains_key(&parent.id);
            if let Some(entry) = view.catalog.find(&id).filter(|_| is_current || plan.effects.is_empty()) {
                shown = read::filled(view, request, &entry).await.ok().or(shown);
            }
        }
        let text = match shown.filter(|_| operation != Operation::Delete) {
            Some(object) => request.form.one(&request.api, &object),
            None if request.verb == "delete" => reply::status("Success").to_string(),
            None => request.form.one(&request.api, &json::text(&object)),
        };
        Ok(respond(
            if operation == Operation::Create { StatusCode::CREATED } else { StatusCode::OK },
            whole(text),
            &warnings,
        ))
    }

    fn may_create(&self) -> bool {
        let Request { verb, api, subresource, .. } = self.request;
        *verb == "create" || (self.media_type == patch::APPLY && api.parent_pointer.is_some() && subresource.is_empty())
    }

    fn parent_of(&self, existing: Option<Entry>) -> Result<ObjectId, Refusal> {
        let Request { api, namespace, name, .. } = self.request;
        if let Some(entry) = existing {
            return Ok(entry.part.parent.clone());
        }
        let Some(pointer) = api.parent_pointer.as_ref().filter(|_| self.may_create()) else {
            self.view.check_absent(&self.request.id())?;
            return Err(Refusal::not_found(&api.kind, name));
        };
        match text_at(&self.body, pointer) {
            parent if is_dns_name(parent) => Ok(ObjectId::new(api.parent.group(), &api.parent.kind, namespace, parent)),
            _ => {
                let fault = format!("{} must name a {}", pointer[1..].replace('/', "."), api.parent.kind);
                Err(Refusal::invalid(&api.kind, text_at(&self.body, "/metadata/name"), &fault))
            }
        }
    }

    /// Finalizers work as on a stored object: they turn a deletion into an update, and the last one's removal into the
    /// deletion.
    async fn change(&self, parent: &Arc<Live>, old: Option<&Value>) -> Result<Change, Stop> {
        let (Self { request, body, .. }, is_deleting) =
            (self, |it: &Value| it["metadata"]["deletionTimestamp"].is_string());
        let Some(old) = old else {
            let (object, warnings) = receive(request, body.clone(), None)?;
            return Ok(Change { operation: Operation::Create, object, warnings });
        };
        let (mut object, warnings) = match request.verb {
            "update" => receive(request, body.clone(), Some(old))?,
            "patch" => receive(request, patch::apply(self.media_type, body, old.clone())?, Some(old))?,
            _ => check_preconditions(request, &body["preconditions"], old).map(|()| (old.clone(), Vec::new()))?,
        };
        let mut finalizers = list_at(&object, "/metadata/finalizers").to_vec();
        if request.verb == "delete" && !is_deleting(old) {
            let policy = body["propagationPolicy"].as_str().unwrap_or(request.option("propagationPolicy"));
            finalizers.extend((policy == "Foreground").then(|| FOREGROUND_FINALIZER.into()));
            finalizers
                .extend((policy == "Orphan" || body["orphanDependents"] == true).then(|| ORPHAN_FINALIZER.into()));
            if !finalizers.is_empty() && !self.is_terminating().await? {
                // A deletion that the hook would refuse must not begin.
                self.plan(parent, Operation::Delete, old, Some(old)).await?;
                object["metadata"]["finalizers"] = finalizers.into();
                object["metadata"]["deletionTimestamp"] = format!("{:.0}", Timestamp::now()).into();
                return Ok(Change { operation: Operation::Update, object, warnings });
            }
            return Ok(Change { operation: Operation::Delete, object, warnings });
        }
        let operation = if is_deleting(old) && finalizers.is_empty() { Operation::Delete } else { Operation::Update };
        Ok(Change { operation, object, warnings })
    }

    async fn check_creation(&self, id: &ObjectId) -> Result<(), Refusal> {
        if self.view.catalog.find(id).is_some() {
            return Err(Refusal::already_exists(&self.request.api.kind, &id.name));
        }
        if self.request.verb == "create" {
            return Ok(());
        }
        self.view
            .front_proxy
            .authorize(&self.request.user, &Attributes { verb: "create", ..self.request.attributes() })
            .await
    }

    async fn is_terminating(&self) -> Result<bool, Problem> {
        if self.request.namespace.is_empty() {
            return Ok(false);
        }
        let id = ObjectId::new("", "Namespace", "", &self.request.namespace);
        let namespace = self.view.served.runtime.reread(&ApiKind::new("v1", "Namespace", "namespaces"), &id).await?;
        Ok(namespace.is_none_or(|namespace| namespace.deleting))
    }

    async fn plan(
        &self,
        parent: &Arc<Live>,
        operation: Operation,
        object: &Value,
        old: Option<&Value>,
    ) -> Result<Plan, Stop> {
        let Self { view, request, .. } = self;
        let write = ApiWrite {
            operation,
            old_object: old.map(|old| json::text(old).into()),
            subresource: request.subresource.clone(),
            user: json!(request.user).to_string().into(),
            served: Arc::new(InGroup(view.catalog.clone(), request.api.kind.group().into())),
        };
        let plan = view.served.once(parent).hooks().write(object, write).await?;
        for subresource in &plan.required_subresources {
            view.front_proxy
                .authorize(&request.user, &Attributes { verb: "update", subresource, ..request.attributes() })
                .await?;
        }
        Ok(plan)
    }

    async fn carry_out(&self, parent: &Arc<Live>, plan: &Plan) -> Result<(), Stop> {
        let (view, runtime) = (self.view, &self.view.served.runtime);
        let failed = |id: &ObjectId, error: ApiError| match error.is_conflict() {
            true => Stop::Stale,
            false => error.problem(format_args!("writing {id}"), reason::CHILD_REJECTED).into(),
        };
        for (kind, object) in &plan.stored {
            let stored =
                store(&view.served, kind, object).await.map_err(|error| failed(&ObjectId::of(object), error))?;
            view.stored(&runtime.cache.wrote(Purpose::Lookups, stored, &Served::nobody()));
        }
        for effect in &plan.effects {
            let performed = runtime.fetches(&view.served.revision.settings)?.perform(&**effect, &parent.id).await;
            view.outdate(&parent.id);
            match performed {
                Ok(Performed::AlreadyDone) => {}
                Ok(Performed::Changed(what)) => {
                    tracing::info!(plugin = runtime.plugin, parent = %parent.id, user = self.request.user.username, "{what}");
                    self.tell_replicas(parent).await;
                }
                Err(EffectError::Conflict(_)) => return Err(Stop::Stale),
                Err(EffectError::Failed(problem)) => return Err(Failure::from(problem).into()),
            }
        }
        for (kind, object) in &plan.removed {
            let object = Live::new(object.clone());
            match runtime.api.delete(kind, &object).await {
                Ok(_) => runtime.cache.deleted(Purpose::Lookups, &object, &Served::nobody()),
                Err(error) if plan.effects.is_empty() => return Err(failed(&object.id, error)),
                Err(error) => tracing::warn!(plugin = runtime.plugin, object = %object.id, %error, "it is left behind"),
            }
            view.stored(&object);
        }
        Ok(())
    }

    /// Without this they would learn of the push only at their next poll.
    async fn tell_replicas(&self, parent: &Live) {
        let runtime = &self.view.served.runtime;
        let note = json!({ "metadata": { "annotations": { names::PUSHED_ANNOTATION: Timestamp::now() } } });
        match runtime.api.merge(&self.request.api.parent, &parent.id, names::NOTES_MANAGER, &note).await {
            Ok(noted) => drop(runtime.cache.wrote(Purpose::Parents, noted, &parent.id)),
            Err(error) => {
                tracing::warn!(plugin = runtime.plugin, parent = %parent.id, %error, "other replicas may lag")
            }
        }
    }
}

/// Writes an object, provided that it is as the hook read it.
pub async fn store(served: &Served, kind: &ApiKind, object: &Value) -> Result<Live, ApiError> {
    let mut object = object.clone();
    if text_at(&object, "/metadata/resourceVersion").is_empty() {
        object["metadata"]["resourceVersion"] = MUST_NOT_EXIST.into();
    }
    served.runtime.api.apply(kind, names::FIELD_MANAGER, &object).await
}
