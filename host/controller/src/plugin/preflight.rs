//! Checks that a module has all that it needs before it may serve.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use rehook_api::Revision;
use rehook_core::{
    Problem, names,
    object::{ApiKind, text_at},
    policy::{
        description::Description,
        grants::{Grants, Rule},
        preflight::Vetting,
        selection::Selected,
    },
    reason,
};
use serde::Deserialize;
use serde_json::json;
use tokio::time::Instant;

use super::Plugin;
use crate::{Api, LoadedRevision, cache::Discovery, crds::Crds, rollout::may_pass, runtime::check_confinable};

impl Plugin {
    /// Loads a candidate. What may pass is tried again for as long as `patience`.
    pub(super) async fn load_candidate(
        &self,
        revision: &Revision,
        patience: Duration,
    ) -> Result<Arc<LoadedRevision>, Problem> {
        // A change of rights alone needs no check: a right may be revoked though the module asks for it.
        if let Some(active) = self.active.as_ref().ok().filter(|active| active.revision.has_code_of(revision)) {
            let (hooks, limits) = (active.module.hooks.clone(), self.spec.limits.unwrap_or_default());
            return LoadedRevision::new(hooks, revision, limits, Vetting::Accepted).await;
        }
        let (deadline, selected) = (Instant::now() + patience, self.spec.parents.check()?);
        loop {
            let attempt = async {
                let loaded = self.load(revision, Vetting::Candidate).await?;
                let (api, description) = (self.services.api.as_plugin(&self.name), loaded.description());
                let (needed, granted) =
                    (description.grants().confined_to(&selected.namespaces), self.spec.all_grants());
                let capabilities = &self.services.backends.capabilities;
                capabilities.iter().try_for_each(|it| it.clone().connect(&loaded.settings).map(drop))?;
                let rights = check_rights(&api, &needed, &granted).await;
                if rights.is_ok() {
                    self.find_clash(description, &selected).await?.map_or(Ok(()), Err)?;
                    // Before anything is staged.
                    description.needs_webhooks().then(|| self.registration(&loaded)).transpose()?;
                    Crds::new(&self.services.api, &self.name, description).stage().await?;
                    if description.needs_webhooks() {
                        self.check_webhooks(&loaded).await?;
                        self.check_apis(&loaded).await?;
                    }
                }
                match (rights, check_kinds(&Discovery::new(api), description, &selected, &granted).await) {
                    (Err(rights), Err(kinds)) if kinds.reason == reason::MISSING_KINDS => {
                        return Err(Problem { message: format!("{rights}. Also, {kinds}"), ..rights });
                    }
                    (rights, kinds) => rights.and(kinds)?,
                }
                self.keep_modules(revision).await?;
                self.child_kinds.remember(description.child_kinds()).await?;
                Ok(loaded)
            };
            match attempt.await {
                Err(problem) if may_pass(&problem) && Instant::now() < deadline => {
                    tokio::time::sleep(Duration::from_millis(500)).await
                }
                outcome => return outcome,
            }
        }
    }
}

/// The Plugin must grant what is needed, and RBAC must bear that out.
async fn check_rights(api: &Api, needed: &Grants, granted: &Grants) -> Result<(), Problem> {
    let refuse = |holder: &str, missing: Grants| {
        let message = format!(
            "{holder} lacks: {}; use `rehook install`, or apply all of `rehook manifest`",
            missing.lines().join("; ")
        );
        if missing.is_empty() { Ok(()) } else { Err(Problem::new(reason::MISSING_RIGHTS, message)) }
    };
    refuse("the module needs more than was granted. spec.grants", needed.beyond(granted))?;

    let mut held = Grants { rules: Vec::new(), ..granted.clone() };
    let namespaces: BTreeSet<&String> = needed.rules.iter().flat_map(|rule| &rule.namespaces).collect();
    // No plugin has a Role in the accounts' namespace, so a review there shows what holds everywhere.
    for namespace in namespaces.into_iter().map(Some).chain([None]) {
        let reviews = ApiKind::new("authorization.k8s.io/v1", "SelfSubjectRulesReview", "selfsubjectrulesreviews");
        let spec = json!({ "namespace": namespace.map_or(names::ACCOUNTS_NAMESPACE, String::as_str) });
        let review = api
            .create(&reviews, &json!({ "apiVersion": reviews.api_version, "kind": reviews.kind, "spec": spec }))
            .await;
        let review = review.map_err(|error| error.problem("reviewing the plugin's rights", reason::UNAVAILABLE))?;
        if review["status"]["incomplete"] == true
            && text_at(&review, "/status/evaluationError").contains("does not support")
        {
            // Another authorizer is in play, and cannot list what it allows. A missing right then shows on first use.
            return Ok(());
        }
        let rules = Vec::<Rule>::deserialize(&review["status"]["resourceRules"]).unwrap_or_default();
        // RBAC hides no data: that is up to the grants, which were checked above.
        let namespaces: Vec<String> = namespace.into_iter().cloned().collect();
        held.rules.extend(rules.into_iter().map(|rule| Rule {
            namespaces: namespaces.clone(),
            reveal_data: true,
            ..rule
        }));
    }
    refuse("the plugin's ServiceAccount", needed.beyond(&held))
}

async fn check_kinds(
    discovery: &Discovery,
    description: &Description,
    selected: &Selected,
    granted: &Grants,
) -> Result<(), Problem> {
    let parents = description.parents.iter().map(|parent| (&parent.kind, !parent.attach));
    let others = description
        .requests
        .iter()
        .filter(|request| !request.optional)
        .filter_map(|request| Some((request.kind()?, false)));
    let reviewed =
        description.webhooks.iter().map(|it| (&it.kind, false)).filter(|(kind, _)| !description.defines(kind));
    let needed: BTreeSet<(&ApiKind, bool)> = parents.chain(others).chain(reviewed).collect();
    let mut faults = Vec::new();
    for (kind, needs_status) in needed {
        let resource = discovery.resource(&kind.api_version, &kind.kind).await?;
        let is_converted = description.converts(kind.group(), &kind.kind);
        let has_status = resource.as_ref().is_some_and(|resource| resource.has_status);
        match resource.map(|resource| resource.kind) {
            // The module converts its parents itself until it is promoted, and their new version is served.
            None if is_converted && needs_status => {}
            None if is_converted => faults.push(format!(
                "{kind} is served only once this module is, so add the version in one swap, and read or write it in the next"
            )),
            None => faults.push(format!("{kind} is not served, so install its CRD")),
            Some(served) if served.api.plural != kind.plural => faults.push(format!(
                "{kind} has the plural {}, not {}, so correct the module",
                served.api.plural, kind.plural
            )),
            Some(_) if needs_status && !has_status => faults
                .push(format!("{kind} has no status subresource, so add that to its CRD or have the module `attach`")),
            Some(served) if description.parent(kind.group(), &kind.kind).is_some() => {
                check_confinable(&served, selected)?
            }
            Some(served) if !served.namespaced && !selected.namespaces.is_empty() => check_reachable(kind, granted)?,
            Some(_) => {}
        }
    }
    if faults.is_empty() {
        return Ok(());
    }
    Err(Problem::new(reason::MISSING_KINDS, faults.join("; ")))
}

/// A Role gives no right to a kind that has no namespace.
fn check_reachable(kind: &ApiKind, granted: &Grants) -> Result<(), Problem> {
    if granted.rules.iter().any(|rule| rule.namespaces.is_empty() && rule.names_resource(kind.group(), &kind.plural)) {
        return Ok(());
    }
    let resource = format!("{}.{}", kind.plural, kind.group());
    let message = format!(
        "the module needs {kind}, which has no namespace, and the Plugin is limited to namespaces; add `--grant \
         read:{0}` or `--grant manage:{0}`, or limit it by a selector instead",
        resource.trim_end_matches('.'),
    );
    Err(Problem::new(reason::MISSING_RIGHTS, message))
}
