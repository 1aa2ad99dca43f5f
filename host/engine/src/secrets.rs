//! The Secrets that one call could have copied from. Whatever text comes of the call is masked with them.

use std::sync::{Arc, OnceLock};

use rehook_core::{
    Problem, json,
    object::{ObjectId, live::Live, mask::Mask},
    result::desired::Desired,
};

use crate::observation::Observation;

/// Most calls lead to no text, so the Secrets are parsed only when one does.
#[derive(Clone, Default)]
pub struct Secrets(Option<Arc<Sources>>);

struct Sources {
    /// The parent, its children, and the Secrets that were looked up.
    objects: Vec<Arc<Live>>,
    manifests: Vec<String>,
    mask: OnceLock<Mask>,
}

impl Secrets {
    pub fn of(seen: &Observation, looked_up: &[Arc<Live>], result: &Desired) -> Self {
        let objects = seen.children.iter().chain([&seen.parent]).chain(looked_up.iter().filter(|it| it.id.is_secret()));
        let manifests: Vec<String> = result.possible_secrets().cloned().collect();
        let has_any = !manifests.is_empty() || objects.clone().any(|object| object.id.is_secret());
        Self(has_any.then(|| Sources { objects: objects.cloned().collect(), manifests, mask: OnceLock::new() }.into()))
    }

    pub fn hide_in(&self, text: &mut String) {
        if let Some(sources) = &self.0 {
            *text = sources.mask.get_or_init(|| sources.learn()).hide_in(text);
        }
    }

    pub fn masked(&self, mut problem: Problem) -> Problem {
        self.hide_in(&mut problem.message);
        problem
    }
}

impl Sources {
    fn learn(&self) -> Mask {
        let names: Vec<&str> = self.objects.iter().map(|object| &*object.id.name).collect();
        let live = self.objects.iter().filter(|object| object.id.is_secret()).map(|secret| secret.value());
        let stated = self.manifests.iter().filter_map(|text| json::parse(text).ok());
        let mut mask = Mask::default();
        live.chain(stated.filter(|it| ObjectId::of(it).is_secret())).for_each(|secret| mask.learn(&secret, &names));
        mask
    }
}
