//! `rehook inspect`

use anyhow::Result;
use rehook_core::{
    object::ObjectId,
    policy::{description::ParentKind, limits::Limits, webhook::AdmissionHook},
    text::one_line,
};
use rehook_engine::hooks::Hook;
use serde_json::{Map, Value, json};

use super::Global;
use crate::{installation::review, module::ModuleArgs, settings::ConfigArgs, yaml};

#[derive(clap::Args)]
pub struct Inspect {
    #[command(flatten)]
    config: ConfigArgs,
    #[command(flatten)]
    module: ModuleArgs,
}

impl Inspect {
    pub async fn execute(self, global: &Global) -> Result<()> {
        let module = self.module.load().await?;
        let description = module.describe_loosely(&self.config.over(&Map::new())?, &Limits::default())?;
        let (grants, contract) = (description.grants(), format!("rehook:plugin@{}", module.hooks.contract_version()));
        let optional = [(Hook::Reconcile, "reconcile"), (Hook::Finalize, "finalize")];
        let exported = optional.into_iter().filter(|(hook, _)| module.hooks.exports(*hook)).map(|(_, name)| name);
        // An SDK exports these whether or not the plugin has them.
        let admission =
            AdmissionHook::ALL.into_iter().filter(|hook| description.webhooks.iter().any(|it| it.hook == *hook));
        let asked_for =
            admission.map(AdmissionHook::name).chain(description.converted_crds().next().map(|_| "convert"));
        let hooks: Vec<&str> = ["describe"]
            .into_iter()
            .chain(exported)
            .chain(asked_for)
            .chain(description.apis.first().map(|_| "serve"))
            .collect();
        let manifests: Vec<String> = description.manifests.iter().map(|it| ObjectId::of(it).to_string()).collect();

        let mut lines = vec![
            format!("Plugin: {} {}", description.name, description.version),
            format!("Digest: {}", module.reference.digest),
        ];
        lines.extend(module.reference.url.iter().map(|url| format!("From: {url}")));
        lines.extend([format!("Contract: {contract}"), format!("Hooks: {}", hooks.join(", "))]);
        let schema = description.config_schema.as_ref().map(yaml::to_string).unwrap_or_default();
        for (title, entries) in [
            ("Serves", description.parents.iter().map(parent_line).collect()),
            ("Children", description.child_kinds().map(ToString::to_string).collect()),
            ("Webhooks", review::webhooks(&description)),
            ("Rights", review::in_words(&grants)),
            ("Static manifests", manifests.clone()),
            ("Config schema", schema.lines().map(str::to_owned).collect()),
        ] {
            lines.push(format!("{title}:{}", if entries.is_empty() { " none" } else { "" }));
            lines.extend(entries.iter().map(|entry| format!("  {entry}")));
        }
        lines.extend(review::warnings(&grants).iter().flat_map(|warning| warning.lines()).map(str::to_owned));
        lines.extend(review::notices(&description));

        let object = json!({
            "name": description.name,
            "version": description.version,
            "module": module.reference,
            "contract": contract,
            "hooks": hooks,
            "parents": description.parents.iter().map(parent_object).collect::<Value>(),
            "children": description.child_kinds().collect::<Vec<_>>(),
            "webhooks": review::webhooks(&description),
            "grants": grants,
            "manifests": manifests,
            "configSchema": description.config_schema,
        });
        let lines: Vec<String> = lines.iter().map(|line| one_line(line)).collect();
        global.console().print_result(object, &lines.join("\n"))
    }
}

fn parent_line(ParentKind { kind, finalize, attach, selector }: &ParentKind) -> String {
    let selector = if selector.is_empty() { String::new() } else { format!(" with {selector}") };
    format!("{kind}{selector}{}{}", if *attach { ", attached" } else { "" }, if *finalize { ", finalized" } else { "" })
}

fn parent_object(ParentKind { kind, finalize, attach, selector }: &ParentKind) -> Value {
    let mut object = json!({"apiVersion": kind.api_version, "kind": kind.kind, "plural": kind.plural, "finalize": finalize, "attach": attach});
    if !selector.is_empty() {
        object["selector"] = json!(selector);
    }
    object
}
