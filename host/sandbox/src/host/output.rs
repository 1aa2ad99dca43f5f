//! `rehook:plugin/output`.

use rehook_core::{
    policy::limits::exceeded,
    result::{
        desired,
        desired::{ChildOptions, Generator, Intent, ReadyWhen},
    },
};
use wasmtime::{Result, component::Resource, format_err};

use super::State;
use crate::{
    abi::{
        output as abi,
        types::{ObjectRef, Problem, Readiness},
    },
    positions::{ChildPosition, EffectPosition},
};

type This = Resource<abi::Desired>;
type Child = Resource<ChildPosition>;

impl State {
    /// Checks that a list of children, which has `taken` entries, may have one more.
    fn ensure_room(&self, taken: usize) -> Result<()> {
        let limit = self.budget.limits.children;
        if taken >= limit as usize {
            return Err(exceeded("the hook returned too many children", "children", limit).into());
        }
        Ok(())
    }

    fn add_child(&mut self, intent: Intent) -> Result<Child> {
        let index = self.desired.children.len();
        self.ensure_room(index)?;
        self.desired.children.push(desired::Child { intent, options: ChildOptions::default() });
        Ok(self.handles.push(ChildPosition(index))?)
    }

    fn set_option(&mut self, child: Child, set: impl FnOnce(&mut ChildOptions)) -> Result<()> {
        set(&mut self.desired.children[self.handles.get(&child)?.0].options);
        Ok(())
    }
}

impl abi::Host for State {}

impl abi::HostDesired for State {
    fn apply(&mut self, _: This, manifest: String) -> Result<Child> {
        let manifest = self.budget.accept_json(manifest)?;
        self.add_child(Intent::Apply(manifest))
    }

    fn keep(&mut self, _: This, target: ObjectRef) -> Result<Child> {
        let target = self.budget.accept(target)?;
        self.add_child(Intent::Keep(target.into()))
    }

    fn contribute(&mut self, _: This, manifest: String) -> Result<Child> {
        let manifest = self.budget.accept_json(manifest)?;
        self.add_child(Intent::Contribute(manifest))
    }

    fn offer(&mut self, _: This, target: ObjectRef) -> Result<()> {
        self.ensure_room(self.desired.offers.len())?;
        self.desired.offers.push(self.budget.accept(target)?.into());
        Ok(())
    }

    fn dispose(&mut self, _: This, target: ObjectRef, how: abi::Disposal) -> Result<()> {
        self.ensure_room(self.desired.disposals.len())?;
        self.desired.disposals.push((self.budget.accept(target)?.into(), how.into()));
        Ok(())
    }

    fn push(&mut self, _: This, _: Resource<abi::Repository>) -> Result<Resource<EffectPosition>> {
        without_capability()
    }

    fn wait(&mut self, _: This, cause: Problem) -> Result<()> {
        self.desired.wait = Some(self.budget.accept(cause)?.into());
        Ok(())
    }

    fn prune_while_waiting(&mut self, _: This) -> Result<()> {
        self.desired.prune_while_waiting = true;
        Ok(())
    }

    fn allow_empty(&mut self, _: This) -> Result<()> {
        self.desired.allow_empty = true;
        Ok(())
    }

    fn set_status(&mut self, _: This, fields: String) -> Result<()> {
        self.desired.status = Some(self.budget.accept(fields)?);
        Ok(())
    }

    fn set_condition(&mut self, _: This, value: abi::Condition) -> Result<()> {
        let condition = desired::Condition::from(self.budget.accept(value)?);
        match self.desired.conditions.iter_mut().find(|earlier| earlier.type_ == condition.type_) {
            Some(earlier) => *earlier = condition,
            None => self.desired.conditions.push(condition),
        }
        Ok(())
    }

    fn set_label(&mut self, _: This, key: String, value: String) -> Result<()> {
        self.desired.labels.insert(self.budget.accept(key)?, self.budget.accept(value)?);
        Ok(())
    }

    fn set_annotation(&mut self, _: This, key: String, value: String) -> Result<()> {
        self.desired.annotations.insert(self.budget.accept(key)?, self.budget.accept(value)?);
        Ok(())
    }

    fn emit(&mut self, _: This, value: abi::Event) -> Result<()> {
        self.desired.events.push(self.budget.accept(value)?.into());
        Ok(())
    }

    fn run_again_after(&mut self, _: This, seconds: u32) -> Result<()> {
        self.desired.run_again_seconds = Some(self.desired.run_again_seconds.unwrap_or(seconds).min(seconds));
        Ok(())
    }

    fn drop(&mut self, _: This) -> Result<()> {
        Ok(())
    }
}

impl abi::HostChild for State {
    fn in_stage(&mut self, this: Child, stage: u32) -> Result<()> {
        self.set_option(this, |options| options.stage = stage)
    }

    fn ready_when_condition(&mut self, this: Child, condition_type: String) -> Result<()> {
        let condition_type = self.budget.accept(condition_type)?;
        self.set_option(this, |options| options.ready_when = ReadyWhen::Condition(condition_type))
    }

    fn set_readiness(&mut self, this: Child, state: Readiness) -> Result<()> {
        let state = self.budget.accept(state)?;
        self.set_option(this, |options| options.ready_when = ReadyWhen::Judged(state.into()))
    }

    fn set_disposal(&mut self, this: Child, how: abi::Disposal) -> Result<()> {
        self.set_option(this, |options| options.disposal = Some(how.into()))
    }

    fn share(&mut self, this: Child) -> Result<()> {
        self.set_option(this, |options| options.shared = true)
    }

    fn owned_by(&mut self, this: Child, owner: ObjectRef) -> Result<()> {
        let owner = self.budget.accept(owner)?;
        self.set_option(this, |options| options.owned_by = Some(owner.into()))
    }

    fn also_owned_by(&mut self, this: Child, owner: ObjectRef) -> Result<()> {
        let owner = self.budget.accept(owner)?;
        self.set_option(this, |options| options.also_owned_by.push(owner.into()))
    }

    fn adopt(&mut self, this: Child) -> Result<()> {
        self.set_option(this, |options| options.adopt = true)
    }

    fn keep_nulls(&mut self, this: Child) -> Result<()> {
        self.set_option(this, |options| options.keep_nulls = true)
    }

    fn recreate(&mut self, this: Child) -> Result<()> {
        self.set_option(this, |options| options.recreate = true)
    }

    fn recreate_keeping_dependents(&mut self, this: Child) -> Result<()> {
        self.set_option(this, |options| (options.recreate, options.keep_dependents) = (true, true))
    }

    fn roll_with(&mut self, this: Child, group: String, at_once: u32) -> Result<()> {
        let group = self.budget.accept(group)?;
        self.set_option(this, |options| options.rolling = Some((group, at_once)))
    }

    fn with_status(&mut self, this: Child) -> Result<()> {
        self.set_option(this, |options| options.with_status = true)
    }

    fn compose(&mut self, this: Child, key: String, pieces: Vec<abi::Piece>) -> Result<()> {
        let composed = (self.budget.accept(key)?, self.accept_pieces(pieces)?);
        self.set_option(this, |options| options.compose.push(composed))
    }

    fn initial_only(&mut self, this: Child, pointer: String) -> Result<()> {
        let pointer = self.budget.accept(pointer)?;
        self.set_option(this, |options| options.initial_only.push(pointer))
    }

    fn take_slot(&mut self, this: Child, pool: String, limit: u32) -> Result<()> {
        let pool = self.budget.accept(pool)?;
        self.set_option(this, |options| options.slot = Some((pool, limit)))
    }

    fn emit_on(&mut self, this: Child, outcome: abi::WriteOutcome, value: abi::Event) -> Result<()> {
        let event = self.budget.accept(value)?;
        self.set_option(this, |options| options.events.push((outcome.into(), event.into())))
    }

    fn generate_password(&mut self, this: Child, key: String, length: u32) -> Result<()> {
        let generator = Generator::Password { key: self.budget.accept(key)?, length };
        self.set_option(this, |options| options.generate.push(generator))
    }

    fn generate_key_pair(
        &mut self,
        this: Child,
        private_key: String,
        public_key: String,
        algorithm: abi::KeyAlgorithm,
    ) -> Result<()> {
        let generator = Generator::KeyPair {
            private_key: self.budget.accept(private_key)?,
            public_key: self.budget.accept(public_key)?,
            algorithm: algorithm.into(),
        };
        self.set_option(this, |options| options.generate.push(generator))
    }

    fn generate_certificate(&mut self, this: Child, request: abi::Certificate) -> Result<()> {
        let generator = Generator::Certificate(self.budget.accept(request)?.into());
        self.set_option(this, |options| options.generate.push(generator))
    }

    fn rotate_on(&mut self, this: Child, token: String) -> Result<()> {
        let token = self.budget.accept(token)?;
        self.set_option(this, |options| options.rotate_on = Some(token))
    }

    fn drop(&mut self, this: Child) -> Result<()> {
        self.release(this)
    }
}

/// The contract has pushes in this interface, but they are a capability's, whose binding replaces these functions.
fn without_capability<T>() -> Result<T> {
    Err(format_err!("this host was started without the capability to push"))
}

impl abi::HostPush for State {
    fn add_commit(
        &mut self,
        _: Resource<EffectPosition>,
        _: Option<String>,
        _: abi::Authorship,
        _: Vec<abi::FileChange>,
    ) -> Result<String> {
        without_capability()
    }

    fn set_ref(&mut self, _: Resource<EffectPosition>, _: String, _: Option<String>, _: Option<String>) -> Result<()> {
        without_capability()
    }

    fn drop(&mut self, this: Resource<EffectPosition>) -> Result<()> {
        self.release(this)
    }
}
