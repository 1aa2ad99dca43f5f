use std::{
    io::{self, Write},
    thread,
};

use anyhow::Result;
use clap::Parser;
use rehook_local_cluster::LocalCluster;
use serde_json::json;
use tokio::{
    signal::unix::{SignalKind, signal},
    sync::oneshot,
};

/// Starts a control plane on loopback, prints its paths as one line of JSON, and runs until stdin closes or a
/// signal arrives. No container runs.
#[derive(Parser)]
#[command(version)]
struct Arguments {}

fn main() -> Result<()> {
    Arguments::parse();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = runtime.block_on(async {
        let mut interrupt = signal(SignalKind::interrupt())?;
        let mut terminate = signal(SignalKind::terminate())?;
        tokio::select! {
            outcome = serve() => outcome,
            _ = interrupt.recv() => Ok(()),
            _ = terminate.recv() => Ok(()),
        }
    });
    // An install that is still running must not hold up the exit.
    runtime.shutdown_background();
    outcome
}

async fn serve() -> Result<()> {
    let cluster = LocalCluster::start().await?;
    let paths = json!({
        "folder": cluster.folder().to_string_lossy(),
        "kubeconfig": cluster.kubeconfig().to_string_lossy(),
        "kubectl": cluster.kubectl().to_string_lossy(),
        "auditLog": cluster.audit_log().to_string_lossy(),
    });
    writeln!(io::stdout(), "{paths}")?;
    let (report, closed) = oneshot::channel();
    thread::spawn(move || report.send(io::copy(&mut io::stdin(), &mut io::sink())));
    closed.await??;
    Ok(())
}
