//! The second step: one Job for each image.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use rehook_sdk::{Reported, Step, Verdict, WriteOutcome, prelude::*};

use crate::{
    api::Release,
    config::seconds,
    job,
    plugin::{Call, condition},
    registry,
    source::{Found, image_tag},
};

pub const STEP: Step = Step { name: "build", condition: "BuildReady", kinds: &["Job"] };

pub fn run(call: &Call, found: Found, before: Option<Reported>, wanted: &mut Desired) -> Result<Verdict<Release>> {
    let function = call.function;
    let registry = match registry::find(call)? {
        Ok(registry) => registry,
        Err(fault) => return Ok(Verdict::fail("InvalidRegistryConfig", fault)),
    };
    let tag = image_tag(function, found.spec.code, &found.commit);
    let path = format!("{}-{}:{tag}", function.namespace().unwrap_or_default(), function.name());
    let destination = format!("{}/{path}", registry.push);
    let name = format!("{:.40}-build-{}", function.name(), short_hash(&destination));

    let verdict = match call.seen.child(&ObjectRef::new("batch/v1", "Job", &name)) {
        // Nothing is pruned while a child waits for a slot, so the slot must be given up first.
        None if has_unfinished_job(call) => {
            return Ok(Verdict::wait("JobsDeleted", "the outdated build is being deleted"));
        }
        None => {
            let message = format!("Job {name} has not started; the Synced condition says why");
            Verdict::wait("JobQueued", message).quietly()
        }
        Some(live) => match (live.readiness(), live.object::<Value>()?) {
            (Readiness::Ready, _) => {
                let release = Release {
                    image: format!("{}/{path}", registry.pull),
                    pull_secret: registry.login.clone(),
                    env: found.spec.env.clone(),
                    secret_mounts: function.spec.secret_mounts.clone().unwrap_or_default(),
                    resources: found.spec.resources.clone(),
                };
                Verdict::go_on(release, "JobFinished", format!("Job {name} has built the image"))
            }
            (Readiness::Pending(_), job) if job["status"]["startTime"].is_null() => {
                Verdict::wait("JobCreated", format!("Job {name} is about to start")).quietly()
            }
            (Readiness::Pending(_), _) => Verdict::wait("JobRunning", format!("Job {name} is building the image")),
            (Readiness::Failed(why), job) => {
                let left = seconds_until_retry(call, &job);
                let is_reported =
                    before.is_some_and(|it| ["JobFailed", "JobsDeleted"].contains(&&*it.condition.reason));
                if left == 0 && is_reported {
                    return Ok(Verdict::wait("JobsDeleted", format!("Job {name} is being deleted, to be tried again")));
                }
                wanted.run_again_after(seconds(left.max(1)));
                Verdict::fail("JobFailed", format!("Job {name}: {why}; see `kubectl logs --all-containers job/{name}`"))
            }
        },
    };
    wanted
        .apply(job::manifest(call, &name, &found, &registry, &destination))
        // A Job's pods cannot be changed, and only a new destination is worth a new build.
        .initial_only("/spec")
        .take_slot("builds", call.config.max_builds)
        .emit_on(WriteOutcome::Created, Event::normal("JobCreated", format!("created Job {name}")))
        .emit_on(WriteOutcome::Updated, Event::normal("JobUpdated", format!("updated Job {name}")));
    Ok(verdict)
}

fn has_unfinished_job(call: &Call) -> bool {
    let children = call.seen.children();
    children.iter().any(|child| child.reference().kind == "Job" && matches!(child.readiness(), Readiness::Pending(_)))
}

fn seconds_until_retry(call: &Call, job: &Value) -> u32 {
    let now = call.seen.now();
    let failed_at = Time::deserialize(&condition(job, "Failed")["lastTransitionTime"]).map_or(now, |time| time.0);
    let passed = u32::try_from(now.duration_since(failed_at).as_secs().max(0)).unwrap_or(u32::MAX);
    call.config.build_retry_seconds.saturating_sub(passed)
}
