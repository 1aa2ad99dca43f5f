//! Elects one writing host for each shard, on a Lease.

mod elector;

use std::{thread, time::Duration};

use anyhow::Context;
use elector::Elector;
use tokio::sync::{oneshot, watch};
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::term::Term;

pub struct Candidacy {
    /// Unique among running hosts. One that restarts under the same identity takes its Lease back at once.
    pub identity: String,
    /// A standby takes over within this long of the leader's last renewal.
    pub lease_time: Duration,
}

#[derive(Clone)]
pub(crate) enum Role {
    Undecided,
    Standby,
    Leader(Term),
}

pub(crate) struct Election {
    roles: watch::Receiver<Role>,
    resign: DropGuard,
    resigned: oneshot::Receiver<()>,
}

impl Election {
    /// Runs on a thread and connections of its own, so that no amount of other work delays a renewal. While this host
    /// leads, the Lease tells `rehook install` its `webhook_url`.
    pub fn start(
        config: kube::Config,
        lease_name: String,
        candidacy: Candidacy,
        webhook_url: Option<String>,
    ) -> anyhow::Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let client = {
            // Its connections belong to the elector's thread.
            let _inside = runtime.enter();
            rehook_connect::client(config)?
        };
        let (role, roles) = watch::channel(Role::Undecided);
        let (stop, (done, resigned)) = (CancellationToken::new(), oneshot::channel());
        let resign = stop.clone().drop_guard();
        let elect = move || {
            runtime.block_on(async {
                let mut elector = Elector::new(client, lease_name, candidacy, role);
                elector.webhook_url = webhook_url;
                stop.run_until_cancelled(elector.run()).await;
                elector.release().await;
            });
            let _ = done.send(());
        };
        thread::Builder::new().name("lease".into()).spawn(elect).context("starting the leader election")?;
        Ok(Self { roles, resign, resigned })
    }

    /// Waits until this host leads.
    pub async fn won(&self) -> anyhow::Result<Term> {
        let mut roles = self.roles.clone();
        loop {
            if let Role::Leader(term) = &*roles.borrow_and_update()
                && !term.is_over()
            {
                return Ok(term.clone());
            }
            roles.changed().await.context("the leader election has stopped")?;
        }
    }

    /// Waits until it is clear that this host does not lead for now.
    pub async fn deferred(&self) {
        let _ = self.roles.clone().wait_for(|role| matches!(role, Role::Standby)).await;
    }

    /// Ends the term, if there is one, and frees the Lease for a standby.
    pub async fn resign(self) {
        drop(self.resign);
        let _ = self.resigned.await;
    }
}
