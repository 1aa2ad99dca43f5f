//! The objects of one watch, with the host's own writes laid over them until the watch catches up.
//!
//! Each change gives back the versions, old and new, that someone may need to hear of.

use std::{
    borrow::Borrow,
    collections::{BTreeMap, HashMap, HashSet},
    hash::{BuildHasher, Hash, Hasher, RandomState},
    sync::Arc,
};

use rehook_core::object::{Name, ObjectId, labels::Selector, live::Live};

/// Tenants choose the keys, and each costs memory for every object that has it.
const MOST_INDEXED_KEYS: usize = 16;

#[derive(Default)]
pub struct Store {
    by_namespace: HashMap<Name, HashSet<ById>>,
    /// By the hash of each group that an object is in, and then by its address. Keys of text would outweigh it.
    grouped: BTreeMap<(u64, usize), Arc<Live>>,
    hasher: RandomState,
    /// The keys of the labels that lists have asked for, whose values are groups too.
    indexed_keys: Vec<String>,
    /// The UIDs that the host removed, and of whose removal the watch has yet to tell, with the last version
    /// that each had.
    tombstones: HashMap<String, Option<u64>>,
    /// How far the watch has come.
    watched_to: u64,
}

/// Finds an object by its id, without a copy of that.
struct ById(Arc<Live>);

impl Borrow<ObjectId> for ById {
    fn borrow(&self) -> &ObjectId {
        &self.0.id
    }
}

impl Hash for ById {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.id.hash(state);
    }
}

impl PartialEq for ById {
    fn eq(&self, other: &Self) -> bool {
        self.0.id == other.0.id
    }
}

impl Eq for ById {}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Group<'a> {
    /// A parent's UID.
    ClaimedBy(&'a str),
    InPool(&'a str),
    Labelled(&'a str, &'a str),
}

fn groups_of<'a>(object: &'a Live, keys: &'a [String]) -> impl Iterator<Item = Group<'a>> {
    let labelled = keys.iter().filter_map(|key| Some(Group::Labelled(key, object.labels.get(key)?)));
    object
        .claims
        .iter()
        .map(|claim| Group::ClaimedBy(&claim.uid))
        .chain(object.pools().map(Group::InPool))
        .chain(labelled)
}

/// An object whose version is no number is taken at its word.
fn is_at_or_before(object: &Live, revision: Option<u64>) -> bool {
    object.revision().zip(revision).is_some_and(|(own, other)| own <= other)
}

impl Store {
    pub fn get(&self, id: &ObjectId) -> Option<&Arc<Live>> {
        self.by_namespace.get(&id.namespace)?.get(id).map(|held| &held.0)
    }

    fn in_namespace(&self, namespace: &str) -> impl Iterator<Item = &Arc<Live>> {
        self.by_namespace.get(namespace).into_iter().flatten().map(|held| &held.0)
    }

    pub fn all(&self) -> impl Iterator<Item = &Arc<Live>> {
        self.by_namespace.values().flatten().map(|held| &held.0)
    }

    pub fn members(&self, group: Group<'_>) -> impl Iterator<Item = &Arc<Live>> {
        let hash = self.hasher.hash_one(group);
        let likely = self.grouped.range((hash, 0)..=(hash, usize::MAX)).map(|(_, object)| object);
        likely.filter(move |object| groups_of(object, &self.indexed_keys).any(|own| own == group))
    }

    /// A few objects, among which are all that match. Without this, parents that each list their own would each go
    /// through everyone's. No namespace means all.
    pub fn candidates(&mut self, namespace: &str, selector: &Selector) -> Vec<&Arc<Live>> {
        selector.required().for_each(|(key, _)| self.index(key));
        let indexed = selector.required().filter(|(key, _)| self.indexed_keys.iter().any(|it| it == key));
        let mut ways: Vec<Box<dyn Iterator<Item = &Arc<Live>>>> =
            vec![if namespace.is_empty() { Box::new(self.all()) } else { Box::new(self.in_namespace(namespace)) }];
        ways.extend(indexed.map(|(key, value)| Box::new(self.members(Group::Labelled(key, value))) as _));
        // They advance in step, so that the cost is that of the shortest.
        let mut found = vec![Vec::new(); ways.len()];
        loop {
            for (way, found) in ways.iter_mut().zip(&mut found) {
                let Some(object) = way.next() else { return std::mem::take(found) };
                found.push(object);
            }
        }
    }

    fn index(&mut self, key: &str) {
        if self.indexed_keys.len() >= MOST_INDEXED_KEYS || self.indexed_keys.iter().any(|it| it == key) {
            return;
        }
        self.indexed_keys.push(key.to_owned());
        for ById(object) in self.by_namespace.values().flatten() {
            if let Some(value) = object.labels.get(key) {
                let hash = self.hasher.hash_one(Group::Labelled(key, value));
                self.grouped.insert((hash, Arc::as_ptr(object).addr()), object.clone());
            }
        }
    }

    pub fn watched(&mut self, object: Arc<Live>) -> Vec<Arc<Live>> {
        self.advance(object.revision());
        if self.tombstones.contains_key(&object.uid) {
            return Vec::new();
        }
        if !self.has_seen(&object) {
            return self.insert(object);
        }
        // An older version is no echo: it is a change that came just before the host's write, and went unheard.
        let is_echo = self.get(&object.id).is_some_and(|held| held.resource_version == object.resource_version);
        if is_echo { Vec::new() } else { vec![object] }
    }

    pub fn watched_removal(&mut self, object: &Live) -> Vec<Arc<Live>> {
        self.advance(object.revision());
        self.tombstones.remove(&object.uid);
        let is_superseded = |held: &Arc<Live>| held.revision() > object.revision();
        if self.get(&object.id).is_some_and(is_superseded) { Vec::new() } else { self.take(&object.id) }
    }

    /// Swaps in a fresh list. What vanished meanwhile counts as changed.
    pub fn listed(&mut self, objects: Vec<Arc<Live>>, revision: Option<u64>) -> Vec<Arc<Live>> {
        let ids: HashSet<&ObjectId> = objects.iter().map(|object| &object.id).collect();
        let is_gone =
            |held: &&Arc<Live>| !ids.contains(&held.id) && (revision.is_none() || is_at_or_before(held, revision));
        let mut vanished: Vec<ObjectId> = self.all().filter(is_gone).map(|held| held.id.clone()).collect();
        vanished.sort();
        let mut changed: Vec<Arc<Live>> = vanished.iter().flat_map(|id| self.take(id)).collect();
        // A list may be older than a removal that the host made while it was under way.
        let is_late =
            |object: &&Arc<Live>| self.tombstones.get(&object.uid).is_some_and(|last| is_at_or_before(object, *last));
        self.tombstones =
            objects.iter().filter(is_late).map(|object| (object.uid.clone(), object.revision())).collect();
        for object in objects {
            changed.extend(self.watched(object));
        }
        self.watched_to = revision.unwrap_or_default();
        changed
    }

    /// `in_view` is false if the write took the object out of the watch's selector.
    pub fn written(&mut self, object: &Arc<Live>, in_view: bool) -> Vec<Arc<Live>> {
        if is_at_or_before(object, Some(self.watched_to)) || self.has_seen(object) {
            return Vec::new();
        }
        if !in_view {
            return self.removed(object);
        }
        self.tombstones.remove(&object.uid);
        self.insert(object.clone())
    }

    pub fn removed(&mut self, object: &Live) -> Vec<Arc<Live>> {
        if self.get(&object.id).is_none_or(|held| held.uid != object.uid) {
            return Vec::new();
        }
        self.tombstones.insert(object.uid.clone(), object.revision());
        self.take(&object.id)
    }

    /// Takes in what the server holds in place of an outline, unless the watch has told of something newer meanwhile.
    pub fn filled(&mut self, outline: &Live, object: Option<Arc<Live>>) -> Vec<Arc<Live>> {
        if self.get(&outline.id).is_none_or(|held| held.resource_version != outline.resource_version) {
            return Vec::new();
        }
        let Some(object) = object else { return self.removed(outline) };
        let is_news = object.resource_version != outline.resource_version;
        let changed = self.insert(object);
        if is_news { changed } else { Vec::new() }
    }

    pub fn in_full(&self) -> Vec<Arc<Live>> {
        self.all().filter(|held| !held.is_outline()).cloned().collect()
    }

    pub fn reduce_to_outline(&mut self, id: &ObjectId) {
        if let Some(held) = self.get(id).filter(|held| !held.is_outline()) {
            self.insert(Arc::new(held.outline()));
        }
    }

    pub fn count(&self) -> usize {
        self.by_namespace.values().map(HashSet::len).sum()
    }

    fn advance(&mut self, revision: Option<u64>) {
        self.watched_to = self.watched_to.max(revision.unwrap_or_default());
    }

    fn has_seen(&self, object: &Live) -> bool {
        self.get(&object.id).is_some_and(|held| is_at_or_before(object, held.revision()))
    }

    fn insert(&mut self, object: Arc<Live>) -> Vec<Arc<Live>> {
        let mut changed = self.take(&object.id);
        for group in groups_of(&object, &self.indexed_keys) {
            self.grouped.insert((self.hasher.hash_one(group), Arc::as_ptr(&object).addr()), object.clone());
        }
        self.by_namespace.entry(object.id.namespace.clone()).or_default().insert(ById(object.clone()));
        changed.push(object);
        changed
    }

    fn take(&mut self, id: &ObjectId) -> Vec<Arc<Live>> {
        let Some(neighbours) = self.by_namespace.get_mut(&id.namespace) else { return Vec::new() };
        let Some(ById(old)) = neighbours.take(id) else { return Vec::new() };
        if neighbours.is_empty() {
            self.by_namespace.remove(&id.namespace);
        }
        for group in groups_of(&old, &self.indexed_keys) {
            self.grouped.remove(&(self.hasher.hash_one(group), Arc::as_ptr(&old).addr()));
        }
        vec![old]
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn object(name: &str, revision: u64) -> Arc<Live> {
        let metadata = json!({"name": name, "uid": name, "resourceVersion": revision.to_string()});
        Arc::new(Live::new(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata})))
    }

    #[test]
    fn a_list_looks_only_at_the_objects_with_its_rarest_label() {
        let labelled = |name: usize, owner: usize, revision: u64| {
            let mut manifest = object(&name.to_string(), revision).value();
            manifest["metadata"]["labels"] = json!({ "app": "web", "owner": owner.to_string() });
            Arc::new(Live::new(manifest))
        };
        let mut store = Store::default();
        store.listed((0..1000).map(|name| labelled(name, name, 1)).collect(), Some(1));
        let count = |store: &mut Store, selector: &str| store.candidates("", &selector.parse().unwrap()).len();
        assert_eq!(["app=web,owner=7", "app=web", "owner!=7"].map(|it| count(&mut store, it)), [1, 1000, 1000]);
        store.watched(labelled(8, 7, 2));
        assert_eq!(["owner=7", "owner=8"].map(|it| count(&mut store, it)), [2, 0]);
    }

    fn revision_of(store: &Store, name: &str) -> Option<u64> {
        store.get(&object(name, 0).id).and_then(|held| held.revision())
    }

    #[test]
    fn a_lagging_watch_neither_undoes_a_write_nor_echoes_it() {
        let mut store = Store::default();
        store.written(&object("a", 5), true);
        assert_eq!(store.watched(object("a", 4)).len(), 1);
        assert!(store.watched(object("a", 5)).is_empty());
        assert_eq!(revision_of(&store, "a"), Some(5));
        assert_eq!(store.watched(object("a", 6)).len(), 2);
    }

    #[test]
    fn what_was_deleted_stays_deleted_whichever_news_comes_late() {
        let mut store = Store::default();
        store.watched(object("a", 1));
        store.removed(&object("a", 1));
        store.watched(object("a", 2));
        assert_eq!(revision_of(&store, "a"), None);

        store.watched(object("b", 3));
        store.watched_removal(&object("b", 4));
        store.written(&object("b", 3), true);
        assert_eq!(revision_of(&store, "b"), None);
    }

    #[test]
    fn a_list_from_before_a_deletion_does_not_bring_the_object_back() {
        let mut store = Store::default();
        store.watched(object("a", 1));
        store.removed(&object("a", 1));
        store.listed(vec![object("a", 1)], Some(2));
        assert_eq!(revision_of(&store, "a"), None);
        store.listed(vec![object("a", 4)], Some(4));
        assert_eq!(revision_of(&store, "a"), Some(4));
    }

    #[test]
    fn filling_in_an_outline_is_news_only_if_the_object_has_changed_and_never_undoes_the_watch() {
        let outline = |revision| Arc::new(object("a", revision).outline());
        let mut store = Store::default();
        store.watched(outline(1));
        assert!(store.filled(&outline(1), Some(object("a", 1))).is_empty());
        store.listed(vec![outline(1)], Some(1));
        assert_eq!(store.in_full().len(), 1);

        store.reduce_to_outline(&outline(1).id);
        assert!(store.in_full().is_empty());
        assert_eq!(store.filled(&outline(1), Some(object("a", 2))).len(), 2);
        store.watched(object("a", 3));
        store.filled(&outline(1), None);
        assert_eq!(revision_of(&store, "a"), Some(3));
    }

    #[test]
    fn a_relist_reports_what_vanished_and_keeps_what_was_written_since() {
        let mut store = Store::default();
        store.listed(vec![object("gone", 1), object("same", 2)], Some(2));
        store.written(&object("new", 9), true);
        let changed = store.listed(vec![object("same", 2)], Some(8));
        assert_eq!(changed.iter().map(|object| &*object.id.name).collect::<Vec<_>>(), ["gone"]);
        assert_eq!(revision_of(&store, "new"), Some(9));
    }
}
