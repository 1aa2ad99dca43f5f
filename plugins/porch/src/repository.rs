//! A Repository's readiness, and its main branch.

use rehook_sdk::prelude::*;

use crate::{api::Repository, oci::Registry, store::Store};

pub fn reconcile(seen: &Observed, wanted: &mut Desired) -> Result {
    check(seen, wanted).inspect_err(|failure| {
        wanted.set_condition(Condition::new("Ready", false, "Error").because(&failure.problem().message));
    })
}

fn check(seen: &Observed, wanted: &mut Desired) -> Result {
    let repository: Repository = seen.parent()?;
    if let Some(registry) = Registry::of(seen, &repository)? {
        registry.names()?;
    } else {
        let store = Store::open(seen, &repository)?;
        if store.main()?.is_none() {
            store.create_main(wanted.push(&store.git));
            wanted.wait("Pushing", "the branch is being created");
            return Ok(());
        }
    }
    wanted.set_condition(Condition::new("Ready", true, "Ready"));
    Ok(())
}
