//! The cost of one call, with no cluster.

use std::{
    fs,
    hint::black_box,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use rehook_core::{object::ObjectId, policy::limits::Limits};
use rehook_engine::hooks::{Compiler, Ending, Hook, Input};
use rehook_sandbox::Sandbox;
use serde_json::{Value, json};

use crate::{
    Options, WORKERS,
    figures::{Figures, Measure, quantile},
    webapp,
};

const CALLS: usize = 500;

pub async fn measure(options: &Options, figures: &mut Figures) -> Result<()> {
    let sandbox = Sandbox::new(rehook_sandbox::Options {
        cache_dir: options.out.join("cache/compiled"),
        compile_command: vec![options.rehook.clone().into(), "compile-module".into()],
        tier: rehook_sandbox::Tier::Optimizing,
        compile_timeout: Duration::from_secs(600),
        compile_memory_mib: 4096,
        memory: rehook_sandbox::MemoryLimit::Soft(1024),
        concurrency: WORKERS,
        capabilities: rehook_capabilities::link,
    })?;
    let time = async |file: &str, parent: &Value| {
        let hooks = sandbox.load(fs::read(options.modules.join(file))?).await?;
        let (input, reader) = (Arc::new(input(parent)), Arc::new(rehook_offline::no_reads(ObjectId::of(parent))));
        let call = || hooks.call(Hook::Reconcile, input.clone(), reader.clone(), &Limits::default());
        tokio::task::block_in_place(|| {
            let first = call();
            ensure!(
                first.ending == Ending::Success && !first.desired.children.is_empty(),
                "{file}: {:?}",
                first.ending
            );
            Ok(median_micros(call))
        })
    };

    let spec = json!({ "image": "registry.example/web:1", "replicas": 1, "port": 8080, "config": { "NUMBER": "1" } });
    let app = parent("plugins.rehook.dev/v1alpha1", "WebApp", "app-1", spec);
    figures.add(Measure::WebAppCallMicros, "rehook", time("webapp.wasm", &app).await?);
    let text = app.to_string();
    let native =
        || serde_json::from_str(black_box(&text)).map(|app| webapp::children(&app).map(|child| child.to_string()));
    native()?;
    figures.add(Measure::WebAppCallMicros, "native", median_micros(native));

    let trial = parent("conformance.rehook.dev/v1", "Trial", "children", json!({}));
    for (language, suffix) in [("Rust", ""), ("Go", "-go"), ("Python", "-python"), ("TypeScript", "-typescript")] {
        figures.add(
            Measure::TenChildrenCallMicros,
            language,
            time(&format!("conformance{suffix}.wasm"), &trial).await?,
        );
    }
    Ok(())
}

fn median_micros<T>(call: impl Fn() -> T) -> f64 {
    let time = |_| {
        let began = Instant::now();
        black_box(call());
        began.elapsed().as_secs_f64() * 1e6
    };
    quantile(&(0..CALLS).map(time).collect::<Vec<_>>(), 0.5)
}

fn parent(api_version: &str, kind: &str, name: &str, spec: Value) -> Value {
    let metadata = json!({
        "name": name, "namespace": "default", "uid": "0b3f6c1e-6a54-4d0c-9a57-2f1d8c7e4b90", "generation": 1,
        "resourceVersion": "1234", "creationTimestamp": "2025-01-01T00:00:00Z",
    });
    json!({ "apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec })
}

fn input(parent: &Value) -> Input {
    Input {
        plugin: "bench".into(),
        parent_id: ObjectId::of(parent),
        seed: Default::default(),
        parent: parent.to_string().into(),
        children: Vec::new(),
        config: "{}".into(),
        server_version: "v1.34.3".into(),
        now: Default::default(),
        question: None,
    }
}
