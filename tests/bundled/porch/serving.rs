//! What the host does for any served API.

use super::*;

pub fn it_answers_as_the_api_server_would(p: &Porch) {
    let (t, own) = (&p.t, "--field-selector=spec.repository=plain");
    let shelf = p.shelf(t, "plain", json!({}), |git| {
        let files = ["a", "b", "c"].map(|name| (format!("{name}/Kptfile"), kptfile(name, "")));
        git.commit("main", &files.each_ref().map(|(path, text)| (&**path, &**text))).unwrap();
    });
    let table = t.kubectl(&["get", "packagerevisions", own, "--chunk-size=2"]).ok();
    let rows: Vec<Vec<&str>> = table.lines().map(|line| line.split_whitespace().collect()).collect();
    assert_eq!(rows[0][..7], ["NAME", "PACKAGE", "WORKSPACENAME", "REVISION", "LATEST", "LIFECYCLE", "REPOSITORY"]);
    assert_eq!((rows.len(), &rows[1][2..7]), (4, &["main", "main", "false", "Published", "plain"][..]));
    assert_mentions(&t.kubectl(&["get", "packagerevisions", "--field-selector=spec.tasks=a"]).fails(), &["spec.tasks"]);
    assert_mentions(&t.kubectl(&["get", "packagerevisions", "--as=stranger"]).fails(), &["Forbidden"]);

    let mut watch = t
        .kubectl(&["get", "packagerevisions", own, "-l", "team=shop", "--watch", "--output-watch-events"])
        .background();
    let mut manifest = shelf.manifest("d", "one", json!([{ "type": "init", "init": { "description": "D" } }]));
    manifest["metadata"] =
        json!({ "name": "chosen", "labels": { "team": "shop" }, "finalizers": ["example.com/hold"] });
    let applying = |flags: &[&str]| t.kubectl(&["apply", "-f", "-"]).args(flags).stdin(&manifest.to_string());
    let revision = t.object(API, "PackageRevision", "chosen");
    applying(&["--dry-run=server"]).ok();
    assert!(!revision.exists() && shelf.refs() == ["main"]);
    applying(&[]).ok();
    watch.until("ADDED");
    t.kubectl(&["wait", "packagerevision", "chosen", "--for=condition=Ready"]).ok();

    // Neither the same manifest again nor a label is a commit, and the edit stays.
    shelf.edit(&revision, "notes.txt", "kept");
    watch.until("MODIFIED");
    let (refs, stale) = (shelf.git.refs().unwrap(), revision.get());
    applying(&[]).ok();
    applying(&["--server-side"]).ok();
    t.kubectl(&[
        "patch",
        "packagerevision",
        "chosen",
        "--type=json",
        "-p",
        r#"[{"op":"add","path":"/metadata/labels/a","value":"b"}]"#,
    ])
    .ok();
    assert_eq!(
        (revision.at("/metadata/labels"), shelf.git.refs().unwrap()),
        (json!({ "a": "b", "team": "shop" }), refs.clone())
    );
    assert_mentions(&t.kubectl(&["replace", "-f", "-"]).stdin(&stale.to_string()).fails(), &["Conflict"]);
    assert_mentions(
        &t.kubectl(&["create", "-f", "-"]).stdin(&manifest.to_string().replace("tasks", "chores")).fails(),
        &["chores"],
    );

    revision.delete();
    assert!(revision.at("/metadata/deletionTimestamp").is_string());
    assert_eq!(shelf.git.refs().unwrap(), refs);
    revision.set("/metadata/finalizers", Value::Null);
    watch.until("DELETED");
    assert!(!revision.exists() && shelf.refs() == ["main"]);
}

pub fn every_replica_serves_and_a_swap_is_rehearsed(p: &Porch) {
    let shelf = p.shelf(&p.t, "steady", with_main(), |_| {});
    let revision = shelf.draft("app", "one", json!([]));

    // This module looks for drafts under another prefix, so it would list none.
    let blind = modules::replaced(modules::bytes("porch"), "refs/heads/drafts/", "refs/heads/sketch/");
    let held = p.install(&p.t.file("blind.wasm", blind)).fails();
    assert_mentions(&held, &["would no longer be served"]);
    assert!(revision.exists());
    p.install(&modules::path("porch")).ok();

    // The port takes a user's name only from the API server.
    let [address, url] = webhook_flags();
    let standby = p.t.another_host("standby", &["--plain-http=127.0.0.1", &address, &url]);
    let direct = format!("{}{}", url.split_once('=').unwrap().1, revision.path());
    let asking = |flags: &[&str]| {
        Run::program("curl")
            .args(["-sk", "--noproxy", "*", "-H", "X-Remote-User: admin", &direct])
            .args(flags)
            .output()
            .stdout
    };
    eventually("the standby refuses a stranger", || ensure(asking(&[]).contains("Unauthorized"), asking(&[])));
    let [certificate, key] = ["crt", "key"]
        .map(|suffix| cluster().local.folder().join(format!("front-proxy.{suffix}")).display().to_string());
    let as_proxy = ["--cert", &certificate, "--key", &key, "-H", "X-Remote-Group: system:masters"];
    eventually("the standby serves", || ensure(asking(&as_proxy).contains("\"Draft\""), asking(&as_proxy)));
    move_to(&revision, "Proposed");
    assert_mentions(&asking(&as_proxy), &["\"Proposed\""]);
    assert_mentions(&asking(&as_proxy[..4]), &["Forbidden"]);
    // The API server asks for it only once a minute, which is too long to wait for `kubectl explain`.
    let open_api = direct.replace(&revision.path(), &format!("/openapi/v3/apis/{API}"));
    assert_mentions(&asking(&[&as_proxy[..], &[&open_api]].concat()), &["Tells this revision"]);
    standby.stop();
}
