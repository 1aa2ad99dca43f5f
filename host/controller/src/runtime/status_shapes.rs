//! What each kind's CRD was found to have no room for in a status.

use std::{collections::HashMap, time::Duration};

use parking_lot::Mutex;
use rehook_core::{object::ApiKind, result::omissions::Omissions};
use tokio::time::Instant;

/// After this long, a status that has to be written anyway is tried whole, in case the CRD has grown.
const TRUSTED_FOR: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct StatusShapes(Mutex<HashMap<ApiKind, (Omissions, Instant)>>);

impl StatusShapes {
    pub fn known(&self, kind: &ApiKind) -> Omissions {
        self.0.lock().get(kind).map(|(omissions, _)| omissions.clone()).unwrap_or_default()
    }

    pub fn is_fresh(&self, kind: &ApiKind) -> bool {
        self.0.lock().get(kind).is_some_and(|(_, at)| at.elapsed() < TRUSTED_FOR)
    }

    pub fn set(&self, kind: &ApiKind, omissions: Omissions) {
        self.0.lock().insert(kind.clone(), (omissions, Instant::now()));
    }
}
