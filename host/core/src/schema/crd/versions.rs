//! The versions of one CRD.

use serde_json::Value;

use crate::object::{ApiKind, list_at, text_at};

/// Whether a module's `convert` hook stands between its versions, and not someone else's webhook.
pub fn is_converted(crd: &Value) -> bool {
    let conversion = &crd["spec"]["conversion"];
    let config = &conversion["webhook"]["clientConfig"];
    let is_the_hosts = [&config["url"], &config["service"]["path"]].iter().any(|it| is_hosts_path(it));
    conversion["strategy"] == "Webhook" && (config.is_null() || is_the_hosts)
}

fn is_hosts_path(target: &Value) -> bool {
    target.as_str().is_some_and(|target| target.contains("/rehook/convert/"))
}

fn api_version(crd: &Value, version: &Value) -> String {
    format!("{}/{}", text_at(crd, "/spec/group"), text_at(version, "/name"))
}

/// The entry of `spec.versions` for an `apiVersion`.
pub fn version<'a>(crd: &'a Value, api_version: &str) -> Option<&'a Value> {
    let name = api_version.strip_prefix(text_at(crd, "/spec/group"))?.strip_prefix('/')?;
    list_at(crd, "/spec/versions").iter().find(|version| version["name"] == name)
}

pub fn version_schema<'a>(crd: &'a Value, api_version: &str) -> Option<&'a Value> {
    version(crd, api_version).map(super::schema_of)
}

/// Each as an `apiVersion`.
pub fn served_versions(crd: &Value) -> impl Iterator<Item = String> {
    list_at(crd, "/spec/versions").iter().filter(|it| it["served"] == true).map(|it| api_version(crd, it))
}

/// The kind in its storage version.
pub fn stored_kind(crd: &Value) -> ApiKind {
    let stored = list_at(crd, "/spec/versions").iter().find(|version| version["storage"] == true).unwrap_or_default();
    ApiKind::new(&api_version(crd, stored), text_at(crd, "/spec/names/kind"), text_at(crd, "/spec/names/plural"))
}

/// A manifest as it is applied. Only the host says how a CRD is converted.
pub fn without_conversion(mut manifest: Value) -> Value {
    if super::is_crd(&&manifest) {
        manifest["spec"].as_object_mut().map(|spec| spec.remove("conversion"));
    }
    manifest
}

/// The kind in a version that can be asked for, which is the storage version unless that is not served.
pub fn served_kind(crd: &Value) -> ApiKind {
    let stored = stored_kind(crd);
    let api_version = served_versions(crd).max_by_key(|version| *version == stored.api_version);
    ApiKind { api_version: api_version.unwrap_or(stored.api_version), ..stored }
}
