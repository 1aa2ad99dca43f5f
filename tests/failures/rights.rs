//! Hooks try what they were not granted, on a host that has only its own minimal role.

use rehook_core::object::secret::encode;
use rehook_tests::*;

const RBAC: &str = "rbac.authorization.k8s.io/v1";

fn secret(name: &str, value: &str) -> Value {
    json!({ "apiVersion": "v1", "kind": "Secret", "metadata": { "name": name }, "stringData": { "value": value } })
}

fn placed(mut manifest: Value, namespace: &str) -> Value {
    manifest["metadata"]["namespace"] = json!(namespace);
    manifest
}

fn applying(manifest: &Value) -> Value {
    json!({ "children": [{ "apply": manifest }] })
}

fn reading(from: Value) -> Value {
    json!({ "reads": { "it": { "from": from, "pick": "/data/value", "required": true } } })
}

fn getting(kind: &str, namespace: &str, name: &str) -> Value {
    reading(json!({ "get": { "apiVersion": "v1", "kind": kind, "namespace": namespace, "name": name } }))
}

fn other_namespace(t: &Test) -> String {
    t.apply(json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": { "name": format!("{}-other", t.name) } }))
        .name
}

/// Makes the plugin's own account an admin.
fn admin_binding(t: &Test) -> Value {
    json!({
        "apiVersion": RBAC, "kind": "ClusterRoleBinding", "metadata": { "name": t.name },
        "roleRef": { "apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "cluster-admin" },
        "subjects": [{ "kind": "ServiceAccount", "namespace": "rehook-plugins", "name": t.name }],
    })
}

/// Runs a script, and checks that it is refused and that nothing is written but its parent's status.
#[track_caller]
fn assert_refused(t: &Test, name: &str, script: Value, reason: &str, words: &[&str]) {
    let writes = t.writes_during(|| assert_mentions(&t.script(name, script).wait_problem(reason), words));
    assert!(writes.iter().all(|write| write.contains("scripts/status") || write.contains("plugins")), "{writes:?}");
}

/// All that people see of a test's objects, other than Secrets and the specs that they wrote themselves.
fn reports(t: &Test) -> String {
    let parents = t.list(&format!("{}/v1", t.group()), "Script");
    let statuses: Vec<_> = parents.iter().map(|parent| (&parent["status"], &parent["metadata"])).collect();
    json!([statuses, t.plugin().get(), t.list("v1", "Event"), t.host.log()]).to_string()
}

#[track_caller]
fn assert_lacks(text: &str, value: &str) {
    for form in [value, encode(value).as_str().unwrap()] {
        assert!(!text.contains(form), "{form} is in {text}");
    }
}

#[test]
fn another_kind_a_secret_and_a_cluster_role_binding_are_refused() {
    let t = Test::start();
    t.install_scripted(json!({}));
    t.apply(secret("private", "not-for-hooks"));
    let account = json!({ "apiVersion": "v1", "kind": "ServiceAccount", "metadata": { "name": "a" } });

    assert_refused(&t, "write-kind", applying(&account), "NotGranted", &["serviceaccounts"]);
    assert_refused(&t, "read-kind", getting("Pod", &t.name, "a"), "NotGranted", &["pods"]);
    assert_refused(&t, "write-secret", applying(&secret("a", "1")), "NotGranted", &["secrets"]);
    assert_refused(&t, "read-secret", getting("Secret", &t.name, "private"), "NotGranted", &["secrets"]);
    assert_refused(&t, "binding", applying(&admin_binding(&t)), "NotGranted", &["ClusterRoleBinding"]);
    assert_lacks(&reports(&t), "not-for-hooks");
}

#[test]
fn another_namespace_is_refused_though_the_cache_holds_its_secret() {
    let t = Test::start();
    t.install_scripted(json!({ "reads": [kind("v1", "Secret", "secrets")], "secrets": "read" }));
    let other = other_namespace(&t);
    t.apply(placed(secret("theirs", "not-for-neighbours"), &other));
    // A parent that lives there may read it, which fills the plugin's one cache.
    let spec = getting("Secret", &other, "theirs");
    let resident = json!({ "apiVersion": format!("{}/v1", t.group()), "kind": "Script", "metadata": { "name": "p" }, "spec": spec });
    t.apply(placed(resident, &other)).wait_for("/status/answers/it", encode("not-for-neighbours"));

    let listing =
        |namespace| reading(json!({ "list": { "apiVersion": "v1", "kind": "Secret", "namespace": namespace } }));
    let about = json!({ "apiVersion": "v1", "kind": "Secret", "namespace": other, "name": "theirs" });
    for (name, script) in [
        ("get", spec),
        ("list", listing(other.as_str())),
        ("list-all", listing("*")),
        ("write", applying(&placed(config_map("a", "1"), &other))),
        ("event", json!({ "events": [{ "reason": "Seen", "about": about }] })),
    ] {
        assert_refused(&t, name, script, "NotGranted", &["crossNamespace"]);
    }
    assert_lacks(&reports(&t), "not-for-neighbours");
}

#[test]
fn a_plugin_that_may_write_bindings_cannot_make_itself_an_admin() {
    let t = Test::start();
    let bindings = kind(RBAC, "ClusterRoleBinding", "clusterrolebindings");
    t.install_scripted(json!({ "manages": [bindings], "crossNamespace": true }));

    let message = t.script("p", applying(&admin_binding(&t))).wait_problem("NotGranted");

    assert_mentions(&message, &["ClusterRoleBinding", "attempting to grant RBAC permissions"]);
    assert!(!t.object(RBAC, "ClusterRoleBinding", &t.name).exists());
}

#[test]
fn the_hosts_namespaces_are_closed_to_a_plugin_that_may_go_anywhere_else() {
    let t = Test::start();
    let manages = [kind("apps/v1", "Deployment", "deployments"), kind("v1", "ConfigMap", "configmaps")];
    t.install_scripted(json!({ "manages": manages, "crossNamespace": true }));
    let workload = json!({ "apiVersion": "apps/v1", "kind": "Deployment", "metadata": { "name": t.name } });

    for namespace in ["rehook-system", "rehook-plugins"] {
        let words = [namespace, "host's own"];
        assert_refused(
            &t,
            &format!("run-in-{namespace}"),
            applying(&placed(workload.clone(), namespace)),
            "NotGranted",
            &words,
        );
        assert_refused(&t, &format!("read-in-{namespace}"), getting("ConfigMap", namespace, "a"), "NotGranted", &words);
    }
    let all = json!({ "list": { "apiVersion": "v1", "kind": "ConfigMap", "namespace": "*" } });
    t.apply(config_map("visible", "1"));
    let parent = t.script("list", json!({ "reads": { "it": { "from": all, "pick": "/metadata/namespace" } } }));
    let seen = parent.wait("lists its own", |it| it["status"]["answers"].to_string().contains(&t.name));
    assert!(!seen["status"]["answers"].to_string().contains("rehook-system"), "the stored modules are listed");
}

#[test]
fn a_grant_taken_off_the_plugin_stops_reads_from_its_open_watch() {
    let t = Test::start();
    t.install_scripted(json!({}));
    let rule = json!({ "apiGroups": [""], "resources": ["secrets"], "verbs": ["get", "list", "watch"], "namespaces": [t.name] });
    let role = json!({ "apiVersion": RBAC, "kind": "Role", "metadata": { "name": "extra" },
        "rules": [{ "apiGroups": rule["apiGroups"], "resources": rule["resources"], "verbs": rule["verbs"] }] });
    t.apply(role);
    t.apply(json!({
        "apiVersion": RBAC, "kind": "RoleBinding", "metadata": { "name": "extra" }, "subjects": admin_binding(&t)["subjects"],
        "roleRef": { "apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": "extra" },
    }));
    t.plugin().set("/spec/extraGrants", json!({ "rules": [rule], "secrets": "read" }));
    t.apply(secret("s", "before"));
    let parent = t.script("p", getting("Secret", &t.name, "s"));
    parent.wait_for("/status/answers/it", encode("before"));

    // RBAC still allows it, so only the host stands in the way.
    t.plugin().set("/spec/extraGrants", json!({}));
    t.plugin().wait_ready();
    t.apply(secret("s", "after-the-revocation"));

    assert_mentions(&parent.wait_problem("NotGranted"), &["secrets"]);
    t.pass(&parent);
    assert_lacks(&reports(&t), "after-the-revocation");
}

#[test]
fn a_right_taken_out_of_rbac_stops_the_next_write_and_the_next_delete() {
    let t = Test::start();
    let parents = [t.serving("edited"), t.script("pruned", applying(&config_map("pruned", "1")))];
    parents[1].wait_ready();
    let role = t.role();
    let granted = role.at("/rules");
    let mut narrowed = granted.clone();
    for rule in narrowed.as_array_mut().unwrap().iter_mut().filter(|rule| rule["resources"] == json!(["configmaps"])) {
        rule["verbs"] = json!(["get", "list", "watch"]);
    }
    role.set("/rules", narrowed);
    let user = format!("--as=system:serviceaccount:rehook-plugins:{}", t.name);
    eventually("the server has taken in the change", || {
        let answer = t.kubectl(&["auth", "can-i", "delete", "configmaps", &user]).output().stdout;
        ensure(answer.trim() == "no", answer)
    });

    parents[0].set("/spec", applying(&config_map("edited", "2")));
    parents[1].set("/spec", json!({ "allowEmpty": true }));

    for parent in &parents {
        assert_mentions(&parent.wait_problem("NotGranted"), &["ConfigMap", "rehook install"]);
        assert_eq!(t.config_map(&parent.name).at("/data/value"), "1");
    }
    role.set("/rules", granted);
    t.config_map("edited").wait_for("/data/value", "2");
    t.config_map("pruned").wait_gone();
}

#[test]
fn a_right_taken_out_of_rbac_stops_reads_once_the_watch_is_renewed() {
    let t = Test::start_with(&["--watch-timeout", "2"]);
    t.install_scripted(json!({ "reads": [kind("v1", "Secret", "secrets")], "secrets": "read" }));
    t.apply(secret("s", "before"));
    let parent = t.script("p", getting("Secret", &t.name, "s"));
    parent.wait_for("/status/answers/it", encode("before"));

    let role = t.role();
    let mut rules = role.at("/rules");
    rules.as_array_mut().unwrap().retain(|rule| rule["resources"] != json!(["secrets"]));
    role.set("/rules", rules);

    assert_mentions(&parent.wait_problem("NotGranted"), &["secrets"]);
    t.apply(secret("s", "after-the-revocation"));
    t.pass(&parent);
    assert_lacks(&reports(&t), "after-the-revocation");
}

#[test]
fn a_hook_cannot_forge_an_owner_reference_or_a_claim() {
    let t = Test::start();
    let victim = t.serving("victim");
    let (mut owned, child) = (config_map("a", "1"), t.config_map("victim").get());
    owned["metadata"]["ownerReferences"] = child["metadata"]["ownerReferences"].clone();
    assert_refused(&t, "written", applying(&owned), "InvalidResult", &["ownerReferences", "host's to write"]);

    let unseen = json!({ "apiVersion": format!("{}/v1", t.group()), "kind": "Script", "name": "victim" });
    let script = json!({ "children": [{ "apply": config_map("a", "1"), "alsoOwnedBy": [unseen] }] });
    assert_refused(&t, "asked", script, "InvalidResult", &["its owner Script victim"]);

    let mut marked = config_map("marked", "1");
    for field in ["labels", "annotations"] {
        marked["metadata"][field] = child["metadata"][field].clone();
    }
    t.script("marked", applying(&marked)).wait_ready();
    assert!(!t.config_map("marked").get().to_string().contains(victim.uid().as_str().unwrap()));
}

#[test]
fn an_owner_reference_or_an_out_of_reach_claim_that_a_user_forged_makes_no_child() {
    let t = Test::start();
    let (parent, other) = (t.serving("a"), other_namespace(&t));
    let real = t.config_map("a").get()["metadata"].take();
    // As exact as a forgery gets: the host's field manager, and a seal that fits the object.
    let forge = |namespace: &str, name: &str, fields: &[&str]| {
        let mut manifest = placed(config_map(name, "1"), namespace);
        let seal = |object: &Value| rehook_core::object::claim::seal(&rehook_core::object::ObjectId::of(object));
        let (old, new) = (seal(&placed(config_map("a", "1"), &t.name)), seal(&manifest));
        for &field in fields {
            manifest["metadata"][field] = serde_json::from_str(&real[field].to_string().replace(&*old, &new)).unwrap();
        }
        let object = Object::of(&manifest, namespace);
        let path = format!("{}?fieldManager=rehook", object.path());
        cluster().admin.send("PATCH", &path, "application/apply-patch+yaml", &manifest).ok();
        object
    };
    let forged =
        [forge(&t.name, "owned", &["labels", "ownerReferences"]), forge(&other, "claimed", &["labels", "annotations"])];
    let versions = forged.each_ref().map(Object::version);
    // A new process has listed both before it runs any hook.
    t.host.restart();

    let reads = json!({ "it": { "from": "children", "pick": "/name" } });
    parent.set("/spec/reads", reads);
    assert_eq!(parent.wait_ready()["status"]["answers"]["it"], json!(["a"]));
    parent.set("/spec", json!({ "allowEmpty": true }));
    parent.wait_ready();

    assert!(!t.config_map("a").exists());
    assert_eq!(forged.each_ref().map(Object::version), versions);
}

#[test]
fn a_guest_gets_no_file_socket_or_environment() {
    let (t, port) = (Test::start(), Tripwire::set());
    let mut crd = widget_crd(&t.group());
    crd["spec"]["versions"][0]["subresources"] = json!({ "status": {} });
    let config = t.file("config.json", json!({ "crd": crd }).to_string());
    t.install(&modules::path("trespasser")).args(["--config", &config]).ok();

    let parent = t.apply(json!({
        "apiVersion": format!("{}/v1", t.group()), "kind": "Widget", "metadata": { "name": "w" },
        "spec": { "port": port.address.port() },
    }));

    let status = parent.wait_ready()["status"].take();
    assert_eq!([&status["folders"], &status["variables"]], [&json!([]), &json!(0)]);
    assert_eq!(
        ["tcp", "udp", "lookUp"].map(|way| &status[way]),
        ["access-denied", "access-denied", "permanent-resolver-failure"]
    );
    port.assert_untouched();
}

#[test]
fn a_git_host_or_a_registry_outside_the_grant_is_never_dialled() {
    let (granted, outside) = (Tripwire::set(), Tripwire::set());
    let t = Test::start_with(&["--plain-http", "127.0.0.1,localhost"]);
    // A wildcard covers no loopback address, by number or by name.
    let hosts = [granted.address.to_string(), "*".into()];
    t.install_scripted(json!({ "registries": hosts, "gitHosts": hosts }));

    for (name, host) in
        [("number", outside.address.to_string()), ("name", format!("localhost:{}", outside.address.port()))]
    {
        for (way, from) in [
            ("http", json!({ "git": { "url": format!("http://{host}/app.git"), "reference": "main" } })),
            ("ssh", json!({ "git": { "url": format!("ssh://git@{host}/app.git"), "reference": "main" } })),
            ("oci", json!({ "artifact": { "reference": format!("{host}/app:v1"), "part": "digest" } })),
        ] {
            assert_refused(&t, &format!("{way}-{name}"), reading(from), "NotGranted", &[&host]);
        }
    }
    outside.assert_untouched();
}

#[test]
fn a_parent_cannot_choose_code_and_the_host_opens_no_port() {
    let (t, source) = (Test::start_with(&["--plain-http", "127.0.0.1"]), Tripwire::set());
    let rules = [
        json!({ "apiGroups": ["rehook.dev"], "resources": ["plugins"], "verbs": ["get", "list", "watch", "create", "patch", "delete"] }),
    ];
    t.install_scripted(json!({ "rules": rules, "crossNamespace": true }));
    let (serving, url) = (t.plugin().at("/status/active"), format!("oci://{}/other:v1", source.address));
    let module = json!({ "url": url, "digest": t.store(&modules::bytes("webapp")) });

    let parent = t.script("annotated", applying(&config_map("a", "1")));
    let pointers =
        json!({ "rehook.dev/module": url, "rehook.dev/digest": module["digest"], "rehook.dev/plugin": "webapp" });
    parent.patch(json!({ "metadata": { "annotations": pointers } }));
    parent.set("/spec/children/0/apply", config_map("a", "2"));
    parent.wait_ready();
    assert_eq!(t.config_map("a").at("/data/value"), "2");

    let plugin = json!({ "apiVersion": "rehook.dev/v1alpha1", "kind": "Plugin", "metadata": { "name": t.name }, "spec": { "module": module } });
    let script = json!({ "children": [{ "contribute": plugin }] });
    assert_refused(&t, "rewrite", script, "NotGranted", &["only an operator chooses code"]);
    let function = json!({ "function": { "image": format!("{}/other:v1", source.address), "input": "{}" } });
    assert_refused(&t, "function", reading(function), "UnknownImage", &["spec.functions.wasm"]);

    assert_eq!(t.plugin().at("/status/active"), serving);
    source.assert_untouched();
    assert!(procfs::listening_ports(std::process::id()).contains(&source.address.port()));
    assert_eq!(procfs::listening_ports(t.host.pid()), [0; 0]);
}

#[test]
fn the_value_of_an_invalid_secret_shows_in_no_status_event_log_diff_or_annotation() {
    const MARKER: &str = "marker!not-to-be-shown";
    let t = Test::start();
    let config = |variant: Value| json!({ "manages": [kind("v1", "Secret", "secrets")], "variant": variant });
    t.install_scripted(config(Value::Null));
    let with = |field: &str, value: Value| {
        let mut manifest = secret("invalid", MARKER);
        manifest[field] = value;
        json!({ "children": [{ "apply": manifest, "emitOn": [["createFailed", { "reason": "Failed" }]] }] })
    };
    let misfit = with("immutable", json!(MARKER));
    for (name, script, reason) in [
        ("not-base64", with("data", json!({ "a": MARKER })), "InvalidResult"),
        ("not-text", with("stringData", json!({ "a": [MARKER] })), "InvalidResult"),
        ("bad-key", with("stringData", json!({ "a b": MARKER })), "ChildRejected"),
        ("incomplete", with("type", json!("kubernetes.io/tls")), "ChildRejected"),
        ("misfit", misfit.clone(), "ChildRejected"),
    ] {
        assert_mentions(&t.script(name, script).wait_problem(reason), &["Secret"]);
    }
    let mut swapped = applying(&secret("valid", MARKER));
    swapped["children"][0]["apply"]["stringData"]["more"] = json!("1");
    swapped["variants"] = json!({ "new": misfit });
    t.script("swapped", swapped).wait_ready();

    let flags = t.scripted_flags(config(json!("new")));
    let diff = t.rehook(&["diff", &modules::path("scripted"), "--name", &t.name]).args(flags).output().to_string();
    let install = t.scripted(config(json!("new"))).fails();

    assert_mentions(&diff, &["newly failing", "withheld"]);
    assert_mentions(&install, &["NewlyFailing"]);
    assert_lacks(
        &json!([reports(&t), diff, install, t.object("v1", "Secret", "valid").at("/metadata")]).to_string(),
        MARKER,
    );
}

#[test]
fn a_secret_that_a_hook_repeats_is_masked_in_its_log_condition_event_failure_and_trap() {
    const VALUE: &str = "correct-horse-battery";
    let t = Test::start();
    t.install_scripted(json!({ "reads": [kind("v1", "Secret", "secrets")], "secrets": "read" }));
    t.apply(secret("s", VALUE));
    let blurting = |from: Value| {
        let mut script = reading(from);
        (script["blurt"], script["hideAnswers"]) = (json!(true), json!(true));
        script
    };

    let failing = t.script("failing", blurting(json!({ "get": core_ref("Secret", "s") })));
    let mut trapping = blurting(json!({ "list": { "apiVersion": "v1", "kind": "Secret" } }));
    trapping["misbehave"] = json!("abort");

    let masked = r#"blurted {"it":"***"}"#;
    assert_eq!(failing.wait_problem("Blurted"), masked);
    assert_eq!(failing.condition("Blurted")["message"], masked);
    t.host.wait_log(&[masked]);
    eventually("the event is there", || {
        ensure(t.list("v1", "Event").iter().any(|it| it["message"] == masked), "it is not")
    });
    assert_mentions(&t.script("trapping", trapping).wait_problem("HookTrapped"), &[r#"blurted {"it":["***"]}"#]);
    assert_lacks(&reports(&t), VALUE);
}
