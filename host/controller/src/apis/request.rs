//! What a request's path and query ask for.

use std::collections::HashMap;

use http::{Method, StatusCode, header::ACCEPT, request::Parts};
use percent_encoding::percent_decode_str;
use rehook_core::{
    object::{
        ObjectId,
        labels::{Selector, is_dns_label, is_object_name},
    },
    policy::served::ServedApi,
};
use rehook_engine::serve::ServedObject;

use super::{
    form::Form,
    front_proxy::{Attributes, User},
    reply::Refusal,
};

pub struct Request {
    pub api: ServedApi,
    /// As RBAC names it.
    pub verb: &'static str,
    /// Empty for all, or for a kind that has none. So is the name.
    pub namespace: String,
    pub name: String,
    pub subresource: String,
    pub user: User,
    pub form: Form,
    pub filter: Filter,
    query: HashMap<String, String>,
}

pub struct Filter {
    labels: Selector,
    /// Each field, whether it must equal the value or differ from it, and the value.
    fields: Vec<(String, bool, String)>,
}

impl Request {
    /// `path` follows the version.
    pub fn parse(head: &Parts, path: &[&str], apis: &[&ServedApi], user: User) -> Result<Self, Refusal> {
        let (namespace, rest) = match path {
            ["namespaces", namespace, rest @ ..] if !rest.is_empty() && is_dns_label(namespace) => (*namespace, rest),
            rest => ("", rest),
        };
        let [plural, name, subresource] = [0, 1, 2].map(|at| rest.get(at).copied().unwrap_or_default());
        let name = percent_decode_str(name).decode_utf8_lossy().into_owned();
        let is_it = |api: &&&ServedApi| {
            let fits_scope =
                if api.is_namespaced() { !namespace.is_empty() || name.is_empty() } else { namespace.is_empty() };
            api.kind.plural == plural
                && fits_scope
                && (subresource.is_empty() || api.subresources.iter().any(|it| it == subresource))
        };
        let is_sound = rest.len() <= 3 && (rest.len() == 1 || is_object_name(&name));
        let api = (*apis.iter().find(is_it).filter(|_| is_sound).ok_or_else(Refusal::no_such_path)?).clone();
        let query: HashMap<_, _> =
            form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes()).into_owned().collect();
        let text = |key: &str| query.get(key).map_or("", String::as_str);
        let verb = match (&head.method, name.is_empty()) {
            (&Method::GET, _) if matches!(text("watch"), "true" | "1") => "watch",
            (&Method::GET, true) => "list",
            (&Method::GET, false) => "get",
            (&Method::POST, true) if api.is_namespaced() != namespace.is_empty() => "create",
            (&Method::PUT, false) => "update",
            (&Method::PATCH, false) => "patch",
            (&Method::DELETE, false) if subresource.is_empty() => "delete",
            _ => "",
        };
        if !api.verbs().contains(&verb) {
            let message = format!("{} takes only {}", api.kind, api.verbs().join(", "));
            return Err(Refusal::new(StatusCode::METHOD_NOT_ALLOWED, "MethodNotAllowed", message));
        }
        let accepted = head.headers.get(ACCEPT).and_then(|value| value.to_str().ok()).unwrap_or_default();
        let form = Form::choose(accepted, text("includeObject"))?;
        let mut filter = Filter::parse(&api, text("labelSelector"), text("fieldSelector"))?;
        filter.fields.extend((!name.is_empty()).then(|| ("metadata.name".into(), true, name.clone())));
        Ok(Self {
            api,
            verb,
            namespace: namespace.into(),
            name,
            subresource: subresource.into(),
            user,
            form,
            filter,
            query,
        })
    }

    /// Empty if it is not given.
    pub fn option(&self, key: &str) -> &str {
        self.query.get(key).map_or("", String::as_str)
    }

    pub fn id(&self) -> ObjectId {
        self.api.id(&self.namespace, &self.name)
    }

    pub fn attributes(&self) -> Attributes<'_> {
        let name =
            if matches!(self.verb, "list" | "watch") { self.filter.name().unwrap_or_default() } else { &self.name };
        Attributes {
            verb: self.verb,
            kind: &self.api.kind,
            subresource: &self.subresource,
            namespace: &self.namespace,
            name,
        }
    }

    /// Whether a list or a watch has the object.
    pub fn selects(&self, object: &ServedObject) -> bool {
        object.id.is(self.api.kind.group(), &self.api.kind.kind)
            && (self.namespace.is_empty() || object.id.namespace == self.namespace)
            && self.filter.matches(object)
    }
}

impl Filter {
    fn parse(api: &ServedApi, labels: &str, fields: &str) -> Result<Self, Refusal> {
        let term = |term: &str| {
            let split =
                |(sign, is_equal)| term.split_once(sign).map(|(field, value)| (field.into(), is_equal, value.into()));
            let parsed: Option<(String, _, _)> = [("!=", false), ("==", true), ("=", true)].into_iter().find_map(split);
            parsed.filter(|(field, ..)| api.selectable_fields().any(|known| known == field)).ok_or_else(|| {
                let known = api.selectable_fields().collect::<Vec<_>>().join(", ");
                Refusal::bad_request(format_args!(
                    "the field selector {term:?} is not supported; compare one of {known}"
                ))
            })
        };
        Ok(Self {
            labels: labels.parse().map_err(Refusal::bad_request)?,
            fields: fields.split(',').filter(|term| !term.is_empty()).map(term).collect::<Result<_, _>>()?,
        })
    }

    /// The only name that passes, if there is one.
    pub fn name(&self) -> Option<&str> {
        self.fields.iter().find(|(field, is_equal, _)| field == "metadata.name" && *is_equal).map(|(.., name)| &**name)
    }

    fn matches(&self, object: &ServedObject) -> bool {
        let value = std::cell::LazyCell::new(|| object.value());
        let holds = |(field, is_equal, wanted): &(String, bool, String)| {
            let found = field.split('.').fold(&*value, |value, step| &value[step]);
            let text = found.as_str().map(str::to_owned).or((!found.is_null()).then(|| found.to_string()));
            (text.unwrap_or_default() == *wanted) == *is_equal
        };
        self.name().is_none_or(|name| name == object.id.name)
            && self.labels.matches(&object.labels)
            && self.fields.iter().all(holds)
    }
}
