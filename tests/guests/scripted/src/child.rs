//! One entry of a script's `children`.

use std::{collections::BTreeMap, mem::take, time::Duration};

use rehook_sdk::{self as sdk, ChildOptions, prelude::*};
use serde_json::value::RawValue;

use crate::{
    http::{Pieces, Request},
    invalid,
    read::Answers,
    terms::{self, CertificateUsage, KeyAlgorithm, Ref, WriteOutcome},
};

/// It has one of `apply`, `keep` and `contribute`. A manifest that is given as a string is sent on as that JSON text.
#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Child {
    apply: Option<Value>,
    keep: Option<Ref>,
    contribute: Option<Value>,

    stage: u32,
    ready_when: Option<ReadyWhen>,
    disposal: Option<terms::Disposal>,
    share: bool,
    owned_by: Option<Ref>,
    also_owned_by: Vec<Ref>,
    adopt: bool,
    recreate: bool,
    recreate_keeping_dependents: bool,
    roll_with: Option<(String, u32)>,
    with_status: bool,
    keep_nulls: bool,
    initial_only: Vec<String>,
    slot: Option<(String, u32)>,
    emit_on: Vec<(WriteOutcome, terms::Event)>,
    /// Lengths, by key.
    passwords: BTreeMap<String, u32>,
    key_pairs: Vec<KeyPair>,
    certificate: Option<Certificate>,
    fill: Vec<Fill>,
    compose: BTreeMap<String, Pieces>,
    rotate_on: Option<String>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct Fill {
    key: String,
    from: Request,
    pointer: Option<String>,
}

/// The last three are the hook's own verdicts.
#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
enum ReadyWhen {
    Applied,
    Condition(String),
    Ready,
    Pending(String),
    Failed(String),
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct KeyPair {
    private_key: String,
    public_key: String,
    algorithm: KeyAlgorithm,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Certificate {
    usage: CertificateUsage,
    common_name: String,
    #[serde(default)]
    dns_names: Vec<String>,
    issuer: Option<String>,
    valid_seconds: Option<u64>,
    algorithm: Option<KeyAlgorithm>,
}

impl Child {
    pub fn numbered(&self, number: u32) -> Self {
        let mut copy = self.clone();
        if let Some(Value::String(name)) = copy.apply.as_mut().and_then(|it| it.pointer_mut("/metadata/name")) {
            *name = format!("{name}-{number}");
        }
        if let Some(target) = &mut copy.keep {
            target.name = format!("{}-{number}", target.name);
        }
        copy
    }

    pub fn add_to(mut self, seen: &Observed, wanted: &mut Desired, answers: &Answers) -> Result {
        let text = |manifest| match answers.fill_in(manifest) {
            Value::String(text) => RawValue::from_string(text).map_err(invalid("InvalidScript")),
            manifest => serde_json::value::to_raw_value(&manifest).map_err(invalid("InvalidScript")),
        };
        let options = match (self.apply.take(), self.keep.take(), self.contribute.take()) {
            (Some(manifest), None, None) => wanted.apply(text(manifest)?),
            (None, Some(target), None) => wanted.keep(target.into()),
            (None, None, Some(manifest)) => wanted.contribute(text(manifest)?),
            _ => return Err(Failure::permanent("InvalidScript", "a child needs one of apply, keep and contribute")),
        };
        for Fill { key, from, pointer } in take(&mut self.fill) {
            options.fill(key, &from.open(seen), pointer.as_deref());
        }
        for (key, pieces) in take(&mut self.compose) {
            options.compose(key, pieces.filled_in(answers));
        }
        self.set_options(options);
        Ok(())
    }

    fn set_options(self, child: &mut ChildOptions) {
        child.in_stage(self.stage);
        if let Some(ready_when) = self.ready_when {
            match ready_when {
                ReadyWhen::Applied => child.ready_when_applied(),
                ReadyWhen::Condition(type_) => child.ready_when_condition(type_),
                ReadyWhen::Ready => child.set_readiness(Readiness::Ready),
                ReadyWhen::Pending(why) => child.set_readiness(Readiness::Pending(why)),
                ReadyWhen::Failed(why) => child.set_readiness(Readiness::Failed(why)),
            };
        }
        if let Some(how) = self.disposal {
            child.set_disposal(how.into());
        }
        if self.share {
            child.share();
        }
        if let Some(owner) = self.owned_by {
            child.owned_by(owner.into());
        }
        for owner in self.also_owned_by {
            child.also_owned_by(owner.into());
        }
        if self.adopt {
            child.adopt();
        }
        if self.keep_nulls {
            child.keep_nulls();
        }
        if self.recreate {
            child.recreate();
        }
        if self.recreate_keeping_dependents {
            child.recreate_keeping_dependents();
        }
        if let Some((group, at_once)) = self.roll_with {
            child.roll_with(group, at_once);
        }
        if self.with_status {
            child.with_status();
        }
        for pointer in self.initial_only {
            child.initial_only(pointer);
        }
        if let Some((pool, limit)) = self.slot {
            child.take_slot(pool, limit);
        }
        for (outcome, event) in self.emit_on {
            child.emit_on(outcome.into(), event.into());
        }
        for (key, length) in self.passwords {
            child.generate_password(key, length);
        }
        for pair in self.key_pairs {
            child.generate_key_pair(pair.private_key, pair.public_key, pair.algorithm.into());
        }
        if let Some(certificate) = self.certificate {
            child.generate_certificate(certificate.into());
        }
        if let Some(token) = self.rotate_on {
            child.rotate_on(token);
        }
    }
}

impl From<Certificate> for sdk::Certificate {
    fn from(wanted: Certificate) -> Self {
        let mut certificate = Self::new(wanted.usage.into(), wanted.common_name);
        certificate.dns_names = wanted.dns_names;
        certificate.issuer = wanted.issuer;
        certificate.valid_for = wanted.valid_seconds.map_or(certificate.valid_for, Duration::from_secs);
        certificate.algorithm = wanted.algorithm.map_or(certificate.algorithm, Into::into);
        certificate
    }
}
