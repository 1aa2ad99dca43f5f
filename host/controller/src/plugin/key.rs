//! The Plugin's part in the host's key: noting which one it uses, and carrying earlier claims over to it, once.

use std::{sync::Arc, time::Duration};

use rehook_api::KeyInUse;
use rehook_core::{Problem, ownership::verifier::ClaimVerifier};
use tokio::time::Instant;

use super::Plugin;
use crate::{backoff::Retry, host_key};

/// How long the first passes are waited for. Each claim that they replace saves a write.
const FIRST_PASSES: Duration = Duration::from_secs(60);

pub struct Signing {
    pub verifier: Arc<ClaimVerifier>,
    began: Instant,
    retry: Retry,
}

impl Plugin {
    pub(super) async fn load_key(&mut self) -> Result<(), Problem> {
        if self.signing.is_none() {
            let (key, status) = (host_key::read_or_create(&self.services.api).await?, &mut self.state.status);
            let fingerprint = key.fingerprint();
            let is_migrating = status.has_claims_to_migrate(&fingerprint);
            if status.key.as_ref().is_some_and(|old| old.fingerprint != fingerprint) {
                tracing::warn!(plugin = self.name, fingerprint, "the host's key has been replaced");
            }
            status.key = Some(KeyInUse { fingerprint, migrated: !is_migrating });
            let verifier = ClaimVerifier::new(key, &self.name, is_migrating).into();
            self.signing = Some(Signing { verifier, began: Instant::now(), retry: Retry::default() });
        }
        Ok(())
    }

    /// Ends the migration once no unsigned claim is left. Only a module that serves has all its kinds on record.
    pub(super) async fn migrate_claims(&mut self) {
        let (Some(Signing { verifier, began, retry }), Some(runtime)) = (&mut self.signing, &self.runtime) else {
            return;
        };
        let (generation, can_see) = (self.live.generation, self.active.is_ok() && self.watching.is_ok());
        if !verifier.is_migrating() || !can_see || !retry.is_due(generation, Instant::now()) {
            return;
        }
        let have_run = self.is_serving && (runtime.cache.waker().queue.is_idle() || began.elapsed() > FIRST_PASSES);
        let outcome = match runtime.unsigned_children(verifier).await {
            Ok(unsigned) if unsigned.is_empty() => {
                self.state.status.key.iter_mut().for_each(|key| key.migrated = true);
                return verifier.end_migration();
            }
            Ok(unsigned) if have_run => runtime.sign_claims(verifier, &unsigned).await,
            other => other.map(drop),
        };
        if let Err(problem) = outcome {
            tracing::warn!(plugin = self.name, %problem, "some claims have yet to be signed");
            retry.failed(generation, Instant::now());
        }
    }
}
