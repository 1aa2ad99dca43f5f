//! `rehook explain`

use std::collections::BTreeMap;

use anyhow::Result;
use rehook_controller::{
    Api,
    explain::{ExplainedChild, Explanation, Randomness, Standing},
    pods::{Culprit, Pods},
};
use rehook_core::{
    Problem,
    object::{ObjectId, list_at, text_at},
    reason,
};
use serde_json::{Value, json};

use super::{Global, live_call};
use crate::{
    cluster::{Parent, ParentArgs},
    console,
    module::LoaderArgs,
    page::{Page, Tone, plain},
    summary,
};

const SHOWN_PODS: usize = 3;

/// By child.
type Culprits = BTreeMap<ObjectId, Vec<Culprit>>;

#[derive(clap::Args)]
pub struct Explain {
    #[command(flatten)]
    parent: ParentArgs,
    #[command(flatten)]
    loading: LoaderArgs,
}

impl Explain {
    pub async fn execute(self, global: &Global) -> Result<()> {
        let (cluster, loader) = (global.cluster().await?, self.loading.open()?);
        let (parent, path) = cluster.parent_behind(&self.parent, global.namespace.as_deref()).await?;
        let revision = parent.revision()?;
        let module = loader.installed(&cluster, parent.plugin_name(), &revision.module).await?;
        let call = live_call::explain_parent(&cluster, &loader, &parent, module.hooks, Randomness::Live).await?;

        let conditions = list_at(&parent.live.value(), "/status/conditions").to_vec();
        let (children, reads) = (call.children(), &call.evaluation.reads.traces);
        let (api, mut culprits) = (Api::new(cluster.client()), Culprits::new());
        let mut pods = Pods::new(&api);
        for live in children.iter().filter(|it| it.standing != Standing::Ready).filter_map(|it| call.seen.child(&it.id))
        {
            culprits.insert(live.id.clone(), pods.of_child(live).await);
        }
        let host = summary::host_of(&cluster, summary::shard_of(&parent.plugin)).await;
        let obstacle = match host {
            _ if summary::is_absent(&host) => host.err(),
            _ => obstacle(&parent, &call, &children, &conditions, &culprits),
        };
        let pod = |Culprit { id, trouble }: &Culprit| json!({ "kind": id.kind, "name": id.name, "reason": trouble.problem.reason, "message": trouble.problem.message });
        let child = |ExplainedChild { id, stage, standing, message }: &ExplainedChild| {
            json!({
                "group": id.group, "kind": id.kind, "namespace": id.namespace, "name": id.name,
                "stage": stage, "state": standing, "message": message,
                "causes": culprits.get(id).into_iter().flatten().map(pod).collect::<Value>(),
            })
        };
        let object = json!({
            "parent": parent.live.id.to_string(),
            "path": path.iter().map(ToString::to_string).collect::<Value>(),
            "plugin": parent.plugin_name(),
            "digest": revision.module.digest,
            "conditions": conditions,
            "children": children.iter().map(child).collect::<Value>(),
            "reads": reads,
            "waitingFor": obstacle,
        });

        let mut page = Page::default();
        let served_by =
            format!(", served by {} {}", parent.plugin_name(), revision.version.as_deref().unwrap_or_default());
        path.iter().for_each(|id| page.line([plain(format_args!("{id} belongs to"))]));
        page.line([Tone::Heading.on(&parent.live.id), plain(served_by)]);
        page.table(conditions.iter().map(condition_row).collect());
        page.heading("Children");
        add_tree(&mut page, &children, &culprits);
        page.heading("Read");
        page.line([plain("  the parent")]);
        page.table(reads.iter().map(|it| [plain(format_args!("  {}", it.question)), plain(&it.answer)]).collect());
        page.heading("Waiting for");
        page.line([
            obstacle.map_or_else(|| plain("  nothing"), |it| plain(format_args!("  {}", console::explain(&it))))
        ]);
        global.console().print_page(object, &page)
    }
}

/// The first thing that stands between the parent and being ready, in the order in which the host meets them.
fn obstacle(
    parent: &Parent,
    call: &Explanation,
    children: &[ExplainedChild],
    conditions: &[Value],
    culprits: &Culprits,
) -> Option<Problem> {
    let suspended = |what: &str| Problem::new(reason::SUSPENDED, format!("{what} is suspended; run `rehook resume`"));
    // Only a write shows that the server refuses a child, so for that the host's last report is all there is.
    let unmet = |type_: &str| {
        let condition = conditions.iter().find(|it| it["type"] == type_ && it["status"] == "False")?;
        let is_own = parent.plugin.status.iter().flat_map(|it| it.own_kinds()).any(|kind| *kind == parent.kind);
        is_own.then(|| Problem::new(text_at(condition, "/reason"), text_at(condition, "/message")))
    };
    let failing_pod = || {
        let Culprit { id, trouble } = culprits.values().flatten().find(|culprit| culprit.trouble.is_failure)?;
        Some(trouble.problem.clone().about(id))
    };
    let unready = || {
        let child = children.iter().find(|child| child.standing != Standing::Ready)?;
        let (reason, why) = match child.standing {
            Standing::Missing => (reason::WAITING, "the host has yet to make it"),
            Standing::Leaving => (reason::WAITING, "the host has yet to remove it"),
            Standing::Failed => (reason::CHILD_FAILED, &*child.message),
            _ => (reason::CHILD_PENDING, &*child.message),
        };
        Some(Problem::new(reason, format!("{}: {why}", child.id)))
    };
    (parent.plugin.spec.suspend.then(|| suspended("the Plugin")))
        .or_else(|| parent.live.suspended.then(|| suspended("the parent")))
        .or_else(|| call.evaluation.problem().cloned())
        .or_else(|| {
            unmet("Synced").filter(|problem| ![reason::WAITING, reason::CHILD_FAILED].contains(&&*problem.reason))
        })
        .or_else(failing_pod)
        .or_else(|| unmet("Synced"))
        .or_else(|| call.wait().cloned())
        .or_else(unready)
        .or_else(|| unmet("Ready"))
}

fn condition_row(condition: &Value) -> [crate::page::Piece; 4] {
    let [type_, status, reason, message] = ["/type", "/status", "/reason", "/message"].map(|it| text_at(condition, it));
    let tone = if status == "True" { Tone::Good } else { Tone::Waiting };
    [plain(format_args!("  {type_}")), tone.on(status), plain(reason), plain(message)]
}

fn add_tree(page: &mut Page, children: &[ExplainedChild], culprits: &Culprits) {
    if children.is_empty() {
        return page.line([plain("  none")]);
    }
    for stage in children.chunk_by(|a, b| a.stage == b.stage) {
        page.line([plain(format_args!("  stage {}", stage[0].stage))]);
        let row = |(place, child): (usize, &ExplainedChild)| {
            let branch = if place + 1 == stage.len() { "└─" } else { "├─" };
            let tone = match child.standing {
                Standing::Ready => Tone::Good,
                Standing::Failed => Tone::Bad,
                _ => Tone::Waiting,
            };
            let standing = tone.on(format_args!("{:?}", child.standing));
            let trunk = if place + 1 == stage.len() { " " } else { "│" };
            let pod = move |Culprit { id, trouble }: &Culprit| {
                let tone = if trouble.is_failure { Tone::Bad } else { Tone::Waiting };
                [
                    plain(format_args!("  {trunk}    {id}")),
                    tone.on(&trouble.problem.reason),
                    plain(&trouble.problem.message),
                ]
            };
            let pods = culprits.get(&child.id).into_iter().flatten().take(SHOWN_PODS).map(pod);
            [[plain(format_args!("  {branch} {}", child.id)), standing, plain(&child.message)]].into_iter().chain(pods)
        };
        page.table(stage.iter().enumerate().flat_map(row).collect());
    }
}
