//! Turns `spec.sink` into a URI.

use fluent_uri::{Uri, UriRef};
use rehook_sdk::prelude::*;

use crate::{config::Config, source::Source};

#[derive(Deserialize, JsonSchema)]
pub struct Sink {
    /// A Service, or any object that has status.address.url.
    #[serde(rename = "ref")]
    reference: Option<Reference>,
    /// An absolute URI or, with ref, one that is relative to that object's address.
    uri: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Reference {
    /// Such as eventing.knative.dev/v1.
    api_version: String,
    /// Such as Broker.
    kind: String,
    /// The object's name.
    #[schemars(length(min = 1))]
    name: String,
    /// The default is the source's.
    namespace: Option<String>,
}

pub enum Unresolved {
    /// Only a change to the source, the sink or the grants can mend it.
    Bad(Problem),
    /// The look-up failed, which says nothing about the sink.
    Unavailable(Problem),
}

fn not_found(message: String) -> Unresolved {
    Unresolved::Bad(Problem::new("SinkNotFound", message))
}

pub fn resolve(seen: &Observed, source: &Source, config: &Config) -> Result<String, Unresolved> {
    let Sink { reference, uri } = &source.common.sink;
    match (reference, uri.as_deref().filter(|uri| !uri.is_empty())) {
        (None, None) => {
            Err(Unresolved::Bad(Problem::new("EmptySinkURI", "spec.sink is empty; set its ref or its uri")))
        }
        (None, Some(uri)) => absolute(uri, "spec.sink.uri").map(Uri::into_string),
        (Some(reference), None) => address(seen, reference, source, config).map(Uri::into_string),
        (Some(reference), Some(uri)) => {
            let refuse = |cause: &dyn std::fmt::Display| {
                not_found(format!("spec.sink.uri is {uri:?}: {cause}; beside a ref, give a path such as /events"))
            };
            let relative = UriRef::parse(uri).map_err(|error| refuse(&error))?;
            if relative.has_scheme() || relative.has_authority() {
                return Err(refuse(&"it is not relative"));
            }
            let base = address(seen, reference, source, config)?;
            relative.resolve_against(&base.strip_fragment()).map(Uri::into_string).map_err(|error| refuse(&error))
        }
    }
}

fn absolute(text: &str, what: &str) -> Result<Uri<String>, Unresolved> {
    let uri = Uri::parse(text).ok().filter(|uri| uri.authority().is_some_and(|it| !it.host().is_empty()));
    uri.map(|uri| uri.to_owned())
        .ok_or_else(|| not_found(format!("{what} is {text:?}; it must be a valid URI with a scheme and a host")))
}

fn address(seen: &Observed, to: &Reference, source: &Source, config: &Config) -> Result<Uri<String>, Unresolved> {
    let Reference { api_version, kind, name, namespace } = to;
    let namespace = namespace.as_ref().filter(|namespace| !namespace.is_empty()).unwrap_or(&source.namespace);
    let sink = format!("the sink {kind} {namespace}/{name}");
    if *namespace != source.namespace && !config.cross_namespace_sinks {
        return Err(not_found(format!("{sink} is in another namespace, and the plugin's crossNamespaceSinks is off")));
    }
    let what = format!("the address of {sink}");
    if api_version == "v1" && kind == "Service" {
        return absolute(&format!("http://{name}.{namespace}.svc.{}/", config.cluster_domain), &what);
    }

    let unreadable = |problem: Problem| match problem.reason.as_str() {
        "Unavailable" => Unresolved::Unavailable(problem),
        _ => not_found(format!("{sink} cannot be read: {}", problem.message)),
    };
    if seen.find_kind(api_version, kind).map_err(unreadable)?.is_none() {
        return Err(not_found(format!("{sink} does not exist, as {api_version} has no {kind} here; install its CRD")));
    }
    let object: Value = seen
        .get_object(&ObjectRef::new(api_version, kind, name).in_namespace(namespace))
        .map_err(unreadable)?
        .ok_or_else(|| not_found(format!("{sink} does not exist; create it, or correct spec.sink.ref")))?;
    match object["status"]["address"]["url"].as_str() {
        None | Some("") => {
            Err(not_found(format!("{sink} has no address in status.address.url; see whether it is ready")))
        }
        Some(url) => absolute(url, &what),
    }
}
