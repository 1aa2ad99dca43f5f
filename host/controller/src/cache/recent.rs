//! A write comes back twice, in its reply and in the watch. Whichever is second is known by its text, and not parsed.

use std::{
    collections::VecDeque,
    hash::{BuildHasher, RandomState},
    sync::{Arc, Weak},
};

use parking_lot::Mutex;
use rehook_core::object::live::Live;

/// A few for each write that is usually in flight.
const KEPT: usize = 64;

#[derive(Default)]
pub struct Recent {
    /// Its keys are random, so nobody can make two texts that collide.
    hasher: RandomState,
    objects: Mutex<VecDeque<(u64, Weak<Live>)>>,
}

impl Recent {
    pub fn parse(&self, text: &str, keep: impl FnOnce(Live) -> Arc<Live>) -> serde_json::Result<Arc<Live>> {
        let text = text.trim_end();
        let hash = self.hasher.hash_one(text);
        let known = self.objects.lock().iter().rfind(|(known, _)| *known == hash).and_then(|(_, it)| it.upgrade());
        if let Some(object) = known {
            return Ok(object);
        }
        let object = keep(Live::parse(text)?);
        let mut objects = self.objects.lock();
        if objects.len() == KEPT {
            objects.pop_front();
        }
        objects.push_back((hash, Arc::downgrade(&object)));
        Ok(object)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_same_text_is_the_same_object_and_another_is_not() {
        let recent = Recent::default();
        let [reply, event, next] = ["1\"}}\n", "1\"}}", "2\"}}"]
            .map(|end| recent.parse(&format!(r#"{{"metadata":{{"resourceVersion":"{end}"#), Arc::new).unwrap());
        assert!(Arc::ptr_eq(&reply, &event));
        assert_eq!((reply.revision(), next.revision()), (Some(1), Some(2)));
    }
}
