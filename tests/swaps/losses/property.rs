//! Random pairs of releases, by every route, with nothing approved.
//!
//! `REHOOK_SEEDS=100..200` runs other seeds.

use std::collections::BTreeMap;

use fastrand::Rng;
use rehook_tests::*;

const SEEDS: &str = "0..7";

#[derive(Clone, Copy, Debug, PartialEq)]
enum Route {
    Install,
    PruningApply,
    Reinstall,
    /// The second release is made to fail in its canary.
    Rollback,
}

#[derive(Clone, Debug, PartialEq)]
struct Release {
    maps: Vec<&'static str>,
    keys: Vec<&'static str>,
    token: Option<u8>,
    /// The content of an immutable child, which is recreated to change it.
    frozen: u8,
    /// A child of a kind that takes a right of its own.
    has_account: bool,
    /// Whether it may see the Secret that it copies.
    reads_secrets: bool,
    adopts: bool,
    finalizes: bool,
    fields: Vec<&'static str>,
    /// Those of a second, preferred version of the CRD.
    newer_fields: Option<Vec<&'static str>>,
    fails: bool,
}

fn toggle(list: &mut Vec<&'static str>, all: &[&'static str], rng: &mut Rng) {
    let item = *rng.choice(all).unwrap();
    if list.contains(&item) { list.retain(|other| *other != item) } else { list.push(item) }
}

impl Release {
    fn first(rng: &mut Rng) -> Self {
        Self {
            maps: vec!["a", "b"],
            keys: vec!["x", "y"],
            token: rng.bool().then_some(0),
            frozen: 0,
            has_account: true,
            reads_secrets: true,
            adopts: false,
            finalizes: rng.bool(),
            fields: vec!["colour", "size"],
            newer_fields: None,
            fails: false,
        }
    }

    fn next(&self, rng: &mut Rng) -> Self {
        let mut next = Self { adopts: rng.bool(), fails: rng.u8(..5) == 0, ..self.clone() };
        for _ in 0..rng.u8(1..=2) {
            match rng.u8(..9) {
                0 => toggle(&mut next.maps, &["a", "b", "c"], rng),
                1 => toggle(&mut next.keys, &["x", "y", "z"], rng),
                2 => next.token = rng.bool().then_some(1),
                3 => next.frozen += 1,
                4 => next.has_account = false,
                5 => next.reads_secrets = false,
                6 => next.finalizes = !next.finalizes,
                7 => toggle(&mut next.fields, &["colour", "size", "shape"], rng),
                _ => toggle(next.newer_fields.insert(self.fields.clone()), &["colour", "shape"], rng),
            }
        }
        next
    }

    /// Whether going from this release to `next` takes anything away, worked out apart from the host.
    fn loses_to(&self, next: &Self) -> bool {
        let drops = |old: &[&str], new: &[&str]| old.iter().any(|item| !new.contains(item));
        drops(&self.maps, &next.maps)
            || drops(&self.keys, &next.keys)
            || (next.token.is_some() && next.token != self.token)
            || self.frozen != next.frozen
            || !(next.has_account && next.reads_secrets)
            || (self.finalizes && !next.finalizes)
            || drops(&self.fields, &next.fields)
            || next.newer_fields.as_ref().is_some_and(|newer| drops(&self.fields, newer))
    }

    fn config(&self, t: &Test, variant: &str) -> Value {
        let version = |name: &str, fields: &[&str]| {
            let fields: Value = fields.iter().map(|field| (*field, json!({ "type": "string" }))).collect();
            let schema =
                json!({ "type": "object", "properties": { "spec": { "type": "object", "properties": fields } } });
            json!({ "name": name, "served": true, "storage": name == "v1", "schema": { "openAPIV3Schema": schema } })
        };
        let mut crd = widget_crd(&t.group());
        let newer = self.newer_fields.iter().map(|fields| version("v2", fields));
        crd["spec"]["versions"] = [version("v1", &self.fields)].into_iter().chain(newer).collect();
        let mut manages = vec![kind("v1", "ConfigMap", "configmaps"), kind("v1", "Secret", "secrets")];
        manages.extend(self.has_account.then(|| kind("v1", "ServiceAccount", "serviceaccounts")));
        let secrets = if self.reads_secrets { "read" } else { "use" };
        json!({ "variant": variant, "manifests": [crd], "manages": manages, "secrets": secrets, "finalize": self.finalizes })
    }

    /// While the ConfigMap `open` is missing, it waits and so prunes nothing.
    fn script(&self, parent: &str) -> Value {
        let name = |child: &str| format!("{parent}-{child}");
        let (mut frozen, mut copy) = (config_map(&name("frozen"), &self.frozen.to_string()), secret(&name("copy")));
        (frozen["immutable"], copy["data"]) = (json!(true), json!("$data"));
        let keys: Value = self.keys.iter().map(|key| (*key, json!(16))).collect();
        let verdict = if self.fails { json!({ "failed": "its pods crash" }) } else { json!("ready") };
        let mut children = vec![
            json!({ "apply": secret(&name("keys")), "passwords": keys, "rotateOn": self.token.map(|it| it.to_string()) }),
            json!({ "apply": frozen, "recreate": true }),
            json!({ "apply": copy }),
            json!({ "apply": config_map(&name("workload"), &self.fails.to_string()), "readyWhen": verdict }),
        ];
        let bare = |kind, child| json!({ "apiVersion": "v1", "kind": kind, "metadata": { "name": name(child) } });
        children.extend(self.maps.iter().map(|map| json!({ "apply": bare("ConfigMap", map) })));
        children.extend(self.has_account.then(|| json!({ "apply": bare("ServiceAccount", "account") })));
        children.extend(self.adopts.then(|| json!({ "apply": bare("ConfigMap", "by-hand"), "adopt": true })));
        json!({
            "reads": {
                "open": { "from": { "get": core_ref("ConfigMap", "open") } },
                "data": { "from": { "get": core_ref("Secret", "source") }, "pick": "/data" },
            },
            "hideAnswers": true, "wait": { "reason": "Closed" }, "until": "open", "children": children,
        })
    }
}

/// Every UID, every value in a Secret, and every field of a Widget, by where it is.
fn stored(t: &Test) -> BTreeMap<String, Value> {
    let mut found = BTreeMap::new();
    let widgets = format!("{}/v1", t.group());
    for (api_version, kind, part) in
        [("v1", "ConfigMap", ""), ("v1", "ServiceAccount", ""), ("v1", "Secret", "data"), (&widgets, "Widget", "spec")]
    {
        for object in t.list(api_version, kind) {
            let name = format!("{kind} {}", object["metadata"]["name"]);
            let fields = object[part].as_object().into_iter().flatten();
            found.extend(fields.map(|(key, value)| (format!("{name} {key}"), value.clone())));
            found.insert(name, object["metadata"]["uid"].clone());
        }
    }
    found.retain(|place, _| !["\"open\"", "\"default\"", "kube-root-ca"].iter().any(|other| place.contains(other)));
    found
}

fn check(route: Route, seed: u64) {
    let mut rng = Rng::with_seed(seed * 4 + route as u64);
    let old = Release::first(&mut rng);
    let mut new = old.next(&mut rng);
    new.fails |= route == Route::Rollback;
    let waits = route != Route::Rollback && rng.u8(..3) == 0;
    let prune = if rng.bool() { Prune::Unmarked } else { Prune::Everything };
    let case = format!("seed {seed}, {route:?}, {prune:?}, waits: {waits}\nfrom {old:?}\nto {new:?}");

    let t = Test::start();
    let mut git = t.gitops(prune);
    let mut release = |release: &Release, variant: &str| {
        let module = t.file("release.wasm", modules::padded(modules::bytes("scripted"), variant.as_bytes()));
        let config = release.config(&t, variant);
        match route {
            Route::PruningApply => git.commit_module(&module, config, &[]),
            _ => drop(t.install(&module).args(t.scripted_flags(config)).output()),
        }
        t.wait_settled()["status"]["rollout"].take()
    };
    assert_eq!(release(&old, "old")["phase"], "Promoted", "{case}");
    let (open, mut source) = (t.apply(config_map("open", "")), secret("source"));
    source["stringData"] = json!({ "password": "hunter2" });
    t.apply(source);
    let spec = json!({ "colour": "red", "size": "large" });
    t.apply(json!({ "apiVersion": format!("{}/v1", t.group()), "kind": "Widget", "metadata": { "name": "w" }, "spec": spec }));
    let parents = ["p", "q"].map(|name| {
        t.apply(config_map(&format!("{name}-by-hand"), "precious"));
        t.script(name, json!({ "variants": { "old": old.script(name), "new": new.script(name) } }))
    });
    for parent in &parents {
        parent.wait_ready();
        t.secret(&format!("{}-copy", parent.name)).wait_for("/data", t.secret("source").at("/data"));
    }
    let before = stored(&t);
    if waits {
        open.delete();
        parents.iter().for_each(|parent| drop(parent.wait_problem("Closed")));
    }

    if route == Route::Reinstall {
        t.uninstall().ok();
    }
    let rollout = release(&new, "new");
    t.apply(config_map("open", ""));
    // Any write prunes what the version that it goes through lacks.
    for version in ["v1", "v2"] {
        let path = format!("/apis/{}/{version}/namespaces/{}/widgets/w", t.group(), t.name);
        let label = json!({ "metadata": { "labels": { version: "touched" } } });
        cluster().admin.send("PATCH", &path, "application/merge-patch+json", &label);
    }
    if t.plugin().at("/status/active").is_object() {
        for parent in &parents {
            parent.wait("has stopped waiting", |it| !it["status"]["conditions"].to_string().contains("Closed"));
            t.pass(parent);
        }
    }

    let after = stored(&t);
    let lost: Vec<&String> = before.iter().filter(|(place, it)| after.get(*place) != Some(it)).map(|it| it.0).collect();
    assert!(lost.is_empty(), "lost {lost:?} in {case}\n{rollout:#}");
    if route != Route::Reinstall && old.finalizes && !new.finalizes {
        assert_ne!(rollout["phase"], "Promoted", "the finalize hook was lost in {case}");
    }
    // Holding everything would lose nothing either.
    if !old.loses_to(&new) && !waits {
        let expected = if new.fails && route != Route::Reinstall { "RolledBack" } else { "Promoted" };
        assert_eq!((&rollout["phase"], t.plugin().at("/status/held")), (&json!(expected), Value::Null), "{case}");
    }
    println!("{} after {case}", rollout["phase"]);
}

fn check_all(route: Route) {
    let seeds = std::env::var("REHOOK_SEEDS").unwrap_or(SEEDS.into());
    let (first, end) = seeds.split_once("..").expect("REHOOK_SEEDS such as 0..10");
    (first.parse().unwrap()..end.parse().unwrap()).for_each(|seed| check(route, seed));
}

#[test]
fn nothing_is_lost_by_an_install() {
    check_all(Route::Install);
}

#[test]
fn nothing_is_lost_by_a_pruning_apply() {
    check_all(Route::PruningApply);
}

#[test]
fn nothing_is_lost_by_a_reinstall() {
    check_all(Route::Reinstall);
}

#[test]
fn nothing_is_lost_by_a_rollback() {
    check_all(Route::Rollback);
}
