//! Results, and clusters to run them in.

use std::collections::BTreeMap;

use proptest::{collection, option, prelude::*, sample};
use rehook_core::{
    object::{ObjectRef, claim::Disposal},
    result::desired::{Child, ChildOptions, Desired, Intent},
};
use serde_json::{Value, json};

use crate::{host::Parent, server::Server};

/// Names that nobody else uses.
pub const FREE: [&str; 4] = ["a", "b", "c", "d"];
/// What [`cluster`] holds. The last three have no owner, so a hook may adopt them.
pub const FOREIGN: [&str; 6] = ["shared", "rivals", "controlled", "cloned", "copied", "plain"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mode {
    Plain,
    Retained,
    Shared,
    /// By the child before it, if there is one.
    Dependent,
    Contributed,
    Kept,
    Adopting,
}

#[derive(Clone, Debug)]
pub struct Wish {
    pub mode: Mode,
    data: BTreeMap<&'static str, &'static str>,
    is_later: bool,
    has_initial_value: bool,
}

#[derive(Clone, Debug)]
pub struct Script(pub Vec<(&'static str, Wish)>);

fn script(choices: Vec<(&'static str, &'static [Mode])>) -> impl Strategy<Value = Script> {
    let entry = |(name, modes)| {
        let data = collection::btree_map(sample::select(&["x", "y", "z"][..]), sample::select(&["1", "2"][..]), 0..3);
        let wish = (sample::select(modes), data, any::<bool>(), any::<bool>()).prop_map(
            move |(mode, data, is_later, has_initial_value)| (name, Wish { mode, data, is_later, has_initial_value }),
        );
        option::weighted(if FREE.contains(&name) { 0.6 } else { 0.3 }, wish)
    };
    choices.into_iter().map(entry).collect::<Vec<_>>().prop_map(|all| Script(all.into_iter().flatten().collect()))
}

/// A result that can be applied whole, and says all that its children are to be.
pub fn orderly() -> impl Strategy<Value = Script> {
    use Mode::*;
    let free = FREE.map(|name| (name, &[Plain, Retained, Shared, Dependent][..]));
    script([&free[..], &[("shared", &[Shared]), ("plain", &[Contributed]), ("rivals", &[Contributed])]].concat())
}

/// Any option on any name.
pub fn reckless() -> impl Strategy<Value = Script> {
    use Mode::*;
    let modes = &[Plain, Retained, Shared, Dependent, Contributed, Kept, Adopting][..];
    script(FREE.iter().chain(&FOREIGN).map(|name| (*name, modes)).collect())
}

pub fn manifest(name: &str, data: Value) -> Value {
    json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": { "name": name }, "data": data })
}

pub fn reference(name: &str) -> ObjectRef {
    ObjectRef { api_version: "v1".into(), kind: "ConfigMap".into(), namespace: None, name: name.into() }
}

pub fn applying(manifest: Value) -> Child {
    Child { intent: Intent::Apply(manifest.to_string()), options: ChildOptions::default() }
}

impl Script {
    pub fn mode_of(&self, name: &str) -> Option<Mode> {
        self.0.iter().find(|(known, _)| *known == name).map(|(_, wish)| wish.mode)
    }

    pub fn desired(&self) -> Desired {
        let (mut children, mut stage, mut previous) = (Vec::new(), 0, None);
        for (name, wish) in &self.0 {
            stage += u32::from(wish.is_later);
            let mut options = ChildOptions { stage, ..ChildOptions::default() };
            let mut body = manifest(name, json!(wish.data));
            if wish.has_initial_value {
                body["data"]["initial"] = json!("0");
                options.initial_only.push("/data/initial".into());
            }
            let mut intent = Intent::Apply(body.to_string());
            match wish.mode {
                Mode::Plain => {}
                Mode::Retained => options.disposal = Some(Disposal::Retain),
                Mode::Shared => options.shared = true,
                Mode::Dependent => options.owned_by = previous.map(reference),
                Mode::Contributed => intent = Intent::Contribute(body.to_string()),
                Mode::Kept => intent = Intent::Keep(reference(name)),
                Mode::Adopting => options.adopt = true,
            }
            children.push(Child { intent, options });
            previous = Some(*name);
        }
        Desired { children, allow_empty: true, ..Desired::default() }
    }
}

/// A pass of another parent of the same plugin, which has one child to itself and shares another.
pub fn run_rival(server: &mut Server) {
    let mut children = ["rivals", "shared"].map(|name| applying(manifest(name, json!({ "rival": "1" }))));
    children[1].options.shared = true;
    Parent::named("rival").reconcile(server, &Desired { children: children.into(), ..Desired::default() }).unwrap();
}

/// A cluster that holds [`FOREIGN`], and no child of `parent`.
pub fn cluster(parent: &Parent) -> Server {
    let mut server = Server::default();
    run_rival(&mut server);
    server.apply("someone", &manifest("plain", json!({ "own": "1" })));
    let mut controlled = manifest("controlled", json!({ "own": "1" }));
    controlled["metadata"]["ownerReferences"] = json!([{ "kind": "Job", "name": "j", "uid": "j", "controller": true }]);
    server.apply("someone", &controlled);

    let mut elsewhere = Server::default();
    let children = ["copied", "original"].map(|name| applying(manifest(name, json!({ "own": "1" }))));
    parent.reconcile(&mut elsewhere, &Desired { children: children.into(), ..Desired::default() }).unwrap();
    // One has a child's name but another manager, and one the host's manager but another name.
    for (original, name, manager) in [("copied", "copied", "someone"), ("original", "cloned", "rehook")] {
        let mut copy = elsewhere.get(original).unwrap().value();
        let metadata = copy["metadata"].take();
        copy["metadata"] =
            json!({ "name": name, "labels": metadata["labels"], "annotations": metadata["annotations"] });
        server.apply(manager, &copy);
    }
    server
}
