//! `rehook:plugin/input`.

use rehook_core::{Problem, object::ObjectRef, reason};
use rehook_engine::hooks::ObservedChild;
use wasmtime::{Result, component::Resource};

use super::State;
use crate::{
    abi::{input as abi, types},
    positions::ObservedPosition,
};

type This = Resource<abi::Observed>;
type Child = Resource<ObservedPosition>;

impl State {
    /// To answer with none would tell an admission hook that there are none.
    fn note_reading_children(&mut self) -> Result<()> {
        if self.input()?.question.is_some() {
            let message = "only `reconcile` and `finalize` are shown children; look them up instead";
            return Err(Problem::new(reason::INVALID_REQUEST, message).into());
        }
        self.read_children = true;
        Ok(())
    }

    fn observed_child(&self, handle: &Child) -> Result<&ObservedChild> {
        Ok(&self.input()?.children[self.handles.get(handle)?.0])
    }
}

impl abi::Host for State {}

impl abi::HostObserved for State {
    fn parent(&mut self, _: This) -> Result<String> {
        let input = self.input()?.clone();
        Ok(self.hand_over(input.parent.clone(), input.parent_id.is_secret()))
    }

    fn children(&mut self, _: This) -> Result<Vec<Child>> {
        self.note_reading_children()?;
        (0..self.input()?.children.len()).map(|index| Ok(self.handles.push(ObservedPosition(index))?)).collect()
    }

    fn child(&mut self, _: This, target: types::ObjectRef) -> Result<Option<Child>> {
        self.note_reading_children()?;
        let input = self.input()?;
        let target = ObjectRef::from(target);
        let found = [true, false].into_iter().find_map(|namespaced| {
            let id = target.resolve(namespaced, &input.parent_id.namespace);
            input.children.binary_search_by(|child| child.id.cmp(&id)).ok()
        });
        Ok(found.map(|index| self.handles.push(ObservedPosition(index))).transpose()?)
    }

    fn config(&mut self, _: This) -> Result<String> {
        Ok(self.input()?.config.to_string())
    }

    fn server_version(&mut self, _: This) -> Result<String> {
        Ok(self.input()?.server_version.to_string())
    }

    fn now(&mut self, _: This) -> Result<u64> {
        Ok(self.input()?.now.as_second().try_into().unwrap_or_default())
    }

    fn drop(&mut self, _: This) -> Result<()> {
        Ok(())
    }
}

impl abi::HostObservedChild for State {
    fn reference(&mut self, this: Child) -> Result<types::ObjectRef> {
        let ObservedChild { id, api_version, .. } = self.observed_child(&this)?;
        Ok(types::ObjectRef {
            api_version: api_version.clone(),
            kind: id.kind.to_string(),
            namespace: (!id.namespace.is_empty()).then(|| id.namespace.to_string()),
            name: id.name.to_string(),
        })
    }

    fn object(&mut self, this: Child) -> Result<String> {
        let child = self.observed_child(&this)?;
        let (object, is_secret) = (child.object.text(), child.id.is_secret());
        Ok(self.hand_over(object, is_secret))
    }

    fn readiness(&mut self, this: Child) -> Result<types::Readiness> {
        Ok(self.observed_child(&this)?.readiness.clone().into())
    }

    fn created_at_generation(&mut self, this: Child) -> Result<Option<u64>> {
        Ok(self.observed_child(&this)?.created_at_generation)
    }

    fn drop(&mut self, this: Child) -> Result<()> {
        self.release(this)
    }
}
