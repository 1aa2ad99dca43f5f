//! Named amounts of CPU and memory.

use rehook_sdk::prelude::*;

use crate::api::{Function, Resources};

pub struct Presets {
    label: &'static str,
    /// Requested millicores and MiB, and then their limits.
    table: &'static [(&'static str, [u32; 4])],
}

pub const FUNCTION: Presets = Presets {
    label: "serverless.kyma-project.io/function-resources-preset",
    table: &[
        ("XS", [50, 64, 100, 128]),
        ("S", [100, 128, 200, 256]),
        ("M", [200, 256, 400, 512]),
        ("L", [400, 512, 800, 1024]),
        ("XL", [800, 1024, 1600, 2048]),
    ],
};

pub const BUILD: Presets = Presets {
    label: "serverless.kyma-project.io/build-resources-preset",
    table: &[
        ("local-dev", [200, 200, 400, 400]),
        ("slow", [200, 200, 700, 700]),
        ("normal", [700, 700, 1100, 1100]),
        ("fast", [1100, 1100, 1700, 1100]),
    ],
};

impl Presets {
    pub fn named(&self, name: &str) -> Result<Value, String> {
        let Some((_, [cpu, memory, most_cpu, most_memory])) = self.table.iter().find(|(known, _)| *known == name)
        else {
            let known: Vec<&str> = self.table.iter().map(|(name, _)| *name).collect();
            return Err(format!("the resource preset {name:?} is unknown; use one of {}", known.join(", ")));
        };
        let amounts = |cpu, memory| json!({ "cpu": format!("{cpu}m"), "memory": format!("{memory}Mi") });
        Ok(json!({ "requests": amounts(cpu, memory), "limits": amounts(most_cpu, most_memory) }))
    }

    /// The first there is of explicit resources, a profile, the preset label and the default.
    pub fn choose(&self, function: &Function, given: Option<&Resources>, default: &str) -> Result<Value, String> {
        if let Some(resources) = given.and_then(|given| given.resources.clone()).filter(|it| *it != json!({})) {
            return Ok(resources);
        }
        let profile = given.and_then(|given| given.profile.as_ref()).filter(|name| !name.is_empty());
        let label = function.metadata.labels.as_ref().and_then(|labels| labels.get(self.label));
        self.named(profile.or(label).map_or(default, String::as_str))
    }
}
