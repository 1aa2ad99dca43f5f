use std::time::Duration;

use rehook_sdk::{Encoding, Login, Piece, PodReach, Progress, Task, prelude::*};

use crate::widget;

const URL: &str = "https://api.example/item";

#[test]
fn the_first_answer_that_fits_counts() {
    let scenario = widget(json!({}))
        .answer("http", json!({ "secret": "login" }), json!({ "status": 200, "body": "[3]" }))
        .answer("http", json!({ "url": URL }), json!({ "status": 404, "body": "gone" }));
    let outcome = scenario.run(|seen, _| {
        let request = seen.http(URL).log_in_with("login", Login::Basic).refresh_every(Duration::from_millis(1));
        assert_eq!(request.get()?.json::<Vec<u8>>()?, [3]);
        let missing = seen.http(URL).get()?;
        assert_eq!((missing.status, &*missing.text()), (404, "gone"));
        assert_eq!(missing.json::<Value>().unwrap_err().reason, "InvalidResponse");
        Ok(seen.http("elsewhere").get().map(drop)?)
    });
    assert_eq!(outcome.failure.unwrap().problem().reason, "Unavailable");
    assert_eq!(outcome.reads.requests[0].refresh_every, Some(Duration::from_secs(1)));
}

#[test]
fn a_fill_that_fails_leaves_nothing_to_write() {
    let hook = |seen: &Observed, wanted: &mut Desired| {
        let secret = json!({ "apiVersion": "v1", "kind": "Secret", "metadata": { "name": "account" } });
        wanted.apply(secret).fill("token", &seen.http(URL), Some("/token"));
        wanted.evict("restart", "db-0", "uid");
        Ok(())
    };
    assert_eq!(widget(json!({})).run(hook).child("Secret", "account").options.fills[0].from.url, URL);
    let refused = Problem::new("LoginRefused", "no");
    let outcome = widget(json!({})).failing_answer("httpValue", json!({ "url": URL }), refused.clone()).run(hook);
    assert_eq!((outcome.failure, outcome.children.len(), outcome.actions.len()), (Some(refused.into()), 0, 0));
}

#[test]
fn actions_are_plain_data_and_follow_outcomes() {
    let password = || Piece::secret("account", "password").encoded(Encoding::Url);
    let hook = |seen: &Observed, wanted: &mut Desired| {
        wanted.send("create", "POST", &seen.http(URL), ["pw=".into(), password()]).accept_code(409);
        if let Some(made) = seen.outcome_of("create")?.filter(|it| it.progress == Progress::Succeeded) {
            wanted.exec("tell", "db-0", "", ["cat"], made.output.map(Piece::from));
        }
        Ok(())
    };
    let [create] = &widget(json!({})).run(hook).actions[..] else { panic!("one action") };
    assert!(matches!(&create.task, Task::Send { body, .. } if body[1] == password()));
    assert_eq!(create.accepted_codes, [409]);
    let done = json!({ "progress": "succeeded", "code": 201, "output": "7" });
    let outcome = widget(json!({})).answer("outcome", json!({ "key": "create" }), done).run(hook);
    assert!(matches!(&outcome.actions[1].task, Task::Exec { input, .. } if *input == ["7".into()]));
}

#[test]
#[should_panic = "none for \"https\""]
fn an_answer_to_an_unknown_read_fails_the_test() {
    drop(widget(json!({})).answer("https", json!({}), ()));
}

#[test]
fn the_widest_reach_counts() {
    let mut plugin = Descriptor::default();
    plugin.request_exec(PodReach::Any);
    plugin.request_exec(PodReach::Plugin);
    assert_eq!((plugin.exec, plugin.eviction), (Some(PodReach::Any), None));
}
