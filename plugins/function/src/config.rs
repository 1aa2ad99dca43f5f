//! The Plugin's `spec.config`.

use std::time::Duration;

use rehook_sdk::prelude::*;

use crate::{api::Strings, presets, registry, runtime::Runtime};

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Config {
    /// How many builds may be unfinished at once, across the cluster.
    #[schemars(range(min = 1))]
    pub max_builds: u32,
    /// How long a build may run, or wait for a Pod, before it fails and gives up its place.
    #[schemars(range(min = 1))]
    pub build_timeout_seconds: u32,
    /// How long a failed build stays before it is tried again.
    #[schemars(range(min = 1))]
    pub build_retry_seconds: u32,
    /// The git hosts that the plugin asks to reach.
    pub git_hosts: Vec<String>,
    /// How often a repository is polled.
    #[schemars(range(min = 1))]
    pub git_poll_seconds: u32,
    /// The same, under the continuous-checkout annotation.
    #[schemars(range(min = 1))]
    pub continuous_git_poll_seconds: u32,
    /// The first pause after a git error. Pauses double, up to ten times this.
    #[schemars(range(min = 1))]
    pub git_retry_seconds: u32,
    /// SSH host keys that builds trust, besides those in a login's Secret.
    pub known_hosts: String,
    /// Where images go in a namespace that has no registry settings. It is used with no login.
    pub default_registry: Option<String>,
    /// Kaniko's executor.
    pub builder_image: String,
    /// An image with sh, git and ssh.
    pub fetcher_image: String,
    /// Base images by runtime, in place of the built-in ones.
    pub runtime_images: Strings,
    /// The preset of a Function that names none.
    pub function_preset: String,
    /// The same, for its build.
    pub build_preset: String,
    /// Also serve v1alpha1 Functions and their GitRepositories, and refuse a bad spec. The host must serve webhooks.
    pub v1alpha1: bool,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            max_builds: 5,
            build_timeout_seconds: 1200,
            build_retry_seconds: 300,
            git_hosts: vec!["*".into()],
            git_poll_seconds: 300,
            continuous_git_poll_seconds: 10,
            git_retry_seconds: 30,
            known_hosts: String::new(),
            default_registry: None,
            builder_image: "gcr.io/kaniko-project/executor:v1.9.2".into(),
            fetcher_image: "alpine/git:2.45.2".into(),
            runtime_images: Strings::new(),
            function_preset: "L".into(),
            build_preset: "normal".into(),
            v1alpha1: false,
        }
    }
}

impl Config {
    pub fn check(&self) -> Result<(), String> {
        self.runtime_images.keys().try_for_each(|name| Runtime::named(name).map(drop))?;
        presets::FUNCTION.named(&self.function_preset)?;
        presets::BUILD.named(&self.build_preset)?;
        self.default_registry.iter().try_for_each(|address| registry::check_address("defaultRegistry", address))
    }
}

pub fn seconds(count: u32) -> Duration {
    Duration::from_secs(count.into())
}
