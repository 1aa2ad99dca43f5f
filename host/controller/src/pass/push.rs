//! Performs the git updates that a hook returned.

use rehook_core::{Problem, policy::limits::Limits, ports::Unanswered, reason, result::validate::Valid};

use super::{Halt, Pass, reader::ClusterReader};
use crate::runtime::Pinned;

impl Pass<'_> {
    /// If a ref moves, the pass starts over: what the hook said besides rests on the refs as they were.
    pub(super) async fn push(&mut self, result: &Valid) -> Result<(), Halt> {
        let mut has_moved = false;
        for push in &result.pushes {
            let reader =
                ClusterReader::new(self.runtime.clone(), self.parent.id.clone(), Limits::default(), Pinned::default());
            let access = match reader.git_access(&push.repository) {
                Ok(access) => access,
                Err(Unanswered::Problem(problem)) => return Err(problem.into()),
                Err(Unanswered::Pending) => return Err(reader.finish().awaited.map_or(Halt::Stale, Halt::Pending)),
            };
            self.confirm_parent().await?;
            let pushed = self.runtime.api.while_leading(self.runtime.remote.push(&access, push.clone())).await;
            let pushed = pushed.map_err(|error| error.problem("pushing", reason::UNAVAILABLE))?;
            if pushed.as_ref().is_err_and(|problem: &Problem| problem.reason == reason::REF_MOVED) {
                // Losing a race is no fault, so it earns no longer wait.
                self.memory.failures = self.memory.failures.min(2);
            }
            if pushed? {
                let refs: Vec<&str> = push.updates.iter().map(|update| &*update.name).collect();
                tracing::info!(plugin = self.runtime.plugin, parent = %self.parent.id, ?refs, "pushed");
                (has_moved, self.wrote_anything) = (true, true);
            }
        }
        if !has_moved {
            return Ok(());
        }
        self.memory.pinned = Pinned::default();
        Err(Halt::Pending(Box::pin(async {})))
    }
}
