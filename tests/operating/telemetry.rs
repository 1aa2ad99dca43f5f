use rehook_tests::*;

#[test]
fn a_reconcile_arrives_as_a_trace_of_its_hook_look_ups_and_applies() {
    let collector = Collector::start();
    let t = Test::start_with(&["--otlp-endpoint", &collector.url]);
    t.install_scripted(json!({}));
    t.apply(config_map("source", "not-for-traces"));
    let reads = json!({ "value": { "from": { "get": core_ref("ConfigMap", "source") }, "pick": "/data/value" } });
    let children = json!([{ "apply": config_map("a", "$value") }, { "apply": config_map("b", "1") }]);
    let parent = t.script("p", json!({ "reads": reads, "children": children, "log": [{ "info": "not-for-traces" }] }));
    parent.wait_ready();
    t.script("broken", json!({ "misbehave": "panic" })).wait_problem("HookTrapped");
    t.host.wait_log(&["not synced", "HookTrapped"]);
    // What is left is sent on the way out.
    t.host.stop();

    let spans = collector.spans();
    let under = |parent: &Span, name: &str| -> Vec<&Span> {
        spans.iter().filter(|span| span.parent == parent.id && span.name == name).collect()
    };
    let reconciles = || spans.iter().filter(|span| span.name == "reconcile" && span.parent.is_empty());
    let root = reconciles().find(|span| under(span, "apply").len() == 3).unwrap_or_else(|| panic!("{spans:#?}"));
    let attributes = ["service.name", "plugin", "parent", "result"].map(|key| root.attributes[key].as_str());
    assert_eq!(attributes, ["rehook", &t.name, &parent.to_string(), "synced"]);
    let applied: Vec<&str> = under(root, "apply").iter().map(|span| span.attributes["object"].as_str()).collect();
    assert_eq!(applied, [t.config_map("a"), t.config_map("b"), parent].map(|object| object.to_string()));
    let lookup = &under(under(root, "hook")[0], "lookup")[0].attributes;
    assert_eq!([&lookup["question"], &lookup["answer"]], ["get ConfigMap source", "found"]);

    let failed = reconciles().find(|span| span.failed).expect("a failed reconcile");
    assert!(!root.failed && under(failed, "hook")[0].failed && failed.attributes["failure"] == "HookTrapped");
    assert!(!format!("{spans:?}").contains("not-for-traces"));
}

#[test]
fn a_collector_that_is_down_holds_up_neither_the_work_nor_the_exit() {
    let url = Collector::start().url;
    let t = Test::start_with(&["--otlp-endpoint", &url]);
    t.serving("p");
    assert!(t.host.stop().success());
}

#[test]
fn every_line_of_a_json_log_is_an_object_with_its_fields() {
    let t = Test::without_host();
    t.host.start_as(|run| run.env("REHOOK_LOG_FORMAT", "json"));
    t.install_scripted(json!({}));
    t.script("p", json!({ "log": [{ "warn": "two\nlines \"quoted\"" }] })).wait_ready();
    t.host.wait_log(&["quoted"]);
    t.host.stop();

    let lines: Vec<Value> = t.host.log().lines().map(|line| serde_json::from_str(line).expect(line)).collect();
    assert!(lines.iter().all(|line| ["timestamp", "level", "message"].iter().all(|key| line[key].is_string())));
    let from_hook = lines.iter().find(|line| line["target"] == "rehook::guest").expect("the hook's line");
    assert_eq!([&from_hook["level"], &from_hook["plugin"]], ["WARN", &t.name]);
}
