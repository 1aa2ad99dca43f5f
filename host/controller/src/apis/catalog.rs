//! The served objects of one plugin, and their latest changes.

use std::{
    collections::{BTreeMap, HashMap, HashSet, VecDeque},
    ops::Bound,
    sync::Arc,
};

use jiff::Timestamp;
use parking_lot::Mutex;
use rehook_core::{digest::fingerprint, object::ObjectId};
use rehook_engine::{hooks::ServedObjects, serve::ServedObject};
use tokio::sync::watch;

/// A watch that falls further behind has to list again.
const CHANGES_KEPT: usize = 10_000;

/// Where an object comes from.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct PartId {
    pub parent: ObjectId,
    pub key: String,
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub object: Arc<ServedObject>,
    pub part: Arc<PartId>,
}

#[derive(Clone, Debug)]
pub struct Change {
    pub before: Option<Entry>,
    pub after: Option<Entry>,
}

#[derive(Debug)]
pub struct Catalog {
    contents: Mutex<Contents>,
    /// How many changes there have been.
    pub position: watch::Sender<u64>,
    /// Tells its positions from those of another replica, or of an earlier process.
    epoch: String,
}

#[derive(Debug, Default)]
struct Contents {
    /// Of several with one name, that of the first part counts.
    objects: BTreeMap<ObjectId, Vec<Entry>>,
    parts: HashMap<Arc<PartId>, Vec<ObjectId>>,
    changes: VecDeque<Change>,
}

impl Catalog {
    pub fn new() -> Self {
        let epoch = fingerprint(format!("{} {}", Timestamp::now(), std::process::id()));
        Self { contents: Mutex::default(), position: watch::Sender::new(0), epoch }
    }

    /// Gives each of these parts its new objects, all at once.
    pub fn replace(&self, parts: Vec<(Arc<PartId>, Vec<ServedObject>)>) {
        let contents = &mut *self.contents.lock();
        let mut before: BTreeMap<ObjectId, Option<Entry>> = BTreeMap::new();
        for (part, objects) in parts {
            let ids: Vec<ObjectId> = objects.iter().map(|object| object.id.clone()).collect();
            let old = if ids.is_empty() {
                contents.parts.remove(&part)
            } else {
                contents.parts.insert(part.clone(), ids.clone())
            };
            for id in old.into_iter().flatten().chain(ids).collect::<HashSet<_>>() {
                let holders = contents.objects.entry(id.clone()).or_default();
                before.entry(id).or_insert_with(|| holders.first().cloned());
                holders.retain(|entry| entry.part != part);
            }
            for object in objects {
                let holders = contents.objects.entry(object.id.clone()).or_default();
                holders.push(Entry { object: object.into(), part: part.clone() });
                holders.sort_by(|a, b| a.part.cmp(&b.part));
            }
        }
        let mut count = 0;
        for (id, before) in before {
            let after = contents.objects.get(&id).and_then(|holders| holders.first()).cloned();
            if after.is_none() {
                contents.objects.remove(&id);
            }
            if before.as_ref().map(|it| &it.object.text) != after.as_ref().map(|it| &it.object.text) {
                contents.changes.push_back(Change { before, after });
                count += 1;
            }
        }
        contents.changes.drain(..contents.changes.len().saturating_sub(CHANGES_KEPT));
        self.position.send_if_modified(|position| {
            *position += count;
            count > 0
        });
    }

    pub fn find(&self, id: &ObjectId) -> Option<Entry> {
        self.contents.lock().objects.get(id)?.first().cloned()
    }

    /// The objects after `start` that are of the kind of `place`, and in its namespace if it has one. With the position.
    pub fn list(&self, place: &ObjectId, start: &ObjectId) -> (Vec<Entry>, u64) {
        let contents = self.contents.lock();
        let is_in = |id: &ObjectId| {
            id.is(&place.group, &place.kind) && (place.namespace.is_empty() || id.namespace == place.namespace)
        };
        let following = contents.objects.range((Bound::Excluded(start.max(place)), Bound::Unbounded));
        let found = following.take_while(|(id, _)| is_in(id)).filter_map(|(_, holders)| holders.first().cloned());
        (found.collect(), *self.position.borrow())
    }

    /// The changes since a position, and the present one. Absent if they are no longer known.
    pub fn since(&self, position: u64) -> Option<(Vec<Change>, u64)> {
        let (contents, now) = (self.contents.lock(), *self.position.borrow());
        let known = contents.changes.len().checked_sub(now.checked_sub(position)?.try_into().ok()?)?;
        Some((contents.changes.range(known..).cloned().collect(), now))
    }

    /// A position as the resource version of a list.
    pub fn version_at(&self, position: u64) -> String {
        format!("{}.{position}", self.epoch)
    }

    pub fn position_of(&self, version: &str) -> Option<u64> {
        version.strip_prefix(&self.epoch)?.strip_prefix('.')?.parse().ok()
    }
}

/// What a `write` hook may look up: the kinds of one group.
#[derive(Debug)]
pub struct InGroup(pub Arc<Catalog>, pub String);

impl ServedObjects for InGroup {
    fn get(&self, namespace: &str, kind: &str, name: &str) -> Option<Arc<str>> {
        self.0.find(&ObjectId::new(&self.1, kind, namespace, name)).map(|entry| entry.object.text.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn id(name: &str) -> ObjectId {
        ObjectId::new("g", "Book", "n", name)
    }

    fn part(key: &str, objects: &[(&str, &str)]) -> (Arc<PartId>, Vec<ServedObject>) {
        let object = |(name, text): &(&str, &str)| ServedObject {
            id: id(name),
            labels: Default::default(),
            text: (*text).into(),
        };
        (PartId { parent: id("parent"), key: key.into() }.into(), objects.iter().map(object).collect())
    }

    fn changes(catalog: &Catalog, position: u64) -> Vec<String> {
        let text = |entry: &Option<Entry>| entry.as_ref().map_or("-".into(), |it| it.object.text.clone());
        catalog
            .since(position)
            .unwrap()
            .0
            .iter()
            .map(|it| format!("{}>{}", text(&it.before), text(&it.after)))
            .collect()
    }

    #[test]
    fn only_what_differs_is_a_change_also_when_it_moves_between_parts() {
        let catalog = Catalog::new();
        catalog.replace(vec![part("p", &[("a", "a1"), ("b", "b1"), ("c", "c1")])]);
        catalog.replace(vec![part("p", &[("a", "a2")]), part("q", &[("b", "b1")])]);
        assert_eq!(changes(&catalog, 3), ["a1>a2", "c1>-"]);
        assert_eq!(catalog.list(&id(""), &id("a")).0.len(), 1);
        assert!(catalog.since(6).is_none());
    }

    #[test]
    fn a_name_that_two_parts_have_passes_to_the_other_when_one_goes() {
        let catalog = Catalog::new();
        catalog.replace(vec![part("q", &[("a", "second")]), part("p", &[("a", "first")])]);
        catalog.replace(vec![part("p", &[])]);
        assert_eq!(changes(&catalog, 0), ["->first", "first>second"]);
    }

    #[test]
    fn a_position_holds_only_in_its_own_catalog_and_while_its_changes_are_kept() {
        let catalog = Catalog::new();
        (0..=CHANGES_KEPT).for_each(|round| catalog.replace(vec![part("p", &[("a", &round.to_string())])]));
        assert!(catalog.since(0).is_none() && catalog.since(1).is_some());
        assert_eq!(catalog.position_of(&catalog.version_at(7)), Some(7));
        assert_eq!(Catalog::new().position_of(&catalog.version_at(7)), None);
    }
}
