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
    /// Each is under one label that it requires, if it has any, so that a change is not tried against them all.
    selectors: HashMap<ObjectId, HashMap<Label, HashSet<Selector>>>,
}

type Label = Option<(String, String)>;

fn labels<'a>(pairs: impl Iterator<Item = (&'a str, &'a str)>) -> impl Iterator<Item = Label> {
    pairs.map(|(key, value)| Some((key.to_owned(), value.to_owned()))).chain([None])
}

impl Index {
    fn unlist(&mut self, parent: &ObjectId, interest: &Interest) {
        if !self.parents.get_mut(interest).is_some_and(|parents| parents.remove(parent) && parents.is_empty()) {
            return;
        }
        self.parents.remove(interest);
        if let Interest::List(place, selector) = interest
            && let Some(by_label) = self.selectors.get_mut(place)
        {
            for label in labels(selector.required()) {
                if by_label.get_mut(&label).is_some_and(|all| all.remove(selector) && all.is_empty()) {
                    by_label.remove(&label);
                }
            }
            if by_label.is_empty() {
                self.selectors.remove(place);
            }
        }
    }

    /// The lists that may have this object.
    fn likely_lists(&self, object: &Live) -> Vec<(&ObjectId, &Selector)> {
        let mut lists = Vec::new();
        for namespace in [object.id.namespace.clone(), Default::default()] {
            let place = ObjectId { namespace, name: Default::default(), ..object.id.clone() };
            if let Some((place, by_label)) = self.selectors.get_key_value(&place) {
                let selectors = labels(object.labels.iter()).filter_map(|label| by_label.get(&label)).flatten();
                lists.extend(selectors.map(|selector| (place, selector)));
            }
        }
        lists
    }

    fn readers(&self, object: &Live) -> impl Iterator<Item = &ObjectId> {
        let lists = self.likely_lists(object).into_iter().filter(|(_, selector)| selector.matches(&object.labels));
        let lists = lists.map(|(place, selector)| Interest::List(place.clone(), selector.clone()));
        let interests = [Interest::Object(object.id.clone())].into_iter().chain(lists);
        interests.filter_map(|interest| self.parents.get(&interest)).flatten()
    }
}

impl Tracker {
    /// Call this before the read, or a change in between would be missed.
    pub fn add(&self, parent: &ObjectId, interest: Interest) {
        let mut index = self.0.lock();
        if !index.by_parent.entry(parent.clone()).or_default().insert(interest.clone()) {
            return;
        }
        if let Interest::List(place, selector) = &interest
            && !index.parents.contains_key(&interest)
        {
            let by_label = index.selectors.entry(place.clone()).or_default();
            let rarest =
                labels(selector.required()).flatten().map(Some).min_by_key(|it| by_label.get(it).map(HashSet::len));
            by_label.entry(rarest.flatten()).or_default().insert(selector.clone());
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
        self.0.lock().readers(object).cloned().collect()
    }

    pub fn is_read(&self, object: &Live) -> bool {
        self.0.lock().readers(object).next().is_some()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_change_is_tried_against_few_of_many_selectors() {
        let (tracker, place) = (Tracker::default(), ObjectId::new("", "Pod", "shop", ""));
        let parent = |name: &str| ObjectId::new("example.com", "App", "shop", name);
        let selectors = (0..1000).map(|owner| format!("app=web,owner={owner}")).chain(["!absent".to_owned()]);
        for selector in selectors.clone() {
            tracker.add(&parent(&selector), Interest::List(place.clone(), selector.parse().unwrap()));
        }
        let metadata = json!({ "name": "a", "namespace": "shop", "labels": { "app": "web", "owner": "7" } });
        let pod = Live::new(json!({ "apiVersion": "v1", "kind": "Pod", "metadata": metadata }));
        assert_eq!(tracker.readers_of(&pod), ["app=web,owner=7", "!absent"].map(parent));
        assert_eq!(tracker.0.lock().likely_lists(&pod).len(), 3);
        selectors.for_each(|selector| tracker.clear(&parent(&selector)));
        assert!(!tracker.is_read(&pod) && tracker.0.lock().selectors.is_empty());
    }
}
