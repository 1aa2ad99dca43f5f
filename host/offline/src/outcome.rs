//! What a call came to, and its written form. Whatever has its default value is left out.

use rehook_core::{
    Problem,
    object::{ObjectId, ObjectRef, Readiness},
    push::Push,
    result::{
        desired::{CertificateUsage, ChildOptions, Condition, Event, Generator, KeyAlgorithm, ReadyWhen, WriteOutcome},
        report::Report,
        validate::{Action, Valid, Wanted},
    },
};
use serde_json::{Value, json};

use crate::answers::{write_authorship, write_bytes};

pub struct Outcome {
    pub result: Result<Valid, Problem>,
    pub permanent: bool,
    /// The observed children that the parent gives up.
    pub left_out: Vec<ObjectId>,
    pub report: Report,
    pub run_again_seconds: Option<u32>,
    /// The reads that the scene has no answer for.
    pub unanswered: Vec<String>,
}

impl Outcome {
    pub fn to_json(&self) -> Value {
        let mut written = match &self.result {
            Ok(valid) => json!({
                "children": valid.children.iter().map(child).collect::<Value>(),
                "offers": valid.offers.iter().map(reference).collect::<Value>(),
                "disposals": valid.disposals.iter().map(|(it, how)| json!({ "child": reference(it), "disposal": how })).collect::<Value>(),
                "pushes": valid.pushes.iter().map(push).collect::<Value>(),
                "wait": valid.wait,
                "allowEmpty": valid.allow_empty,
                "labels": valid.labels,
                "annotations": valid.annotations,
            }),
            Err(Problem { reason, message }) => {
                json!({ "failure": tidy(json!({ "reason": reason, "message": message, "permanent": self.permanent })) })
            }
        };
        written["leftOut"] = self.left_out.iter().map(ToString::to_string).collect();
        written["status"] = json!(self.report.fields);
        written["conditions"] = self.report.conditions.iter().map(condition).collect();
        written["events"] = self.report.events.iter().map(event).collect();
        written["runAgainSeconds"] = json!(self.run_again_seconds);
        tidy(written)
    }
}

fn tidy(mut written: Value) -> Value {
    let defaults = [Value::Null, json!(false), json!(0), json!(""), json!([]), json!({})];
    if let Some(fields) = written.as_object_mut() {
        fields.retain(|_, value| !defaults.contains(value));
    }
    written
}

fn child(Wanted { id, api_version, action, options, .. }: &Wanted) -> Value {
    let ChildOptions {
        stage,
        ready_when,
        disposal,
        shared,
        owned_by,
        also_owned_by,
        adopt,
        recreate,
        initial_only,
        slot,
        events,
        generate,
        rotate_on,
    } = options;
    let mut written = json!({
        "stage": stage,
        "readyWhen": match ready_when {
            ReadyWhen::BuiltIn => Value::Null,
            ReadyWhen::Condition(type_) => json!({ "condition": type_ }),
            ReadyWhen::Judged(Readiness::Ready) => json!("ready"),
            ReadyWhen::Judged(Readiness::Pending(why)) => json!({ "pending": why }),
            ReadyWhen::Judged(Readiness::Failed(why)) => json!({ "failed": why }),
        },
        "disposal": disposal,
        "share": shared,
        "ownedBy": owned_by.as_ref().map(reference),
        "alsoOwnedBy": also_owned_by.iter().map(reference).collect::<Value>(),
        "adopt": adopt,
        "recreate": recreate,
        "initialOnly": initial_only,
        "slot": slot.as_ref().map(|(pool, limit)| json!({ "pool": pool, "limit": limit })),
        "emitOn": events.iter().map(event_on).collect::<Value>(),
        "generate": generate.iter().map(generator).collect::<Value>(),
        "rotateOn": rotate_on,
    });
    match action {
        Action::Apply(manifest) => written["apply"] = manifest.clone(),
        Action::Contribute(manifest) => written["contribute"] = manifest.clone(),
        Action::Keep => {
            let kept =
                json!({ "apiVersion": api_version, "kind": id.kind, "namespace": id.namespace, "name": id.name });
            written["keep"] = tidy(kept);
        }
    }
    tidy(written)
}

fn reference(target: &ObjectRef) -> Value {
    tidy(json!(target))
}

fn condition(Condition { type_, status, reason, message }: &Condition) -> Value {
    tidy(json!({ "type": type_, "status": status, "reason": reason, "message": message }))
}

fn event(Event { warning, reason, message, about }: &Event) -> Value {
    tidy(json!({ "warning": warning, "reason": reason, "message": message, "about": about.as_ref().map(reference) }))
}

fn event_on((outcome, emitted): &(WriteOutcome, Event)) -> Value {
    let mut written = event(emitted);
    written["outcome"] = json!(match outcome {
        WriteOutcome::Created => "created",
        WriteOutcome::Updated => "updated",
        WriteOutcome::CreateFailed => "createFailed",
        WriteOutcome::UpdateFailed => "updateFailed",
    });
    written
}

fn generator(generator: &Generator) -> Value {
    let name = |algorithm: &KeyAlgorithm| match algorithm {
        KeyAlgorithm::EcdsaP256 => "ecdsaP256",
        KeyAlgorithm::Ed25519 => "ed25519",
        KeyAlgorithm::Rsa2048 => "rsa2048",
    };
    match generator {
        Generator::Password { key, length } => json!({ "password": { "key": key, "length": length } }),
        Generator::KeyPair { private_key, public_key, algorithm } => {
            json!({ "keyPair": { "privateKey": private_key, "publicKey": public_key, "algorithm": name(algorithm) } })
        }
        Generator::Certificate(request) => json!({ "certificate": tidy(json!({
            "usage": match request.usage {
                CertificateUsage::Authority => "authority",
                CertificateUsage::Server => "server",
                CertificateUsage::Client => "client",
            },
            "commonName": request.common_name,
            "dnsNames": request.dns_names,
            "issuer": request.issuer,
            "validSeconds": request.valid_seconds,
            "algorithm": name(&request.algorithm),
        })) }),
    }
}

fn push(Push { repository, commits, updates }: &Push) -> Value {
    let change = |(path, content): &(String, Option<Vec<u8>>)| match content {
        Some(content) => json!({ "path": path, "content": write_bytes(content) }),
        None => json!({ "path": path, "remove": true }),
    };
    let commits = commits.iter().map(|commit| {
        let mut written = write_authorship(&commit.authorship);
        (written["parent"], written["changes"]) = (json!(commit.parent), commit.changes.iter().map(change).collect());
        tidy(written)
    });
    let refs = updates.iter().map(|it| tidy(json!({ "name": it.name, "expected": it.expected, "target": it.target })));
    let (commits, refs): (Value, Value) = (commits.collect(), refs.collect());
    tidy(json!({ "url": repository.url, "secret": repository.secret, "commits": commits, "refs": refs }))
}
