//! The last step: a Deployment, its Service and its autoscaler.

use rehook_sdk::{Step, Verdict, WriteOutcome, prelude::*};

use crate::{
    api::{Release, ScaleConfig},
    labels,
    plugin::{Call, condition},
    workload::{self, ACCOUNT},
};

const AUTOSCALER: &str = "HorizontalPodAutoscaler";
pub const STEP: Step =
    Step { name: "serve", condition: "Running", kinds: &["ServiceAccount", "Deployment", "Service", AUTOSCALER] };

pub fn run(call: &Call, release: &Release, wanted: &mut Desired) -> Result<Verdict<()>> {
    let (function, name) = (call.function, call.function.name());
    // An account that someone else made, say for a cloud identity, is used as it is.
    let account = call.seen.get_object::<Value>(&ObjectRef::new("v1", "ServiceAccount", ACCOUNT))?;
    if account.is_none_or(|account| account["metadata"]["labels"][labels::MANAGED_BY] == labels::MANAGER) {
        wanted.apply(workload::account()).share();
    }
    announce(wanted, "Deployment", name, workload::deployment(function, release));
    announce(wanted, "Service", name, workload::service(function));
    match function.spec.scale_config.as_ref().map(ScaleConfig::bounds) {
        Some(Ok((min, max))) if min < max => {
            announce(wanted, AUTOSCALER, name, workload::autoscaler(function, min, max))
        }
        Some(Err(_)) => _ = wanted.keep(ObjectRef::new("autoscaling/v2", AUTOSCALER, name)),
        _ => {}
    }

    let runs_it = |live: &Value| live["spec"]["template"]["spec"]["containers"][0]["image"] == release.image;
    Ok(match (call.child("apps/v1", "Deployment", name)?.filter(runs_it), call.child("v1", "Service", name)?) {
        (Some(deployment), Some(_)) => judge(name, &deployment),
        _ => {
            let message = "the Deployment or its Service is not in place yet; the Synced condition says why";
            Verdict::wait("DeploymentWaiting", message).quietly()
        }
    })
}

fn announce(wanted: &mut Desired, kind: &str, name: &str, manifest: Value) {
    wanted
        .apply(manifest)
        .emit_on(WriteOutcome::Created, Event::normal(format!("{kind}Created"), format!("created {kind} {name}")))
        .emit_on(WriteOutcome::Updated, Event::normal(format!("{kind}Updated"), format!("updated {kind} {name}")));
}

fn judge(name: &str, deployment: &Value) -> Verdict<()> {
    let (available, progressing) = (condition(deployment, "Available"), condition(deployment, "Progressing"));
    let waiting = || Verdict::wait("DeploymentWaiting", format!("Deployment {name} is rolling out"));
    if deployment["status"]["observedGeneration"] != deployment["metadata"]["generation"] {
        waiting()
    } else if available["status"] == "True" && progressing["reason"] == "NewReplicaSetAvailable" {
        Verdict::go_on((), "DeploymentReady", format!("Deployment {name} is ready"))
    } else if available["reason"] == "MinimumReplicasUnavailable" {
        Verdict::wait("MinReplicasNotAvailable", format!("Deployment {name} has too few available pods"))
    } else if progressing["status"] == "False" {
        let why = progressing["message"].as_str().unwrap_or("it makes no progress");
        Verdict::fail("DeploymentFailed", format!("Deployment {name}: {why}"))
    } else {
        waiting()
    }
}
