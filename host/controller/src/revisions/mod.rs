//! The modules that this replica has loaded, and which of them serves each parent.
//!
//! The leader fills this in as it rolls out, and a standby as it reads the Plugins' status. So a trigger that does not
//! write can be served by any replica.

mod load;
mod routing;

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
};

use parking_lot::Mutex;

pub use self::load::{LoadedRevision, fetch_module};
pub(crate) use self::routing::{CanaryRoute, Routing, UnprovenRoute, ids_in, parent_mark};

/// One Plugin's routing. It is known to the replica for as long as someone holds this.
#[derive(Default)]
pub(crate) struct Route(Mutex<Routing>);

impl Route {
    pub fn get(&self) -> Routing {
        self.0.lock().clone()
    }

    /// Gives the routing that it replaces.
    pub fn set(&self, routing: Routing) -> Routing {
        std::mem::replace(&mut *self.0.lock(), routing)
    }
}

#[derive(Default)]
pub(crate) struct Revisions(Mutex<HashMap<String, Weak<Route>>>);

impl Revisions {
    /// Takes over a Plugin's routing as it stands. Whoever had it before, such as a task of an ended term, writes to a
    /// route that nobody reads.
    pub fn register(&self, plugin: &str) -> Arc<Route> {
        let route = Arc::new(Route(self.routing(plugin).unwrap_or_default().into()));
        let mut routes = self.0.lock();
        routes.retain(|_, route| route.strong_count() > 0);
        routes.insert(plugin.to_owned(), Arc::downgrade(&route));
        route
    }

    pub fn routing(&self, plugin: &str) -> Option<Routing> {
        self.0.lock().get(plugin)?.upgrade().map(|route| route.get())
    }
}

#[cfg(test)]
mod tests {
    use rehook_core::policy::limits::Limits;

    use super::*;

    fn with_children(children: u32) -> Routing {
        Routing { limits: Limits { children, ..Limits::default() }, ..Routing::default() }
    }

    #[test]
    fn a_new_leader_starts_from_the_standbys_routing_and_then_has_the_last_word() {
        let revisions = Revisions::default();
        let children = || revisions.routing("shop").map(|routing| routing.limits.children);
        let standby = revisions.register("shop");
        standby.set(with_children(1));
        assert_eq!(children(), Some(1));

        let leader = revisions.register("shop");
        standby.set(with_children(2));
        assert_eq!(children(), Some(1));
        leader.set(with_children(3));
        assert_eq!(children(), Some(3));
        drop(leader);
        assert_eq!(children(), None);
    }
}
