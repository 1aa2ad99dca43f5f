//! Hands a hook's result to the host.

use std::collections::BTreeMap;

use super::{
    on_demand,
    wit::{git, output as wit},
};
use crate::{
    CertificateUsage, ChildOptions, Condition, Desired, Disposal, Encoding, Generated, KeyAlgorithm, Piece, Push,
    ReadyWhen, Truth, WriteOutcome, desired::Write,
};

pub(super) fn send(wanted: Desired, to: &wit::Desired) {
    for (write, options) in wanted.children {
        let child = match &write {
            Write::Apply(manifest) => to.apply(manifest),
            Write::Contribute(manifest) => to.contribute(manifest),
            Write::Keep(target) => to.keep(target),
        };
        send_options(options, &child);
    }
    wanted.offered.iter().for_each(|target| to.offer(target));
    wanted.disposals.iter().for_each(|(target, how)| to.dispose(target, disposal(*how)));
    wanted.pushes.into_iter().for_each(|push| send_push(push, to));
    wanted.actions.iter().for_each(|action| on_demand::send(&on_demand::ACTION, action, to));
    if let Some(cause) = &wanted.wait {
        to.wait(cause);
    }
    if wanted.prune_while_waiting {
        to.prune_while_waiting();
    }
    if wanted.allow_empty {
        to.allow_empty();
    }
    if let Some(fields) = &wanted.status {
        to.set_status(fields);
    }
    wanted.conditions.into_iter().for_each(|value| to.set_condition(&condition(value)));
    wanted.labels.iter().for_each(|(key, value)| to.set_label(key, value));
    wanted.annotations.iter().for_each(|(key, value)| to.set_annotation(key, value));
    wanted.events.iter().for_each(|event| to.emit(event));
    if let Some(seconds) = wanted.run_again_after {
        to.run_again_after(seconds);
    }
}

fn send_push(push: Push, to: &wit::Desired) {
    let repository = git::Repository::new(&push.url);
    push.secret.inspect(|secret| repository.log_in_with(secret));
    let (to, mut names) = (to.push(&repository), BTreeMap::<String, String>::new());
    let host_name = |names: &BTreeMap<String, String>, name: Option<String>| {
        name.map(|name| names.get(&name).cloned().unwrap_or(name))
    };
    for (index, commit) in push.commits.into_iter().enumerate() {
        let changes: Vec<_> =
            commit.changes.into_iter().map(|(path, content)| wit::FileChange { path, content }).collect();
        let name = to.add_commit(host_name(&names, commit.parent).as_deref(), &commit.authorship, &changes);
        names.insert(Push::stand_in(index), name);
    }
    for update in push.updates {
        to.set_ref(&update.name, update.expected.as_deref(), host_name(&names, update.target).as_deref());
    }
}

fn send_options(options: ChildOptions, to: &wit::Child) {
    if options.stage != 0 {
        to.in_stage(options.stage);
    }
    match &options.ready_when {
        ReadyWhen::BuiltIn => {}
        ReadyWhen::Condition(type_) => to.ready_when_condition(type_),
        ReadyWhen::Judged(verdict) => to.set_readiness(verdict),
    }
    if let Some(how) = options.disposal {
        to.set_disposal(disposal(how));
    }
    if options.shared {
        to.share();
    }
    if let Some(owner) = &options.owned_by {
        to.owned_by(owner);
    }
    options.also_owned_by.iter().for_each(|owner| to.also_owned_by(owner));
    if options.adopt {
        to.adopt();
    }
    if options.keep_nulls {
        to.keep_nulls();
    }
    if options.recreate {
        to.recreate();
    }
    if options.recreate_keeping_dependents || options.roll_with.is_some() || options.with_status {
        on_demand::send(&on_demand::UPKEEP, &options, to);
    }
    options.initial_only.iter().for_each(|pointer| to.initial_only(pointer));
    if let Some((pool, limit)) = &options.slot {
        to.take_slot(pool, *limit);
    }
    options.events.iter().for_each(|(outcome, event)| to.emit_on(write_outcome(*outcome), event));
    options.generated.into_iter().for_each(|request| send_generated(request, to));
    options.fills.iter().for_each(|fill| on_demand::send(&on_demand::FILL, fill, to));
    options.composed.iter().for_each(|composed| on_demand::send(&on_demand::COMPOSED, composed, to));
    if let Some(token) = &options.rotate_on {
        to.rotate_on(token);
    }
}

pub(super) fn send_upkeep(options: &ChildOptions, to: &wit::Child) {
    if options.recreate_keeping_dependents {
        to.recreate_keeping_dependents();
    }
    if let Some((group, at_once)) = &options.roll_with {
        to.roll_with(group, *at_once);
    }
    if options.with_status {
        to.with_status();
    }
}

pub(super) fn pieces(pieces: &[Piece]) -> Vec<wit::Piece> {
    let piece = |piece| match piece {
        Piece::Text(text) => wit::Piece::Text(text),
        Piece::Value { secret, key, encoding: how } => {
            wit::Piece::Value(wit::SecretValue { secret, key, encoding: encoding(how) })
        }
    };
    pieces.iter().cloned().map(piece).collect()
}

fn encoding(how: Encoding) -> wit::Encoding {
    match how {
        Encoding::Plain => wit::Encoding::Plain,
        Encoding::Url => wit::Encoding::Url,
        Encoding::JsonString => wit::Encoding::JsonString,
        Encoding::Base64 => wit::Encoding::Base64,
    }
}

fn send_generated(request: Generated, to: &wit::Child) {
    match request {
        Generated::Password { key, length } => to.generate_password(&key, length),
        Generated::KeyPair { private_key, public_key, algorithm } => {
            to.generate_key_pair(&private_key, &public_key, key_algorithm(algorithm));
        }
        Generated::Certificate(certificate) => to.generate_certificate(&wit::Certificate {
            usage: match certificate.usage {
                CertificateUsage::Authority => wit::CertificateUsage::Authority,
                CertificateUsage::Server => wit::CertificateUsage::Server,
                CertificateUsage::Client => wit::CertificateUsage::Client,
            },
            common_name: certificate.common_name,
            dns_names: certificate.dns_names,
            issuer: certificate.issuer,
            valid_seconds: certificate.valid_for.as_secs(),
            algorithm: key_algorithm(certificate.algorithm),
        }),
    }
}

fn condition(Condition { type_, status, reason, message }: Condition) -> wit::Condition {
    let status = match status {
        Truth::True => wit::Truth::Yes,
        Truth::False => wit::Truth::No,
        Truth::Unknown => wit::Truth::Unknown,
    };
    wit::Condition { type_, status, reason, message }
}

fn disposal(how: Disposal) -> wit::Disposal {
    match how {
        Disposal::Delete => wit::Disposal::Delete,
        Disposal::Retain => wit::Disposal::Retain,
    }
}

fn write_outcome(outcome: WriteOutcome) -> wit::WriteOutcome {
    match outcome {
        WriteOutcome::Created => wit::WriteOutcome::Created,
        WriteOutcome::Updated => wit::WriteOutcome::Updated,
        WriteOutcome::CreateFailed => wit::WriteOutcome::CreateFailed,
        WriteOutcome::UpdateFailed => wit::WriteOutcome::UpdateFailed,
    }
}

fn key_algorithm(algorithm: KeyAlgorithm) -> wit::KeyAlgorithm {
    match algorithm {
        KeyAlgorithm::EcdsaP256 => wit::KeyAlgorithm::EcdsaP256,
        KeyAlgorithm::Ed25519 => wit::KeyAlgorithm::Ed25519,
        KeyAlgorithm::Rsa2048 => wit::KeyAlgorithm::Rsa2048,
    }
}
