//! Finds what keeps a valid manifest from being applied.
//!
//! An apply adds to what is there. So a default, or what a hand edit put in place of a field, can make the sum invalid:
//! `rollingUpdate` beside `Recreate`, or two handlers in one probe. Such an *extra* has to go in the same write.

use serde_json::{Map, Value, json};

use crate::object::{
    fields::{is_leaf, match_item, step},
    live::Live,
};

/// A live object with a manifest laid over it.
pub struct Overlay {
    live: Value,
    manifest: Value,
    own: Value,
    all: Vec<Value>,
}

/// A field or a list item that the live object has, and the manifest never had.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Extra {
    /// Such as `.spec.ports[1]`.
    pub path: String,
    keys: Vec<String>,
}

/// One walk over the overlay.
struct Walk<'a> {
    left_out: &'a [Extra],
    found: Vec<Extra>,
}

/// What the field sets say of one place.
struct Sets<'a> {
    own: Option<&'a Value>,
    all: Vec<&'a Value>,
}

impl Overlay {
    /// Absent for an object whose extras are data, which is never given up to make room.
    pub fn new(live: &Live, manifest: &Value, manager: &str) -> Option<Self> {
        if live.id.holds_data() || live.id.is_secret() || live.id.is("", "ConfigMap") {
            return None;
        }
        let (live, own, all) = live.with_field_sets(manager)?;
        Some(Self { live, manifest: manifest.clone(), own, all })
    }

    /// Ever wider sets of the extras around the `fields` that the server objected to.
    pub fn suspects(&self, fields: &[String]) -> Vec<Vec<Extra>> {
        let extras = self.walk(&[]).1;
        let nearness = |extra: &Extra| {
            let shared = |field: &String| {
                let keys = field.split('.').map(|key| key.split('[').next().unwrap_or_default());
                keys.zip(&extra.keys).take_while(|(a, b)| a == b).count()
            };
            fields.iter().map(shared).max().unwrap_or_default()
        };
        let mut levels: Vec<usize> = extras.iter().map(nearness).collect();
        levels.sort_by(|a, b| b.cmp(a));
        levels.dedup();
        levels.iter().map(|level| extras.iter().filter(|it| nearness(it) >= *level).cloned().collect()).collect()
    }

    /// The JSON patch that writes the manifest's content, and takes these extras away. It fits only this version.
    pub fn patch(&self, left_out: &[Extra]) -> Value {
        let (before, after) = (content(&self.live), self.walk(left_out).0);
        let pointer = |key: &str| format!("/{}", key.replace('~', "~0").replace('/', "~1"));
        let version = &self.live["metadata"]["resourceVersion"];
        let guard = json!({ "op": "replace", "path": "/metadata/resourceVersion", "value": version });
        let gone = before.keys().filter(|key| after.get(key).is_none());
        let removals = gone.map(|key| json!({ "op": "remove", "path": pointer(key) }));
        let written = after.as_object().into_iter().flatten();
        let writes = written.map(|(key, value)| json!({ "op": "add", "path": pointer(key), "value": value }));
        [guard].into_iter().chain(removals).chain(writes).collect()
    }

    fn walk(&self, left_out: &[Extra]) -> (Value, Vec<Extra>) {
        let mut walk = Walk { left_out, found: Vec::new() };
        let sets = Sets { own: Some(&self.own), all: self.all.iter().collect() };
        let root = Extra { path: String::new(), keys: Vec::new() };
        let merged = walk.fields(&content(&self.live), &content(&self.manifest), &sets, &root);
        (merged.into(), walk.found)
    }
}

/// All of an object that an overlay covers.
pub fn content(object: &Value) -> Map<String, Value> {
    let mut content = object.as_object().cloned().unwrap_or_default();
    content.retain(|key, _| !["apiVersion", "kind", "metadata", "status"].contains(&&**key));
    content
}

impl<'a> Sets<'a> {
    fn below(&self, member: &str) -> Self {
        Self {
            own: self.own.and_then(|set| set.get(member)),
            all: self.all.iter().filter_map(|set| set.get(member)).collect(),
        }
    }

    /// Whether its owners have it as one value, which an apply replaces.
    fn is_atomic(&self) -> bool {
        !self.all.is_empty() && self.all.iter().all(|set| is_leaf(set))
    }
}

impl Walk<'_> {
    /// What becomes of one live value. `wanted` is absent if the manifest does not have it.
    fn value(&mut self, live: &Value, wanted: Option<&Value>, sets: &Sets<'_>, at: Extra) -> Option<Value> {
        if wanted.is_none() && sets.own.is_none() {
            let stays = !self.left_out.contains(&at);
            self.found.push(at);
            return stays.then(|| live.clone());
        }
        match (live, wanted) {
            _ if sets.is_atomic() => wanted.cloned(),
            (Value::Object(live), Some(Value::Object(wanted))) => Some(self.fields(live, wanted, sets, &at).into()),
            (Value::Array(live), Some(Value::Array(wanted))) => Some(self.items(live, wanted, sets, &at).into()),
            // What the manifest dropped stays only for the sake of what others own in it.
            (Value::Object(live), None) if sets.all.len() > 1 => {
                Some(self.fields(live, &Map::new(), sets, &at)).filter(|rest| !rest.is_empty()).map(Value::Object)
            }
            (Value::Array(live), None) => {
                Some(self.items(live, &[], sets, &at)).filter(|rest| !rest.is_empty()).map(Value::Array)
            }
            _ => wanted.cloned(),
        }
    }

    fn fields(
        &mut self,
        live: &Map<String, Value>,
        wanted: &Map<String, Value>,
        sets: &Sets<'_>,
        at: &Extra,
    ) -> Map<String, Value> {
        let mut merged = wanted.clone();
        for (key, value) in live {
            let at =
                Extra { path: at.path.clone() + &step(key), keys: [&at.keys[..], std::slice::from_ref(key)].concat() };
            let kept = self.value(value, wanted.get(key), &sets.below(&format!("f:{key}")), at);
            merged.extend(kept.map(|kept| (key.clone(), kept)));
        }
        merged
    }

    fn items(&mut self, live: &[Value], wanted: &[Value], sets: &Sets<'_>, at: &Extra) -> Vec<Value> {
        let mut merged = wanted.to_vec();
        for (index, item) in live.iter().enumerate() {
            let at = Extra { path: format!("{}[{index}]", at.path), keys: at.keys.clone() };
            match sets.all.iter().find_map(|set| match_item(set, item, wanted)) {
                Some((member, Some(same))) => {
                    merged[same] = self.value(item, Some(&wanted[same]), &sets.below(member), at).unwrap_or_default();
                }
                Some((member, None)) if sets.below(member).own.is_none() => {
                    merged.extend(self.value(item, None, &sets.below(member), at));
                }
                // The manifest has dropped it, or the list has no keys and is replaced.
                _ => {}
            }
        }
        merged
    }
}
