//! HTTP reads, actions, and the child options that came with them.

use std::time::Duration;

use rehook_sdk::prelude::*;

use crate::{spec_url, writing::config_map};

pub fn describe(plugin: &mut Descriptor, eviction: PodReach) {
    plugin.contributes_to(ApiKind::new("apps/v1", "Deployment", "deployments"));
    plugin.request_rule(&["apps"], &["deployments/status"], &["patch"]);
    plugin.request_http_host("http.example");
    plugin.request_http_actions("http.example");
    plugin.request_exec(PodReach::Children);
    plugin.request_eviction(eviction);
    plugin.request_sending_secrets();
}

fn secret(name: &str) -> Value {
    json!({ "apiVersion": "v1", "kind": "Secret", "metadata": { "name": name } })
}

pub fn http(seen: &Observed, wanted: &mut Desired) -> Result {
    let url = spec_url(seen)?;
    let at = |path: &str| seen.http(format!("{url}/{path}"));
    let item = at("item").header("accept", "application/json").log_in_with("login", Login::Bearer);
    let (found, missing) = (item.refresh_every(Duration::from_secs(30)).get()?, at("missing").get()?);
    wanted.set_status(json!({
        "status": found.status,
        "headers": found.headers,
        "json": found.json::<Value>()?,
        "missing": [missing.status, missing.text()],
        "notJson": missing.json::<Value>().err().map(|problem| problem.reason),
        "broken": at("broken").get().err().map(|problem| problem.reason),
        "badUrl": seen.http("item").get().err().map(|problem| problem.reason),
    }));
    let token = at("token").log_in_with("login", Login::Basic);
    wanted.apply(secret("filled")).fill("whole", &token, None).fill("part", &token, Some("/token"));
    Ok(())
}

/// Stage 0 is never ready, so that a live host performs none of the actions.
pub fn actions(seen: &Observed, wanted: &mut Desired) -> Result {
    let password = || Piece::secret("account", "password");
    let uri = ["db://app:".into(), password().encoded(Encoding::Url), "@db".into()];
    wanted.apply(secret("account")).generate_password("password", 24).compose("uri", uri);
    wanted.apply(config_map("gate")).set_readiness(Readiness::Pending("shut".into()));
    wanted.apply(config_map("first")).in_stage(1).roll_with("members", 2).recreate_keeping_dependents();
    let (metadata, status) = (json!({ "name": "theirs" }), json!({ "collisionCount": 1 }));
    let theirs = json!({ "apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "status": status });
    wanted.contribute(theirs).in_stage(1).with_status();

    let target = seen.http(format!("{}/users", spec_url(seen)?));
    let as_json = target.clone().header("content-type", "application/json");
    let body = [r#"{"password":""#.into(), password().encoded(Encoding::JsonString), r#""}"#.into()];
    wanted
        .send("create", "POST", &as_json.log_in_with("login", Login::Header("x-token".into())), body)
        .in_stage(1)
        .at_most_once()
        .time_limit(Duration::from_secs(10));
    let logins =
        [("mutual", Login::ClientCertificate), ("oauth", Login::ClientCredentials), ("open", Login::Anonymous)];
    for (key, how) in logins {
        let target = target.clone().log_in_with("login", how);
        wanted.send(key, "DELETE", &target, []).in_stage(1).destructive().accept_code(404).accept_code(410);
    }
    let input = [password(), "\n".into(), password().encoded(Encoding::Base64)];
    wanted.exec("grant", "db-0", "db", ["psql", "-f", "-"], input).in_stage(1).repeat_every(Duration::from_secs(600));
    wanted.exec("probe", "db-0", "", ["true"], []).in_stage(2).hide_output();
    wanted.evict("restart", "db-1", "uid-1").in_stage(2).in_namespace("other");

    let mut outcomes = Vec::new();
    for key in ["create", "mutual", "grant", "probe", "restart"] {
        if let Some(it) = seen.outcome_of(key)? {
            let progress = format!("{:?}", it.progress).to_lowercase();
            outcomes.push(json!([key, progress, it.code, it.output, it.message, it.time.as_second()]));
        }
    }
    wanted.set_status(json!({ "outcomes": outcomes }));
    Ok(())
}
