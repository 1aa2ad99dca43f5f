//! What the reads need of a remote, or of its local copy.

use rehook_core::Problem;
use rehook_engine::capability::{Fetch, Lifetime, PluginContext};

use super::{Commit, Detail, Git, Refs, TreeEntry, repository::Access};

#[derive(PartialEq, Eq, Hash)]
pub struct RefsOf(pub Access);

#[derive(PartialEq, Eq, Hash)]
pub struct HistoryOf {
    pub access: Access,
    pub commit: String,
    pub path: Option<String>,
    pub limit: u32,
}

#[derive(PartialEq, Eq, Hash)]
pub struct TreeOf {
    pub access: Access,
    pub commit: String,
    pub path: String,
    pub detail: Detail,
}

#[derive(PartialEq, Eq, Hash)]
pub struct DirectoriesOf {
    pub access: Access,
    pub commit: String,
    pub path: String,
    pub file: String,
}

impl Fetch for RefsOf {
    type Output = Refs;

    fn lifetime(&self) -> Lifetime<'_> {
        Lifetime::Changing { subject: &self.0.url }
    }

    async fn fetch(&self, plugin: &PluginContext) -> Result<Refs, Problem> {
        plugin.client::<Git>()?.refs(self.0.remote(plugin).await?).await
    }
}

impl Fetch for HistoryOf {
    type Output = Vec<Commit>;

    fn lifetime(&self) -> Lifetime<'_> {
        Lifetime::Immutable
    }

    fn is_quick(&self) -> bool {
        true
    }

    async fn fetch(&self, plugin: &PluginContext) -> Result<Self::Output, Problem> {
        let remote = self.access.remote(plugin).await?;
        plugin.client::<Git>()?.history(&remote, &self.commit, self.path.as_deref(), self.limit).await
    }
}

impl Fetch for TreeOf {
    type Output = Vec<TreeEntry>;

    fn lifetime(&self) -> Lifetime<'_> {
        Lifetime::Immutable
    }

    fn is_quick(&self) -> bool {
        true
    }

    async fn fetch(&self, plugin: &PluginContext) -> Result<Self::Output, Problem> {
        let remote = self.access.remote(plugin).await?;
        plugin.client::<Git>()?.tree(&remote, &self.commit, &self.path, self.detail).await
    }
}

impl Fetch for DirectoriesOf {
    type Output = Vec<TreeEntry>;

    fn lifetime(&self) -> Lifetime<'_> {
        Lifetime::Immutable
    }

    fn is_quick(&self) -> bool {
        true
    }

    async fn fetch(&self, plugin: &PluginContext) -> Result<Self::Output, Problem> {
        let remote = self.access.remote(plugin).await?;
        plugin.client::<Git>()?.directories_with(&remote, &self.commit, &self.path, &self.file).await
    }
}
