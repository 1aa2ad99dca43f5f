//! Work that is easily made quadratic, at the usual size and at ten times that, on the scripted guest.

use anyhow::{Result, ensure};
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::{Value, json};

use crate::{
    Options, WORKERS,
    api::Fleet,
    arena::{Arena, converged},
    contender::Contender,
    figures::{Figures, Measure},
    process::Process,
};

pub const USUAL: &str = "the usual size";
pub const TENFOLD: &str = "ten times that";
const SCRIPTS: &str = "/apis/tests.rehook.dev/v1/namespaces/default/scripts";
/// Ten times this is the most that a hook may return by default.
const CHILDREN: u32 = 500;

pub async fn measure(options: &Options, figures: &mut Figures) -> Result<()> {
    for (size, factor) in [(USUAL, 1), (TENFOLD, 10)] {
        let (parents, children) = (options.parents * factor, CHILDREN * factor);
        eprintln!("rehook: {parents} parents, and {children} children of one");
        let arena = Arena::start(options).await?;
        let host = Contender::Rehook.start(&arena, &Fleet::main())?;
        install(&arena, "old")?;

        let offer = |child| child;
        figures.add(Measure::OffersCpuSeconds, size, let_go(&arena, &host, "offer", children, offer).await?);
        let retain = |child| json!([child, "retain"]);
        figures.add(Measure::DisposalsCpuSeconds, size, let_go(&arena, &host, "dispose", children, retain).await?);
        figures.add(Measure::ListsCpuSeconds, size, cost(&host, add_listers(&arena, parents)).await?);
        figures.add(Measure::CanaryCpuSeconds, size, cost(&host, async { install(&arena, "new") }).await?);
        let last = arena.admin.get(&format!("{SCRIPTS}/app-{}", parents - 1)).await?;
        ensure!(last["status"]["answers"]["own"] == json!(["new"]), "the swap left {last}");
    }
    Ok(())
}

/// The host's CPU time for the work and all that follows from it.
async fn cost(host: &Process, work: impl Future<Output = Result<()>>) -> Result<f64> {
    let before = host.cpu_seconds_once_idle().await?;
    work.await?;
    Ok(host.cpu_seconds_once_idle().await? - before)
}

fn install(arena: &Arena<'_>, variant: &str) -> Result<()> {
    let kinds = json!([{ "apiVersion": "v1", "kind": "ConfigMap", "plural": "configmaps" }]);
    let module = arena.options.modules.join("scripted.wasm").display().to_string();
    let settings =
        [format!("--set=manages={kinds}"), format!("--set=reads={kinds}"), format!("--set=variant={variant}")];
    let [manages, reads, variant] = settings.each_ref().map(String::as_str);
    arena.rehook(&["install", &module, "--yes", "--timeout=1800", manages, reads, variant]).map(drop)
}

fn script(name: &str, spec: Value) -> Value {
    json!({ "apiVersion": "tests.rehook.dev/v1", "kind": "Script", "metadata": { "name": name }, "spec": spec })
}

fn config_map(name: &str, value: &str) -> Value {
    let metadata = json!({ "name": name, "labels": { "owner": name } });
    json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": { "value": value } })
}

/// One parent gives up all its children by `how`, a field of its script.
async fn let_go(arena: &Arena<'_>, host: &Process, how: &str, children: u32, entry: fn(Value) -> Value) -> Result<f64> {
    let (path, made) = (format!("{SCRIPTS}/{how}"), converged(arena.admin.changes(SCRIPTS).await?, 1));
    let copies = json!({ "copies": [[children, { "apply": config_map(how, "old") }]] });
    arena.admin.create(SCRIPTS, &script(how, copies)).await?;
    made.await?;
    let child = |number| entry(json!({ "apiVersion": "v1", "kind": "ConfigMap", "name": format!("{how}-{number}") }));
    let spec = json!({ "copies": null, "allowEmpty": true, how: (0..children).map(child).collect::<Value>() });
    let seconds = cost(host, async {
        let done = converged(arena.admin.changes(SCRIPTS).await?, 1);
        arena.admin.patch(&path, &json!({ "spec": spec })).await?;
        done.await
    })
    .await?;
    let last = arena.admin.get(&format!("/api/v1/namespaces/default/configmaps/{how}-{}", children - 1)).await?;
    ensure!(last["metadata"]["ownerReferences"][0]["controller"] != true, "{how} left {last}");
    Ok(seconds)
}

/// Each has a ConfigMap, and lists all ConfigMaps by a label that only its own has.
async fn add_listers(arena: &Arena<'_>, count: u32) -> Result<()> {
    let create = |number: u32| async move {
        let name = format!("app-{number}");
        let list = json!({ "apiVersion": "v1", "kind": "ConfigMap", "selector": format!("owner={name}") });
        let variant = |value| {
            let own = json!({ "from": { "list": list }, "pick": "/data/value" });
            json!({ "reads": { "own": own }, "children": [{ "apply": config_map(&name, value) }] })
        };
        let spec = json!({ "variants": { "old": variant("old"), "new": variant("new") } });
        arena.admin.create(SCRIPTS, &script(&name, spec)).await
    };
    let done = converged(arena.admin.changes(SCRIPTS).await?, count);
    tokio::try_join!(stream::iter(0..count).map(create).buffer_unordered(WORKERS).try_collect(), done)
        .map(|((), ())| ())
}
