//! Has the server try manifests, and store nothing.

use http::{Request, header::CONTENT_TYPE};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use rehook_core::{
    Problem,
    digest::fingerprint,
    json, names,
    object::{ObjectId, ObjectRef, manifest, text_at},
    policy::grants::{Scope, Verbs},
    problem::truncate,
    reason,
};
use rehook_engine::capability::{Fetch, FindKind, Lifetime, PluginContext, Read, Reader, Unanswered};
use serde_json::{Value, json};

pub const DRY_RUN: &str = "dryRun";

/// JSON texts.
pub struct DryRun(pub Vec<String>);

/// Each object with its path and its body.
#[derive(PartialEq, Eq, Hash)]
pub struct Trial(Vec<(ObjectId, String, String)>);

impl Read for DryRun {
    type Answer = ();
    type Checked = Trial;

    fn name(&self) -> &'static str {
        DRY_RUN
    }

    fn arguments(&self, _: &ObjectId) -> Value {
        json!({ "manifests": fingerprint(self.0.concat()) })
    }

    fn describe(&self) -> String {
        format!("a dry run of {} manifests", self.0.len())
    }

    fn summarize(&self, (): &()) -> String {
        "accepted".into()
    }

    fn check(&self, reader: &Reader) -> Result<Trial, Unanswered> {
        let checked = |text: &String| -> Result<_, Unanswered> {
            let invalid = |why| Problem::new(reason::INVALID_REQUEST, why);
            let object = json::parse(text).map_err(|why| invalid(format!("a manifest is no JSON: {why}")))?;
            let [api_version, kind, namespace, name] =
                ["/apiVersion", "/kind", "/metadata/namespace", "/metadata/name"]
                    .map(|at| text_at(&object, at).to_owned());
            let target = ObjectRef { api_version, kind, name, namespace: Some(namespace).filter(|it| !it.is_empty()) };
            manifest::check_reference(&target).map_err(invalid)?;
            FindKind { api_version: &target.api_version, kind: &target.kind }.check(reader)?;
            let unserved = format!("{} is not served in {}; install its CRD", target.kind, target.api_version);
            let served = reader
                .kind(&target.api_version, &target.kind)?
                .ok_or(Problem::new(reason::CHILD_REJECTED, unserved))?;
            let id = target.resolve(served.namespaced, &reader.parent.namespace);
            // The server's words about a Secret may quote the data that it has now.
            if id.is_secret() {
                return Err(invalid("a Secret cannot be tried; leave it out".into()).into());
            }
            reader.grants.check(
                Verbs::MANAGE,
                &served.api,
                &Scope::new(&id.namespace, &id.name),
                &reader.parent.namespace,
            )?;
            let root = if served.api.group().is_empty() { "api" } else { "apis" };
            let place = if served.namespaced { format!("/namespaces/{}", id.namespace) } else { String::new() };
            let (plural, name) = (&served.api.plural, utf8_percent_encode(&id.name, NON_ALPHANUMERIC));
            let path = format!("/{root}/{}{place}/{plural}/{name}", target.api_version);
            let mut object = object.clone();
            manifest::drop_nulls(&mut object);
            Ok((id, path, json::escaped(json::text(&object))))
        };
        self.0.iter().map(checked).collect::<Result<_, _>>().map(Trial)
    }

    fn ask(&self, trial: Trial, reader: &Reader) -> Result<(), Unanswered> {
        match reader.fetch(trial, None) {
            // Offline there is no server to refuse anything.
            Ok(_) | Err(Unanswered::Unknown) => Ok(()),
            Err(why) => Err(why.retried_if(|_| true)),
        }
    }
}

impl Fetch for Trial {
    type Output = ();

    fn lifetime(&self) -> Lifetime<'_> {
        Lifetime::Changing { subject: DRY_RUN }
    }

    async fn fetch(&self, plugin: &PluginContext) -> Result<(), Problem> {
        for (id, path, body) in &self.0 {
            let request = Request::patch(format!("{path}?dryRun=All&force=true&fieldManager={}", names::FIELD_MANAGER));
            let request = request.header(CONTENT_TYPE, "application/apply-patch+yaml").body(body.clone().into_bytes());
            let reply = plugin
                .account
                .send(request.map_err(|why| Problem::new(reason::INVALID_REQUEST, why.to_string()))?)
                .await?;
            if !reply.status().is_success() {
                let status: Value = serde_json::from_slice(reply.body()).unwrap_or_default();
                let is_outage = matches!(reply.status().as_u16(), 429 | 502..);
                let message = format!("the server would refuse {id}: {}", truncate(text_at(&status, "/message"), 1000));
                return Err(Problem::new(
                    if is_outage { reason::UNAVAILABLE } else { reason::CHILD_REJECTED },
                    message,
                ));
            }
        }
        Ok(())
    }
}
