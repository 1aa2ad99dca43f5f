//! Finds the parent behind a child, or behind one of its Pods.

use std::collections::BTreeSet;

use anyhow::{Context, Result, bail};
use rehook_controller::version_path;
use rehook_core::object::{
    ApiKind, ObjectId,
    claim::{Claim, Role},
    list_at,
    live::Live,
    text_at,
};
use serde_json::Value;

use super::{Cluster, Parent, ParentArgs};

/// Pods and what makes them are no plugin's children, but lead to one.
const WORKLOAD_VERSIONS: [&str; 3] = ["v1", "apps/v1", "batch/v1"];
const MOST_OWNERS: usize = 8;

impl Cluster {
    /// Gives the parent, and the objects that led to it. A parent that is also a child stands for itself.
    pub async fn parent_behind(&self, args: &ParentArgs, namespace: Option<&str>) -> Result<(Parent, Vec<ObjectId>)> {
        let no_parent = match self.parent(args, namespace).await {
            Ok(parent) => return Ok((parent, Vec::new())),
            Err(error) => error,
        };
        let ((called, name), statuses) = (&args.parent, self.plugins().await?.into_iter().filter_map(|it| it.status));
        let (parent_kinds, child_kinds): (Vec<_>, Vec<_>) =
            statuses.map(|it| (it.parent_kinds, it.child_kinds)).unzip();
        let is_parent_kind = parent_kinds.iter().flatten().any(|kind| kind.is_called(called));
        let more: BTreeSet<&str> = child_kinds.iter().flatten().map(|kind| &*kind.api_version).collect();
        let Some(kind) = self.kind_called(called, WORKLOAD_VERSIONS.into_iter().chain(more)).await else {
            return Err(no_parent);
        };
        let client = self.client();
        let namespace = namespace.unwrap_or(client.default_namespace());
        let mut found = self.get_any(&kind, namespace, name).await?;
        let mut path = Vec::new();
        while let Some(object) = found.take().filter(|_| path.len() < MOST_OWNERS) {
            path.push(object.id.clone());
            let claims = object.claims.iter().filter(|claim| args.plugin.as_ref().is_none_or(|it| claim.plugin == *it));
            if let Some(claim) = claims.min_by_key(|claim| claim.role == Role::Contributor) {
                return Ok((self.claimant(claim).await.with_context(|| format!("{} has a claim", object.id))?, path));
            }
            found = self.controller_of(&object).await?;
        }
        match path.first() {
            _ if is_parent_kind => Err(no_parent),
            Some(start) => bail!("{start} is no plugin's child, and nor is what controls it; name a parent"),
            None => bail!("there is no {} {name} in the namespace {namespace}; check the name, and -n", kind.kind),
        }
    }

    async fn claimant(&self, claim: &Claim) -> Result<Parent> {
        let id = ObjectId::from_path(&claim.parent).context("it names no parent")?;
        let kind = if id.group.is_empty() { id.kind.to_string() } else { format!("{}.{}", id.kind, id.group) };
        let args = ParentArgs { parent: (kind, id.name.to_string()), plugin: Some(claim.plugin.to_string()) };
        self.parent(&args, Some(&*id.namespace).filter(|namespace| !namespace.is_empty())).await
    }

    async fn controller_of(&self, object: &Live) -> Result<Option<Live>> {
        let Some(owner) = object.owners().into_iter().find(|owner| owner.controller) else { return Ok(None) };
        let Some(kind) = self.kind_called(&owner.kind, [&*owner.api_version]).await else { return Ok(None) };
        Ok(self.get_any(&kind, &object.id.namespace, &owner.name).await?.filter(|found| found.uid == owner.uid))
    }

    /// Knows the short names too, as kubectl does. A version that is not served has no kinds.
    async fn kind_called(&self, word: &str, api_versions: impl IntoIterator<Item = &str>) -> Option<ApiKind> {
        for api_version in api_versions {
            let request = http::Request::get(version_path(api_version)).body(Vec::new()).ok()?;
            let listed = self.send(request).await.unwrap_or_default();
            let if_meant = |resource: &Value| {
                let kind = ApiKind::new(api_version, text_at(resource, "/kind"), text_at(resource, "/name"));
                let is_meant = kind.is_called(word) || list_at(resource, "/shortNames").iter().any(|it| it == word);
                (is_meant && !kind.plural.contains('/')).then_some(kind)
            };
            if let Some(kind) = list_at(&listed, "/resources").iter().find_map(if_meant) {
                return Some(kind);
            }
        }
        None
    }
}
