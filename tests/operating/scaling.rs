use rehook_tests::*;

/// Installs `kinds`'s Script kind as the Plugin of `on`, whose host is another shard's.
fn install(kinds: &Test, on: &Test, flags: &[&str]) -> Run {
    on.install(&modules::path("scripted")).args(kinds.scripted_flags(json!({ "finalize": true }))).args(flags)
}

fn parent(kinds: &Test, namespace: &Test, name: &str, tier: &str) -> Object {
    namespace.apply(json!({
        "apiVersion": format!("{}/v1", kinds.group()), "kind": "Script",
        "metadata": { "name": name, "labels": { "tier": tier } },
        "spec": { "children": [{ "apply": config_map(name, "1") }] },
    }))
}

fn finalizers_of(t: &Test) -> Value {
    json!([format!("finalizer.rehook.dev/{}", t.name)])
}

#[test]
fn two_shards_split_a_kind_by_selector_and_a_parent_crosses_with_its_children() {
    let (gold, rest) = (Test::start(), Test::start());
    install(&gold, &gold, &["--selector", "tier=gold"]).ok();
    install(&gold, &rest, &["--selector", "tier notin (gold,none)"]).ok();
    let [a, b] = [("a", "gold"), ("b", "tin")].map(|(name, tier)| parent(&gold, &gold, name, tier));
    assert_eq!(a.wait_ready()["metadata"]["finalizers"], finalizers_of(&gold));
    assert_eq!(b.wait_ready()["metadata"]["finalizers"], finalizers_of(&rest));
    assert_eq!((rest.host.passes(&a), gold.host.passes(&b)), (0, 0));
    let explained = gold.rehook(&["explain", &format!("scripts.{}/b", gold.group()), "-n", &gold.name]).ok();
    assert_mentions(&explained, &[&format!("served by {}", rest.name)]);

    let (child, uid) = (gold.config_map("a"), gold.config_map("a").uid());
    a.patch(json!({ "metadata": { "labels": { "tier": "tin" } }, "spec": { "children": [{ "apply": config_map("a", "2") }] } }));
    a.wait_for("/metadata/finalizers", finalizers_of(&rest));
    a.wait_ready();
    assert_eq!((child.uid(), child.at("/data/value")), (uid, json!("2")));
    assert_eq!(gold.writes_during(|| rest.pass(&a)), NO_WRITES);

    // It leaves both while no host sees it happen.
    let before = child.content();
    rest.host.stop();
    a.patch(json!({ "metadata": { "labels": { "tier": "none" } }, "spec": { "children": [], "allowEmpty": true } }));
    rest.host.start();
    a.wait_for("/metadata/finalizers", Value::Null);
    rest.pass(&b);
    assert_eq!(child.content(), before);
}

#[test]
fn a_plugin_moves_between_shards_with_no_write_to_a_parent_or_a_child() {
    let (t, other) = (Test::start(), Test::start());
    let parent = t.serving("p");
    t.pass(&parent);

    let writes = t.writes_during(|| {
        t.kubectl(&["label", "--overwrite", "plugin", &t.name, &format!("rehook.dev/shard={}", other.name)]).ok();
        other.host.wait_passes(&parent, 1);
        other.pass(&parent);
    });
    assert_eq!(writes, NO_WRITES);

    let passes = t.host.passes(&parent);
    parent.set("/spec/children", json!([{ "apply": config_map("p", "2") }]));
    t.config_map("p").wait_for("/data/value", "2");
    assert_eq!(t.host.passes(&parent), passes, "the old shard still serves it");
}

#[test]
fn tenants_share_a_kind_with_namespaced_roles_only() {
    let (a, b, spare) = (Test::start(), Test::start(), Test::without_host());
    install(&a, &a, &["--namespaces", &format!("{},{}", a.name, spare.name)]).ok();
    install(&a, &b, &["--namespaces", &b.name]).ok();
    let parents = [(&a, &a), (&b, &b), (&spare, &a)].map(|(namespace, server)| {
        let parent = parent(&a, namespace, "p", "any");
        assert_eq!(parent.wait_ready()["metadata"]["finalizers"], finalizers_of(server));
        parent
    });
    let has_role = |kind, t: &Test| {
        let prefix = format!("rehook:plugin:{}:", a.name);
        let is_own = |name: &str| name.starts_with(&prefix) && !name.ends_with(":installer");
        let namespace = if kind == "Role" { &t.name } else { "" };
        let roles = cluster().admin.list("rbac.authorization.k8s.io/v1", kind, namespace);
        roles.iter().any(|role| is_own(role["metadata"]["name"].as_str().unwrap()))
    };
    assert_eq!([has_role("ClusterRole", &a), has_role("Role", &a), has_role("Role", &b)], [false, true, false]);

    let emptied = install(&a, &a, &[]).env("REHOOK_NAMESPACES", "").ok();
    assert_mentions(&emptied, &["Change in rights: none"]);

    // Narrowing lets go of a namespace's parents before the right to them goes.
    let child = spare.config_map("p").content();
    assert!(!install(&a, &a, &["--namespaces", &a.name]).output().stderr.contains("warning"));
    assert_eq!((parents[2].at("/metadata/finalizers"), spare.config_map("p").content()), (Value::Null, child));
    assert!(!has_role("Role", &spare));
    assert_eq!(parents[0].at("/metadata/finalizers"), finalizers_of(&a));

    b.plugin().delete();
    b.plugin().wait_gone();
    assert_eq!((parents[1].at("/metadata/finalizers"), b.config_map("p").exists()), (Value::Null, true));
}

#[test]
fn a_selection_that_grows_into_another_is_reported_and_writes_nothing() {
    let (first, second) = (Test::start(), Test::start());
    install(&first, &first, &["-l", "tier=gold"]).ok();
    assert_mentions(&install(&first, &second, &["-l", "zone=a"]).fails(), &["KindTaken", &first.name, "tier=gold"]);
    install(&first, &second, &["-l", "tier=tin"]).ok();
    let [gold, tin] = ["gold", "tin"].map(|tier| parent(&first, &first, tier, tier));
    gold.wait_ready();
    tin.wait_ready();

    second.plugin().set("/spec/parents", json!({ "selector": "tier" }));
    second.plugin().wait("is refused", |it| it["status"]["conditions"][0]["reason"] == "KindTaken");
    assert_mentions(second.plugin().condition("Ready")["message"].as_str().unwrap(), &[&first.name, "tier=gold"]);
    assert_eq!(second.writes_during(|| first.pass(&gold)), NO_WRITES);
    assert_eq!(second.host.passes(&gold), 0);

    first.uninstall().ok();
    gold.wait_for("/metadata/finalizers", finalizers_of(&second));
}

#[test]
fn of_two_plugins_that_claim_the_same_parents_at_once_only_one_ever_writes() {
    let tests = [Test::behind_proxy(&[]), Test::behind_proxy(&[])];
    let kinds = &tests[0];
    install(kinds, &tests[0], &["-l", "tier=a"]).ok();
    install(kinds, &tests[1], &["-l", "tier=b"]).ok();
    let prize = parent(kinds, kinds, "prize", "free");

    // Each has looked for a rival, and found none, before either's claim is stored.
    let held = tests.each_ref().map(|t| t.proxy().inject(|request| request.body.contains("free"), Fault::Hold));
    for (t, own) in tests.iter().zip(["a", "b"]) {
        t.plugin().set("/spec/parents", json!({ "selector": format!("tier in ({own},free)") }));
    }
    held.iter().for_each(Injection::wait_hit);
    drop(held);

    prize.wait_ready();
    let winner =
        tests.iter().position(|t| prize.at("/metadata/finalizers") == finalizers_of(t)).expect("one finalizer");
    let loser = &tests[1 - winner];
    loser.plugin().wait("is refused", |it| it["status"]["conditions"][0]["reason"] == "KindTaken");
    tests[winner].pass(&prize);
    assert!(loser.proxy().requests().iter().all(|request| !request.is_write() || request.name != "prize"));
}

#[test]
fn a_selection_that_cannot_work_is_refused_with_the_remedy() {
    let t = Test::start();
    let refusal = |config, flags: &[&str]| t.scripted(config).args(flags).fails();
    assert_mentions(&refusal(json!({}), &["-l", "tier in gold"]), &["spec.parents.selector", "such as"]);
    assert_mentions(&refusal(json!({}), &["--namespaces", "rehook-system"]), &["spec.parents.namespaces"]);
    assert_mentions(&refusal(json!({}), &["--namespaces", "no-such"]), &["kubectl create namespace no-such"]);
    let reads_nodes = json!({ "reads": [kind("v1", "Node", "nodes")] });
    assert_mentions(&refusal(reads_nodes.clone(), &["--namespaces", &t.name]), &["has no namespace", "read:nodes"]);
    t.scripted(reads_nodes).args(["--namespaces", &t.name, "--grant", "read:nodes"]).ok();
}

#[test]
fn a_swap_that_fails_takes_back_the_namespaces_that_it_added() {
    let (t, added) = (Test::start(), Test::without_host());
    install(&t, &t, &["--namespaces", &t.name]).ok();
    t.script("p", json!({ "variants": { "bad": { "misbehave": "panic" } } })).wait_ready();
    let outsider = parent(&t, &added, "p", "any");

    let wider = ["--namespaces", &format!("{},{}", t.name, added.name), "--set", "variant=bad"];
    assert_mentions(&install(&t, &t, &wider).fails(), &["NewlyFailing"]);
    assert_eq!(t.plugin().at("/spec/parents/namespaces"), json!([t.name]));
    assert_eq!(
        (outsider.at("/metadata/finalizers"), &t.plugin().condition("Ready")["status"]),
        (Value::Null, &json!("True"))
    );
}
