//! Requests to other systems. The host makes them in the background, and shares their answers among a plugin's parents.

use std::{
    any::Any,
    hash::{Hash, Hasher},
    sync::Arc,
};

use futures::future::BoxFuture;
use rehook_core::Problem;

use super::PluginContext;

/// Equal requests share one answer, so a request holds all that its answer depends on, the version of its login too.
pub trait Fetch: Hash + Eq + Send + Sync + 'static {
    type Output: PartialEq + Send + Sync + 'static;

    fn lifetime(&self) -> Lifetime<'_>;

    /// Whether the answer usually comes in a moment, so that the call had better wait than start over.
    fn is_quick(&self) -> bool {
        false
    }

    fn fetch(&self, plugin: &PluginContext) -> impl Future<Output = Result<Self::Output, Problem>> + Send;
}

/// How long an answer holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lifetime<'a> {
    Immutable,
    /// It can change at any time, and does when an [`Effect`](super::Effect) with this subject is performed.
    Changing {
        subject: &'a str,
    },
}

/// A [`Fetch`] of any type, as the key of a cache.
#[derive(Clone)]
pub struct AnyFetch(Arc<dyn Erased>);

/// The output of an [`AnyFetch`].
#[derive(Clone)]
pub struct Fetched {
    output: Arc<dyn Any + Send + Sync>,
    equals: fn(&dyn Any, &dyn Any) -> bool,
}

trait Erased: Any + Send + Sync {
    fn lifetime(&self) -> Lifetime<'_>;
    fn is_quick(&self) -> bool;
    fn fetch<'a>(&'a self, plugin: &'a PluginContext) -> BoxFuture<'a, Result<Fetched, Problem>>;
    fn equals(&self, other: &dyn Any) -> bool;
    fn hash_into(&self, state: &mut dyn Hasher);
}

impl<F: Fetch> Erased for F {
    fn lifetime(&self) -> Lifetime<'_> {
        Fetch::lifetime(self)
    }

    fn is_quick(&self) -> bool {
        Fetch::is_quick(self)
    }

    fn fetch<'a>(&'a self, plugin: &'a PluginContext) -> BoxFuture<'a, Result<Fetched, Problem>> {
        let equals = |a: &dyn Any, b: &dyn Any| a.downcast_ref::<F::Output>() == b.downcast_ref();
        Box::pin(async move { Ok(Fetched { output: Arc::new(Fetch::fetch(self, plugin).await?), equals }) })
    }

    fn equals(&self, other: &dyn Any) -> bool {
        other.downcast_ref() == Some(self)
    }

    fn hash_into(&self, mut state: &mut dyn Hasher) {
        self.hash(&mut state);
    }
}

impl AnyFetch {
    pub fn new(request: impl Fetch) -> Self {
        Self(Arc::new(request))
    }

    pub fn lifetime(&self) -> Lifetime<'_> {
        self.0.lifetime()
    }

    pub fn is_quick(&self) -> bool {
        self.0.is_quick()
    }

    pub async fn fetch(&self, plugin: &PluginContext) -> Result<Fetched, Problem> {
        self.0.fetch(plugin).await
    }
}

impl PartialEq for AnyFetch {
    fn eq(&self, other: &Self) -> bool {
        self.0.equals(&*other.0)
    }
}

impl Eq for AnyFetch {}

impl Hash for AnyFetch {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash_into(state);
    }
}

impl Fetched {
    pub fn downcast<T: Send + Sync + 'static>(self) -> Option<Arc<T>> {
        self.output.downcast().ok()
    }
}

impl PartialEq for Fetched {
    fn eq(&self, other: &Self) -> bool {
        (self.equals)(&*self.output, &*other.output)
    }
}
