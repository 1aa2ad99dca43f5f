//! Remembers what each parent's last pass read, so that a change runs exactly those parents.

use std::collections::{HashMap, HashSet};

use parking_lot::Mutex;
use rehook_core::object::{ApiKind, ObjectId, labels::Selector, live::Live};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Interest {
    /// An object that was looked up.
    Object(ObjectId),
    /// A list. The id has no name, and no namespace if the list spans them all.
    List(ObjectId, Selector),
    /// A child that another parent holds.
    Child(ObjectId),
    /// Whether a kind is served, and can be watched.
    Kind(String, String),
    /// A hash of a network read, and the seconds between its polls.
    Remote(u64, u32),
    /// A free slot.
    Pool(String),
}

impl Interest {
    pub fn kind(api_version: &str, kind: &str) -> Self {
        Self::Kind(api_version.to_owned(), kind.to_owned())
    }
}

#[derive(Default)]
pub struct Tracker(Mutex<Index>);

#[derive(Default)]
struct Index {
    by_parent: HashMap<ObjectId, HashSet<Interest>>,
    parents: HashMap<Interest, HashSet<ObjectId>>,
    selectors: HashMap<ObjectId, HashSet<Selector>>,
}

impl Index {
    fn unlist(&mut self, parent: &ObjectId, interest: &Interest) {
        if !self.parents.get_mut(interest).is_some_and(|parents| parents.remove(parent) && parents.is_empty()) {
            return;
        }
        self.parents.remove(interest);
        if let Interest::List(place, selector) = interest
            && self.selectors.get_mut(place).is_some_and(|all| all.remove(selector) && all.is_empty())
        {
            self.selectors.remove(place);
        }
    }
}

impl Tracker {
    /// Call this before the read, or a change in between would be missed.
    pub fn add(&self, parent: &ObjectId, interest: Interest) {
        let mut index = self.0.lock();
        if !index.by_parent.entry(parent.clone()).or_default().insert(interest.clone()) {
            return;
        }
        if let Interest::List(place, selector) = &interest {
            index.selectors.entry(place.clone()).or_default().insert(selector.clone());
        }
        index.parents.entry(interest).or_default().insert(parent.clone());
    }

    /// Safe at the start of a pass, which will read afresh whatever still matters.
    pub fn clear(&self, parent: &ObjectId) {
        let mut index = self.0.lock();
        for interest in index.by_parent.remove(parent).unwrap_or_default() {
            index.unlist(parent, &interest);
        }
    }

    pub fn remove(&self, parent: &ObjectId, interest: &Interest) {
        let mut index = self.0.lock();
        if index.by_parent.get_mut(parent).is_some_and(|all| all.remove(interest) && all.is_empty()) {
            index.by_parent.remove(parent);
        }
        index.unlist(parent, interest);
    }

    pub fn interested_in(&self, interest: &Interest) -> Vec<ObjectId> {
        self.0.lock().parents.get(interest).into_iter().flatten().cloned().collect()
    }

    pub fn is_wanted(&self, interest: &Interest) -> bool {
        self.0.lock().parents.contains_key(interest)
    }

    /// Whether any parent looked up or listed objects of this kind.
    pub fn has_readers(&self, kind: &ApiKind) -> bool {
        self.0.lock().parents.keys().any(|interest| {
            matches!(interest, Interest::Object(id) | Interest::List(id, _) if id.is(kind.group(), &kind.kind))
        })
    }

    /// The parents that looked up this object, or a list that has it.
    pub fn readers_of(&self, object: &Live) -> Vec<ObjectId> {
        let index = self.0.lock();
        let mut interests = vec![Interest::Object(object.id.clone())];
        for namespace in [object.id.namespace.clone(), Default::default()] {
            let place = ObjectId { namespace, name: Default::default(), ..object.id.clone() };
            let matching =
                index.selectors.get(&place).into_iter().flatten().filter(|selector| selector.matches(&object.labels));
            interests.extend(matching.map(|selector| Interest::List(place.clone(), selector.clone())));
        }
        interests.iter().filter_map(|interest| index.parents.get(interest)).flatten().cloned().collect()
    }
}
