//! Finds and takes back the children of parents that were made again. It acts as whoever runs `rehook adopt`.

use std::{collections::HashMap, sync::Arc};

use anyhow::{Context, Result, bail};
use rehook_api::Plugin;
use rehook_core::{
    key::HostKey,
    names,
    object::{
        ApiKind, ObjectId,
        claim::{Claimant, Role},
        list_at,
        live::Live,
        text_at,
    },
    ownership::adoption::{Adoption, RESTORED_MANAGER, Step, Verdict, written_claims},
    reason,
    result::state::State,
};
use serde_json::Value;

use crate::{Api, cache::Discovery, host_key};

/// Writes to one child. Three are enough, unless someone else is writing too.
const MOST_WRITES: usize = 20;

/// Which parents are meant. Empty text means all.
pub struct Selection<'a> {
    /// See [`ApiKind::is_called`].
    pub kind: &'a str,
    pub namespace: &'a str,
    pub name: &'a str,
}

pub struct Parent {
    pub claimant: Claimant,
    /// Whether the host last found an object in its way.
    pub is_blocked: bool,
    pub is_suspended: bool,
    kind: ApiKind,
    may_leave: bool,
}

/// An object with a claim that names a parent, and that does not count as it is.
pub struct Finding<'a> {
    pub parent: &'a Parent,
    pub child: ObjectId,
    /// What it is to the parent, or why it is left alone.
    pub outcome: Result<Role, String>,
    /// Only its metadata, as the server sent it.
    pub object: Value,
    kind: ApiKind,
}

pub struct Adopter {
    api: Api,
    discovery: Discovery,
    key: Option<Arc<HostKey>>,
}

impl Adopter {
    /// A host that has yet to make its key signs what was adopted when it does.
    pub async fn new(api: Api, plugins: &[Plugin]) -> Result<Self> {
        let key = host_key::read(&api).await?;
        if key.is_none() && plugins.iter().flat_map(|plugin| &plugin.status).any(|status| status.key.is_some()) {
            bail!(
                "claims are signed with the Secret {}/{}; restore it, or run this as someone who may read it",
                names::HOST_NAMESPACE,
                names::KEY_SECRET,
            );
        }
        Ok(Self { discovery: Discovery::new(api.clone()), api, key })
    }

    /// A cluster-scoped parent is in no namespace, so it is selected only by name, or with all namespaces.
    pub async fn parents(&self, plugin: &Plugin, selection: &Selection<'_>) -> Result<Vec<Parent>> {
        let (name, grants) = (plugin.metadata.name.as_deref().unwrap_or_default(), &plugin.spec.grants);
        let grants = grants.union(&plugin.spec.extra_grants);
        let (mut parents, served) = (Vec::new(), plugin.spec.parents.check()?);
        let is_served = |live: &Live| !live.deleting && served.includes(&live.id.namespace, &live.labels);
        let kinds = plugin.status.iter().flat_map(|status| &status.parent_kinds);
        for kind in kinds.filter(|kind| selection.kind.is_empty() || kind.is_called(selection.kind)) {
            let Some(served) = self.discovery.find(&kind.api_version, &kind.kind).await? else { continue };
            if !served.namespaced && selection.name.is_empty() && !selection.namespace.is_empty() {
                continue;
            }
            let namespace = if served.namespaced { selection.namespace } else { "" };
            let listed = self.api.list(kind, namespace, &[], |live| live).await;
            for live in listed.with_context(|| format!("cannot list {kind}"))?.0 {
                if is_served(&live) && (selection.name.is_empty() || live.id.name == selection.name) {
                    let may_leave = grants.check_leaves(&live.id.namespace).is_ok();
                    let claimant = Claimant { host_key: self.key.clone(), ..Claimant::new(name, &live) };
                    let is_blocked =
                        matches!(State::of(&live), State::Failing(it) if it.reason == reason::OWNED_BY_OTHER);
                    parents.push(Parent {
                        claimant,
                        is_blocked,
                        is_suspended: live.suspended,
                        kind: kind.clone(),
                        may_leave,
                    });
                }
            }
        }
        Ok(parents)
    }

    /// `parents` are the plugin's.
    pub async fn survey<'a>(&self, plugin: &Plugin, parents: &'a [Parent]) -> Result<Vec<Finding<'a>>> {
        let Some(Parent { claimant: first, .. }) = parents.first() else { return Ok(Vec::new()) };
        let is_confined =
            parents.iter().all(|it| !it.may_leave && it.claimant.parent.namespace == first.parent.namespace);
        let namespace = if is_confined { first.parent.namespace.as_str() } else { "" };
        let by_path: HashMap<_, _> = parents.iter().map(|parent| (parent.claimant.parent.path(), parent)).collect();
        let label = names::child_label(&first.plugin);

        let mut findings = Vec::new();
        for kind in plugin.status.iter().flat_map(|status| &status.child_kinds) {
            let served = self.discovery.find(&kind.api_version, &kind.kind).await?;
            if served.is_none_or(|served| is_confined && !served.namespaced) {
                continue;
            }
            let listed = self.api.list_metadata(kind, namespace, &[("labelSelector", &label)], |child| child).await;
            for child in listed.with_context(|| format!("cannot list {kind}"))?.0 {
                let mut paths: Vec<_> = written_claims(&child).into_iter().map(|claim| claim.parent).collect();
                paths.sort();
                paths.dedup();
                for &parent in paths.iter().filter_map(|path| by_path.get(path)) {
                    let outcome = match self.judge(parent, &child).await?.0 {
                        Verdict::Nothing => continue,
                        Verdict::Take(role) => Ok(role),
                        Verdict::Refuse(why) => Err(why),
                    };
                    findings.push(Finding {
                        parent,
                        child: ObjectId::of(&child),
                        object: child.clone(),
                        outcome,
                        kind: kind.clone(),
                    });
                }
            }
        }
        findings.sort_by(|a, b| (&a.parent.claimant.parent, &a.child).cmp(&(&b.parent.claimant.parent, &b.child)));
        Ok(findings)
    }

    pub async fn take(&self, Finding { parent, child, kind, .. }: &Finding<'_>) -> Result<()> {
        self.confirm(parent).await?;
        self.take_child(parent, kind, child).await
    }

    /// A reference to a parent that has gone would have the child collected.
    pub(crate) async fn confirm(&self, parent: &Parent) -> Result<()> {
        let present = self.api.get_live(&parent.kind, &parent.claimant.parent).await?;
        if present.is_none_or(|live| live.deleting || live.uid != parent.claimant.uid) {
            bail!("{} has been deleted meanwhile", parent.claimant.parent);
        }
        Ok(())
    }

    /// Judges the child afresh before each write, since the plan may have waited long for an answer.
    pub(crate) async fn take_child(&self, parent: &Parent, kind: &ApiKind, id: &ObjectId) -> Result<()> {
        for _ in 0..MOST_WRITES {
            let child = self.api.get(kind, &id.namespace, &id.name).await?.context("it has been deleted meanwhile")?;
            let written = match self.judge(parent, &child).await? {
                (Verdict::Refuse(why), _) => bail!(why),
                (_, None) => return Ok(()),
                (_, Some(Step::Apply(body))) => self.api.apply(kind, RESTORED_MANAGER, &body).await,
                (_, Some(Step::Merge(patch))) => self.api.merge(kind, id, RESTORED_MANAGER, &patch).await,
            };
            if let Some(error) = written.err().filter(|error| !error.is_conflict()) {
                bail!(error);
            }
        }
        bail!("it keeps changing")
    }

    async fn judge(&self, parent: &Parent, child: &Value) -> Result<(Verdict, Option<Step>)> {
        let Parent { claimant, may_leave, .. } = parent;
        let adoption = Adoption { child, claimant, may_leave: *may_leave, absent_owners: &[] };
        if adoption.verdict() == Verdict::Nothing {
            return Ok((Verdict::Nothing, None));
        }
        let absent_owners = self.absent_owners(child).await?;
        let adoption = Adoption { absent_owners: &absent_owners, ..adoption };
        Ok((adoption.verdict(), adoption.step()))
    }

    /// An owner of a kind that is not served is unknown, and so not absent.
    async fn absent_owners(&self, child: &Value) -> Result<Vec<String>> {
        let mut absent = Vec::new();
        for owner in list_at(child, "/metadata/ownerReferences") {
            let [api_version, kind, name, uid] = ["/apiVersion", "/kind", "/name", "/uid"].map(|at| text_at(owner, at));
            let Some(served) = self.discovery.find(api_version, kind).await? else { continue };
            let namespace = if served.namespaced { text_at(child, "/metadata/namespace") } else { "" };
            let found = self.api.get(&served.api, namespace, name).await;
            let found =
                found.with_context(|| format!("cannot read {kind} {name}, which owns {}", ObjectId::of(child)))?;
            if found.is_none_or(|found| found["metadata"]["uid"] != uid) {
                absent.push(uid.to_owned());
            }
        }
        Ok(absent)
    }
}
