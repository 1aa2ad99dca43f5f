//! Signs the claims from before the host's key that no pass has replaced.

use std::sync::Arc;

use futures::{StreamExt, stream};
use rehook_core::{
    Problem,
    object::{ApiKind, labels::Selector, live::Live},
    ownership::verifier::ClaimVerifier,
    reason,
};

use super::Runtime;

const WRITES_AT_ONCE: usize = 8;

impl Runtime {
    /// The children that have one. Fails unless all children can be seen.
    pub async fn unsigned_children(&self, verifier: &ClaimVerifier) -> Result<Vec<(ApiKind, Arc<Live>)>, Problem> {
        let mut unsigned = Vec::new();
        if self.watched_parents().next().is_none() {
            return Ok(unsigned);
        }
        for kind in self.child_kinds.all() {
            for watch in self.settled_watches(&kind).await? {
                watch.health().transpose()?;
                let children = watch.list("", &Selector::default()).into_iter();
                unsigned.extend(children.filter(|it| verifier.is_due(it)).map(|child| (kind.clone(), child)));
            }
        }
        Ok(unsigned)
    }

    /// One child that cannot be written holds up no other.
    pub async fn sign_claims(
        &self,
        verifier: &ClaimVerifier,
        children: &[(ApiKind, Arc<Live>)],
    ) -> Result<(), Problem> {
        let writes = children.iter().map(|(kind, child)| self.sign_claims_of(verifier, kind, child));
        let outcomes: Vec<_> = stream::iter(Vec::from_iter(writes)).buffer_unordered(WRITES_AT_ONCE).collect().await;
        outcomes.into_iter().collect()
    }

    async fn sign_claims_of(&self, verifier: &ClaimVerifier, kind: &ApiKind, child: &Live) -> Result<(), Problem> {
        let Some((manager, body)) = verifier.migration(child) else { return Ok(()) };
        match self.api.apply(kind, &manager, &body).await {
            Err(error) if !error.is_conflict() => {
                // The server's words may quote the child, and no call has shown which Secrets to mask.
                let message = format!("signing the claim on {}: the server answered {}", child.id, error.code);
                Err(Problem::new(reason::CHILD_REJECTED, message))
            }
            _ => Ok(()),
        }
    }
}
