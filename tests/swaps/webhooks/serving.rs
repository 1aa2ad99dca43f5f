//! The host's port, on every replica.

use rehook_tests::*;

use super::*;

/// A client that trusts what the API server is told to, and the path that it is to call.
fn direct(t: &Test, client_config: &Value, origin: Option<&str>) -> (Client, String) {
    let url = client_config["url"].as_str().unwrap();
    let (server, path) = url.split_at(url.find("/rehook/").unwrap());
    let cluster =
        json!({ "server": origin.unwrap_or(server), "certificate-authority-data": client_config["caBundle"] });
    let kubeconfig = json!({
        "current-context": "c", "contexts": [{ "name": "c", "context": { "cluster": "c" } }],
        "clusters": [{ "name": "c", "cluster": cluster }],
    });
    (Client::new(t.file("direct", kubeconfig.to_string()).as_ref()), path.to_owned())
}

fn validating(t: &Test) -> Value {
    in_force(&t.webhook_configuration("Validating").get())[0]["clientConfig"].clone()
}

fn review(object: Value) -> Value {
    json!({ "request": { "uid": "1", "operation": "CREATE", "namespace": "default", "object": object } })
}

#[test]
fn what_is_no_review_from_the_api_server_runs_no_hook() {
    let t = Test::with_webhooks(&[]);
    shelves(&t, "new").ok();
    let (client, path) = direct(&t, &validating(&t), None);
    let (_, convert) = direct(&t, &t.shelf_crd().at("/spec/conversion/webhook/clientConfig"), None);
    let shelf = t.shelf_manifest("v1", "a", json!({ "replicas": 11 }));
    assert_eq!(client.post(&path, &review(shelf.clone())).ok()["response"]["status"]["code"], 422);

    let (bare, other_token) = (path.rsplit_once('/').unwrap().0, convert.rsplit_once('/').unwrap().1);
    for guess in [bare.to_owned(), format!("{bare}/"), format!("{bare}/{other_token}")] {
        assert_eq!(client.post(&guess, &review(shelf.clone())).code, 404, "{guess}");
    }
    for body in [json!("text"), json!({ "request": {} }), review(Value::Null), review(json!([1]))] {
        assert_mentions(&client.post(&path, &body).text, &["this is no AdmissionReview"]);
        assert_mentions(&client.post(&convert, &body).text, &["this is no ConversionReview"]);
    }
    assert_mentions(&client.post(&path, &review(json!("x".repeat(9 << 20)))).text, &["at most 8 MiB"]);
    let unknown =
        json!({ "request": { "uid": "1", "desiredAPIVersion": format!("{}/v9", t.group()), "objects": [shelf] } });
    let response = client.post(&convert, &unknown).ok()["response"].take();
    assert_eq!((&response["result"]["status"], &response["convertedObjects"]), (&json!("Failure"), &json!([])));
    assert_mentions(&response["result"].to_string(), &["does not convert Shelf", "/v9"]);
}

#[test]
fn a_standby_answers_as_the_leader_does_across_renewals_of_its_certificate() {
    let t = Test::with_webhooks(&[]);
    t.install_scripted(reviewing_scripts(&t));
    let [address, url] = webhook_flags();
    let standby =
        t.another_host("standby", &[&address, &url, "--webhook-certificate-lifetime=6", "--http-address=127.0.0.1:0"]);
    eventually("the standby is ready", || ensure(standby.http_get("/readyz").0 == 200, "it is not"));
    eventually("the first certificate has expired", || {
        let (client, path) = direct(&t, &validating(&t), url.strip_prefix("--webhook-url="));
        assert_eq!(client.post(&path, &review(refused_script(&t))).ok()["response"]["allowed"], false);
        ensure(standby.log().matches("renewed the webhook certificate").count() >= 2, "it has not")
    });
    let series = format!(r#"rehook_webhook_requests_total{{plugin="{}",hook="validate",result="refused"}}"#, t.name);
    assert_mentions(&standby.http_get("/metrics").1, &[&series]);
}

#[test]
fn a_request_is_answered_while_no_pass_can_be() {
    let t = Test::with_webhooks(&["--workers=1"]);
    t.install_scripted(reviewing_scripts(&t));
    t.plugin().patch(json!({ "spec": { "limits": { "timeMillis": 600_000 } } }));
    t.wait_settled();
    let spinning = t.script("spinning", json!({ "misbehave": "endlessLoop" }));
    let waiting: Vec<Object> =
        (0..8).map(|n| t.script(&format!("waiting-{n}"), json!({ "misbehave": "endlessLoop" }))).collect();
    assert_mentions(&t.wait_refused(&refused_script(&t)), &["the script says no"]);
    assert!(waiting.iter().chain([&spinning]).all(|parent| t.host.passes(parent) == 0));
}
