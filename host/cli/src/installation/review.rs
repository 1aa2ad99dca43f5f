//! What the operator is shown before granting anything.

use rehook_api::{Plugin, Revision};
use rehook_core::{
    names::NOTICE_ANNOTATION,
    object::{ObjectId, list_at},
    policy::{
        description::Description,
        grants::{Grants, Rule, SecretAccess},
        risk,
        risk::Severity,
        webhook::Webhook,
    },
    problem::truncate,
    schema::crd,
    text::one_line,
};
use rehook_install::{
    Installation, Shard,
    plan::{Action, Plan, StaticManifest},
};
use serde_json::Value;

use crate::cluster::kinds;

pub fn summary(new: &Installation, live: Option<&Plugin>, plan: &Plan) -> String {
    let grants = new.spec.all_grants();
    let served: Vec<String> = new.description.parents.iter().map(|parent| parent.kind.to_string()).collect();
    let mut lines = vec![
        format!("Plugin {} {} ({})", new.name, new.description.version, new.spec.module.digest),
        match &new.spec.parents {
            all if all.is_empty() => format!("Serves: {}", served.join(", ")),
            some => format!("Serves: {}, {}", served.join(", "), some.in_words()),
        },
        "Rights:".to_owned(),
    ];
    match &new.shard {
        Shard::Unchanged => {}
        Shard::Unsharded => lines.insert(2, "Shard: none".to_owned()),
        Shard::Named(shard) => lines.insert(2, format!("Shard: {shard}")),
    }
    if let Some(url) = &new.spec.module.url {
        lines.insert(1, format!("From: {url}"));
    }
    lines.extend(in_words(&grants).iter().map(|right| format!("  {right}")));
    lines.extend(super::capability_settings::in_words(&new.spec).map(|right| format!("  {right}")));
    if let Some(live) = live {
        lines.extend(changes(&serving_grants(live), &grants));
    }
    if new.description.needs_webhooks() {
        lines.push(format!("Webhooks, which the API server calls at {}:", plan.endpoint.origin()));
        lines.extend(webhooks(&new.description).iter().map(|webhook| format!("  {}", one_line(webhook))));
    }
    if !plan.static_manifests.is_empty() {
        lines.push("Static manifests, applied with your credentials:".to_owned());
        lines.extend(plan.static_manifests.iter().flat_map(manifest_lines));
    }
    if new.is_immediate {
        lines.push(
            "WARNING: this swap is immediate: it is not rehearsed, and what it deletes needs no approval".to_owned(),
        );
    }
    lines.extend(warnings(&grants));
    lines.extend(notices(&new.description));
    lines.join("\n")
}

/// One line for each.
pub fn webhooks(module: &Description) -> Vec<String> {
    let admission =
        |webhook: &Webhook| Webhook { fail_closed: module.fails_closed(webhook), ..webhook.clone() }.to_string();
    let conversion = |own: &Value| {
        let (hub, versions) = (crd::stored_kind(own), crd::served_versions(own));
        format!(
            "convert {hub} to and from {}",
            versions.filter(|it| *it != hub.api_version).collect::<Vec<_>>().join(", ")
        )
    };
    let served = module.apis.iter().map(|api| format!("{} on {}", api.verbs().join(","), api.kind));
    module.webhooks.iter().map(admission).chain(module.converted_crds().map(conversion)).chain(served).collect()
}

/// The spec may name a candidate.
pub fn serving_grants(plugin: &Plugin) -> Grants {
    let serving = plugin.status.as_ref().and_then(|status| status.active.as_ref());
    serving.map_or_else(|| plugin.spec.all_grants(), Revision::all_grants)
}

/// One line for each right.
pub fn in_words(grants: &Grants) -> Vec<String> {
    let mut lines: Vec<String> = grants.rules.iter().map(Rule::to_string).collect();
    match grants.secrets {
        SecretAccess::None => {}
        SecretAccess::Use if grants.rules.iter().any(|rule| rule.reveal_data) => {
            lines.push("use other Secrets, without seeing their data".into())
        }
        SecretAccess::Use => lines.push("use Secrets, without seeing their data".into()),
        SecretAccess::Read => lines.push("read the data of Secrets".into()),
    }
    if grants.cross_namespace {
        lines.push("reach beyond a parent's own namespace".into());
    }
    lines.extend(grants.webhooks.iter().map(|webhook| one_line(&webhook.to_string())));
    lines.extend(grants.apis.iter().map(|kind| format!("serve {kind}")));
    lines.extend(grants.remote.in_words());
    lines
}

pub fn changes(old: &Grants, new: &Grants) -> Vec<String> {
    let added = in_words(&new.beyond(old)).into_iter().map(|right| format!("  + {right}"));
    let removed = in_words(&old.beyond(new)).into_iter().map(|right| format!("  - {right} (once it serves)"));
    let mut lines: Vec<String> = added.chain(removed).collect();
    lines.insert(0, if lines.is_empty() { "Change in rights: none" } else { "Change in rights:" }.to_owned());
    lines
}

pub fn warnings(grants: &Grants) -> Vec<String> {
    let line = |risk: risk::Risk| match risk.severity {
        Severity::Admin => format!("WARNING: this amounts to admin: {}\n         {}", risk.grant, risk.why),
        Severity::Note => format!("Note: {}\n      {}", risk.grant, risk.why),
    };
    risk::assess(grants).into_iter().map(line).collect()
}

pub fn notices(module: &Description) -> Vec<String> {
    let texts = module.manifests.iter().filter_map(|it| it["metadata"]["annotations"][NOTICE_ANNOTATION].as_str());
    // A module must not push its rights off the screen.
    texts.flat_map(str::lines).take(8).map(|it| format!("The module says: {}", one_line(&truncate(it, 600)))).collect()
}

fn manifest_lines(StaticManifest { manifest, action, crd_changes }: &StaticManifest) -> Vec<String> {
    let action = match action {
        Action::Create => "create".to_owned(),
        Action::Update { .. } => "update".to_owned(),
        Action::Leave { owner } => format!("left alone: it exists, and belongs to {owner}"),
    };
    let mut lines = vec![format!("  {} ({action})", ObjectId::of(manifest))];
    lines.extend(crd_changes.additive.iter().map(|change| format!("    + {change}")));
    lines.extend(crd_changes.destructive.iter().map(|change| format!("    ! destructive, once approved: {change}")));
    if kinds::CLUSTER_ROLE.matches(manifest) {
        lines.extend(list_at(manifest, "/rules").iter().map(|rule| format!("    {}", role_rule(rule))));
    }
    // A line break in a manifest could pass for more of this review, or push the rights off the screen.
    lines.iter().map(|line| one_line(line)).collect()
}

fn role_rule(rule: &Value) -> String {
    match serde_json::from_value::<Rule>(rule.clone()) {
        // `namespaces` is no RBAC field, and must not make a rule look narrower.
        Ok(parsed) if !parsed.resources.is_empty() => {
            Rule { namespaces: Vec::new(), reveal_data: false, ..parsed }.to_string()
        }
        _ => rule.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_swap_shows_only_the_verbs_that_change() {
        let grants = |verbs| Grants { rules: vec![Rule::on("apps", "deployments", verbs)], ..Grants::default() };
        let (old, new) = (grants(&["get", "delete"]), grants(&["get", "patch"]));
        let expected = ["  + patch on deployments.apps", "  - delete on deployments.apps (once it serves)"];
        assert_eq!(changes(&old, &new)[1..], expected);
        assert_eq!(changes(&old, &old), ["Change in rights: none"]);
    }
}
