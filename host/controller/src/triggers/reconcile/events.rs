//! The Events of one pass. A state that lasts is told of once.

use std::collections::HashSet;

use rehook_core::result::desired::Event;
use rehook_engine::secrets::Secrets;
use serde_json::{Value, json};

use super::parent::Parent;
use crate::{cache::Purpose, events};

#[derive(Clone, Copy, PartialEq)]
enum Cause {
    /// A state that pass after pass may find.
    State,
    Write,
}

/// In the order in which they arose.
#[derive(Default)]
pub struct Events(Vec<(Event, Cause)>);

impl Events {
    pub fn add_states(&mut self, events: impl IntoIterator<Item = Event>) {
        self.0.extend(events.into_iter().map(|event| (event, Cause::State)));
    }

    pub fn add_write(&mut self, event: Event) {
        self.0.push((event, Cause::Write));
    }

    pub fn masked(mut self, secrets: &Secrets) -> Self {
        self.0.iter_mut().for_each(|(event, _)| secrets.hide_in(&mut event.message));
        self
    }

    /// Sends those that are news, and gives the states. `known` are those of the last pass, unless the host has restarted.
    pub async fn emit(
        self,
        parent: &Parent<'_>,
        known: Option<&HashSet<Event>>,
        wrote_anything: bool,
    ) -> HashSet<Event> {
        // After a restart, a pass that wrote nothing has nothing new to tell. That does not hold for the warnings
        // of a parent with no conditions, which are its only report.
        let is_known = |event: &Event| match known {
            Some(known) => known.contains(event),
            None => !(wrote_anything || (!parent.has_conditions() && event.warning)),
        };
        let (runtime, mut sent) = (parent.runtime, HashSet::new());
        for (event, cause) in &self.0 {
            if (*cause == Cause::Write || !is_known(event))
                && sent.insert(event)
                && let Err(error) =
                    events::send(&runtime.api, &runtime.plugin, involved_object(parent, event), event).await
            {
                tracing::debug!(plugin = runtime.plugin, parent = %parent.id, %error, "an event was not recorded");
            }
        }
        self.0.into_iter().filter(|(_, cause)| *cause == Cause::State).map(|(event, _)| event).collect()
    }
}

fn involved_object(parent: &Parent<'_>, event: &Event) -> Value {
    let cache = &parent.runtime.cache;
    let (api_version, mut id, uid) = match &event.about {
        None => (&*parent.api_version, parent.id.clone(), Some(parent.uid.clone())),
        Some(target) => {
            let served = cache.discovery.known(&target.api_version, &target.kind).and_then(|known| known.ok()?);
            let id =
                target.resolve(served.map_or(target.kind != "Namespace", |kind| kind.namespaced), &parent.id.namespace);
            let known = cache.find(Purpose::Children, &id).or_else(|| cache.find(Purpose::Lookups, &id));
            (&*target.api_version, id, known.map(|live| live.uid.clone()))
        }
    };
    // So that an event about a namespace shows up in it.
    if id.is("", "Namespace") {
        id.namespace = id.name.clone();
    }
    json!({ "apiVersion": api_version, "kind": id.kind, "namespace": id.namespace, "name": id.name, "uid": uid })
}
