//! The first step: inline code into a ConfigMap, or a git reference into a commit.

use std::time::Duration;

use rehook_sdk::{Reported, Step, Verdict, WriteOutcome, prelude::*};
use sha2::{Digest, Sha256};

use crate::{
    api::{Function, Git, Inline},
    config::seconds,
    labels,
    plugin::Call,
    validate::{self, Checked, Code},
};

pub const STEP: Step = Step { name: "source", condition: "ConfigurationReady", kinds: &["ConfigMap"] };
const CONTINUOUS_CHECKOUT: &str = "serverless.kyma-project.io/continuousGitCheckout";

/// Code that is ready to be built.
pub struct Found<'a> {
    pub spec: Checked<'a>,
    /// Empty for inline code.
    pub commit: String,
}

pub fn config_map_name(function: &Function) -> String {
    format!("{}-source", function.name())
}

pub fn image_tag(function: &Function, code: Code, commit: &str) -> String {
    let content = match code {
        Code::Inline(it) => format!("{{{} {}}}", it.source, it.dependencies.as_deref().unwrap_or_default()),
        Code::Git(git) => format!("{commit}-{}", git.base_dir.as_deref().unwrap_or_default()),
    };
    let runtime = function.spec.image_override().unwrap_or(&function.spec.runtime);
    format!("{:x}", Sha256::digest(format!("{}-{content}-{runtime}", labels::uid(function))))
}

pub fn run<'a>(call: &Call<'a>, before: Option<Reported>, wanted: &mut Desired) -> Result<Verdict<Found<'a>>> {
    let spec = match validate::check(call.function, call.config) {
        Ok(spec) => spec,
        Err(fault) => return Ok(Verdict::fail("InvalidFunctionSpec", fault)),
    };
    match spec.code {
        Code::Inline(inline) => store(call, spec, inline, before, wanted),
        Code::Git(git) => Ok(look_up(call, spec, git, before, wanted)),
    }
}

fn store<'a>(
    call: &Call,
    spec: Checked<'a>,
    inline: &Inline,
    before: Option<Reported>,
    wanted: &mut Desired,
) -> Result<Verdict<Found<'a>>> {
    let name = config_map_name(call.function);
    let dependencies = inline.dependencies.as_deref().filter(|text| !text.trim().is_empty());
    let data = json!({ "source": inline.source, "dependencies": dependencies.unwrap_or(spec.runtime.language.no_dependencies) });
    let metadata = labels::metadata(call.function, &name);
    wanted
        .apply(json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data }))
        .emit_on(WriteOutcome::Created, Event::normal("ConfigMapCreated", format!("created ConfigMap {name}")))
        .emit_on(WriteOutcome::Updated, Event::normal("ConfigMapUpdated", format!("updated ConfigMap {name}")));

    // A build that began any sooner could put other code under this code's tag.
    let live = call.child("v1", "ConfigMap", &name)?.unwrap_or_default();
    if ["source", "dependencies"].iter().any(|key| live["data"][key] != data[key]) {
        let message = format!("ConfigMap {name} does not hold the source yet; the Synced condition says why");
        return Ok(Verdict::wait("ConfigMapPending", message).quietly());
    }
    let message = format!("ConfigMap {name} holds the source with the hash {}", short_hash(&data));
    let is_first = before.is_none_or(|Reported { condition, .. }| {
        condition.reason == "ConfigMapCreated" && condition.message == message
    });
    let reason = if is_first { "ConfigMapCreated" } else { "ConfigMapUpdated" };
    Ok(Verdict::go_on(Found { spec, commit: String::new() }, reason, message).quietly())
}

fn look_up<'a>(
    call: &Call,
    spec: Checked<'a>,
    git: &Git,
    before: Option<Reported>,
    wanted: &mut Desired,
) -> Verdict<Found<'a>> {
    let (config, reference) = (call.config, git.reference.as_deref().unwrap_or_default());
    let annotation = call.function.metadata.annotations.as_ref().and_then(|all| all.get(CONTINUOUS_CHECKOUT));
    let is_continuous = annotation.is_some_and(|value| value.eq_ignore_ascii_case("true"));
    let repository = call.seen.repository(&git.url);
    repository.refresh_every(seconds(if is_continuous {
        config.continuous_git_poll_seconds
    } else {
        config.git_poll_seconds
    }));
    if let Some(auth) = &git.auth {
        repository.log_in_with(&auth.secret_name);
    }
    let problem = match repository.resolve(reference) {
        Ok(commit) => {
            let message = format!("{reference} is at {commit}");
            return Verdict::go_on(Found { spec, commit }, "SourceUpdated", message);
        }
        Err(problem) => problem,
    };

    if !matches!(problem.reason.as_str(), "NotFound" | "InvalidRequest" | "NotGranted") {
        // Pausing for as long as it has failed doubles the pauses, with no count to store.
        let since = before.filter(|before| before.condition.status == Truth::False).and_then(|before| before.since);
        let failing: Duration =
            since.and_then(|since| call.seen.now().duration_since(since).try_into().ok()).unwrap_or_default();
        let shortest = seconds(config.git_retry_seconds);
        wanted.run_again_after(failing.clamp(shortest, shortest * 10));
    }
    let kind = if problem.reason == "LoginRefused" { "authorization failed: " } else { "" };
    Verdict::fail("SourceUpdateFailed", format!("{kind}{}", problem.message))
}
