//! The paths and queries of requests.

use std::fmt::Write;

use rehook_core::object::ApiKind;

/// The path of a kind's objects in a namespace, or everywhere if that is empty.
pub fn collection_path(kind: &ApiKind, namespace: &str) -> String {
    let mut path = version_path(&kind.api_version);
    if !namespace.is_empty() {
        let _ = write!(path, "/namespaces/{}", segment(namespace));
    }
    format!("{path}/{}", segment(&kind.plural))
}

pub fn version_path(api_version: &str) -> String {
    match api_version.split_once('/') {
        Some((group, version)) => format!("/apis/{}/{}", segment(group), segment(version)),
        None => format!("/api/{}", segment(api_version)),
    }
}

pub fn object_path(kind: &ApiKind, namespace: &str, name: &str) -> String {
    format!("{}/{}", collection_path(kind, namespace), segment(name))
}

fn segment(text: &str) -> String {
    form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>().replace('+', "%20")
}

/// Pairs with an empty value are left out.
pub fn with_query(path: &str, pairs: &[(&str, &str)]) -> String {
    let pairs = pairs.iter().filter(|(_, value)| !value.is_empty());
    format!("{path}?{}", form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish())
}

pub fn crds() -> ApiKind {
    rehook_install::kinds::CRD.api_kind()
}

pub fn plugins() -> ApiKind {
    ApiKind::new("rehook.dev/v1alpha1", "Plugin", "plugins")
}
