//! `rehook:plugin/actions`.

use rehook_core::result::outcomes::{ActionProgress, Outcome};
use rehook_engine::capability::Action;
use rehook_sandbox::{
    ActionPosition, Answer, State,
    abi::{
        actions as abi, http,
        input::Observed,
        output::{Desired, Piece},
    },
};
use wasmtime::{
    Result,
    component::{Linker, Resource},
};

use super::{evict::Evict, exec::Exec, outcome::OutcomeOf};
use crate::{
    binding::{HasImports, Imports},
    http::Send,
};

type This = Resource<ActionPosition>;

pub fn link(linker: &mut Linker<State>) -> Result<()> {
    abi::add_to_linker::<_, HasImports>(linker, |state| Imports(state))
}

fn for_guest(Outcome { progress, code, output, message, time, .. }: Outcome) -> abi::Outcome {
    let progress = match progress {
        ActionProgress::Running => abi::Progress::Running,
        ActionProgress::Succeeded => abi::Progress::Succeeded,
        ActionProgress::Failed => abi::Progress::Failed,
        ActionProgress::Unknown => abi::Progress::Unknown,
    };
    abi::Outcome { progress, code, output, message, time }
}

impl abi::Host for Imports<'_> {
    fn send(
        &mut self,
        _: Resource<Desired>,
        key: String,
        method: String,
        target: Resource<http::Request>,
        body: Vec<Piece>,
    ) -> Result<This> {
        let ((key, method), body) = (self.0.accept((key, method))?, self.0.accept_pieces(body)?);
        let request = self.copy_request(&target)?;
        self.0.add_action(Action::new(key, Send { method, request }, body))
    }

    fn exec(
        &mut self,
        _: Resource<Desired>,
        key: String,
        pod: String,
        container: String,
        command: Vec<String>,
        input: Vec<Piece>,
    ) -> Result<This> {
        let (((key, pod), (container, command)), input) =
            (self.0.accept(((key, pod), (container, command)))?, self.0.accept_pieces(input)?);
        self.0.add_action(Action::new(key, Exec { pod, container, command }, input))
    }

    fn evict(&mut self, _: Resource<Desired>, key: String, pod: String, uid: String) -> Result<This> {
        let (key, (pod, uid)) = self.0.accept((key, (pod, uid)))?;
        self.0.add_action(Action::new(key, Evict { pod, uid }, Vec::new()))
    }

    fn outcome_of(&mut self, _: Resource<Observed>, key: String) -> Answer<Option<abi::Outcome>> {
        let read = OutcomeOf(self.0.accept(key)?);
        Ok(self.0.read(&read)?.map(|outcome| outcome.map(for_guest)))
    }
}

impl abi::HostAction for Imports<'_> {
    fn in_stage(&mut self, this: This, stage: u32) -> Result<()> {
        self.0.action(&this).map(|action| action.stage = stage)
    }

    fn destructive(&mut self, this: This) -> Result<()> {
        self.0.action(&this).map(|action| action.is_destructive = true)
    }

    fn at_most_once(&mut self, this: This) -> Result<()> {
        self.0.action(&this).map(|action| action.is_at_most_once = true)
    }

    fn repeat_every(&mut self, this: This, seconds: u32) -> Result<()> {
        self.0.action(&this).map(|action| action.repeat_seconds = Some(seconds))
    }

    fn time_limit(&mut self, this: This, seconds: u32) -> Result<()> {
        self.0.action(&this).map(|action| action.limit_seconds = Some(seconds))
    }

    fn hide_output(&mut self, this: This) -> Result<()> {
        self.0.action(&this).map(|action| action.hides_output = true)
    }

    fn accept_code(&mut self, this: This, code: u32) -> Result<()> {
        self.0.accept(&code.to_ne_bytes()[..])?;
        self.0.action(&this).map(|action| action.accepted_codes.push(code))
    }

    fn in_namespace(&mut self, this: This, namespace: String) -> Result<()> {
        let namespace = self.0.accept(namespace)?;
        self.0.action(&this).map(|action| action.namespace = Some(namespace))
    }

    fn drop(&mut self, this: This) -> Result<()> {
        self.0.drop_handle::<ActionPosition, _>(this)
    }
}
