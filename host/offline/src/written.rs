//! The written form of what a call came to. Whatever has its default value is left out.

use rehook_core::{
    Problem,
    json::without_defaults as tidy,
    object::{ObjectId, ObjectRef, Readiness, claim::Disposal},
    result::{
        desired::{CertificateUsage, ChildOptions, Condition, Event, Generator, KeyAlgorithm, ReadyWhen, WriteOutcome},
        validate::{Action, Wanted},
    },
};
use rehook_engine::{call::Evaluation, changeset::ChangeSet, hooks::Failure};
use serde_json::{Value, json};

pub fn to_json(Evaluation { outcome, report, run_again, .. }: &Evaluation) -> Value {
    let mut written = match outcome {
        Ok(changes) => changeset(changes),
        Err(failure) => {
            let (Problem { reason, message }, permanent) =
                (failure.problem(), matches!(failure, Failure::Permanent(_)));
            json!({ "failure": tidy(json!({ "reason": reason, "message": message, "permanent": permanent })) })
        }
    };
    written["status"] = json!(report.fields);
    written["conditions"] = report.conditions.iter().map(condition).collect();
    written["events"] = report.events.iter().map(event).collect();
    written["runAgainSeconds"] = json!(run_again.map(|delay| delay.as_secs()));
    tidy(written)
}

fn changeset(changes: &ChangeSet) -> Value {
    let result = &changes.result;
    let disposal = |(child, how): &(ObjectRef, Disposal)| json!({ "child": reference(child), "disposal": how });
    let mut left_out: Vec<&ObjectId> = changes.removals().iter().map(|removal| &removal.child.id).collect();
    left_out.sort();
    let mut written = json!({
        "children": result.children.iter().map(child).collect::<Value>(),
        "leftOut": left_out.iter().map(ToString::to_string).collect::<Value>(),
        "offers": result.offers.iter().map(reference).collect::<Value>(),
        "disposals": result.disposals.iter().map(disposal).collect::<Value>(),
        "wait": result.wait,
        "allowEmpty": result.allow_empty,
        "pruneWhileWaiting": result.prune_while_waiting,
        "labels": result.labels,
        "annotations": result.annotations,
    });
    changes.add_effects_to(&mut written, |effect| effect.to_json());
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
        keep_dependents,
        rolling,
        with_status,
        compose,
        unfilled,
        keep_nulls,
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
        "keepDependents": keep_dependents,
        "rollWith": rolling.as_ref().map(|(group, at_once)| json!({ "group": group, "atOnce": at_once })),
        "withStatus": with_status,
        "compose": compose.iter().map(|(key, pieces)| (key, json!(pieces))).collect::<Value>(),
        "unfilled": unfilled,
        "keepNulls": keep_nulls,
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
