//! Gives a parent the objects that something else made, for `rehook adopt`. `docs/taking-over.md` gives the rules.

mod preview;
mod values;

use anyhow::{Context, Result, bail};
use rehook_core::{
    object::{ApiKind, ObjectId, claim::Claim},
    ownership::{adoption::RESTORED_MANAGER, takeover},
};
use serde_json::Value;

pub use self::preview::Previewer;
use crate::{
    Api,
    adopt::{Adopter, Parent},
    rehearsal::Finding,
};

/// Others may be writing to an object too.
const ATTEMPTS: usize = 20;

/// What a takeover would do for one parent.
pub struct Plan {
    /// In the order of taking.
    pub objects: Vec<Foreign>,
    /// The children that it has already, as the server sent them.
    pub children: Vec<(ApiKind, Value)>,
    /// The first pass after it.
    pub pass: Finding,
    /// While there is any, nothing is taken: half of an installation may not work with the other half.
    pub refusals: Vec<String>,
    /// The values of Secrets that the pass would change.
    pub replaced_values: Vec<String>,
}

/// An object that the hook wants, and that the parent did not make.
pub struct Foreign {
    pub id: ObjectId,
    /// As the server sent it.
    pub object: Value,
    /// The keys of a Secret that keep their values, though the hook draws others.
    pub kept: Vec<String>,
    kind: ApiKind,
    claim: Claim,
}

impl Foreign {
    /// Acts as the user.
    pub async fn take(&self, api: &Api, adopter: &Adopter, parent: &Parent) -> Result<()> {
        adopter.confirm(parent).await?;
        let patch = |object: &Value| {
            // The diff that was approved is of these.
            let is_as_shown = |at: &str| object.pointer(at) == self.object.pointer(at);
            if !["/metadata/uid", "/data", "/spec/template"].into_iter().all(is_as_shown) {
                bail!("it has changed since the diff was made");
            }
            match takeover::refusal(object, &parent.claimant) {
                Some(why) => bail!(why),
                None => Ok(takeover::hand_over(object, &self.claim, &parent.claimant, &self.kept)),
            }
        };
        merge(api, &self.kind, &self.id, patch).await?;
        adopter.take_child(parent, &self.kind, &self.id).await
    }
}

/// Keeps the tool that made a child from pruning it.
pub async fn shield(api: &Api, kind: &ApiKind, id: &ObjectId) -> Result<()> {
    merge(api, kind, id, |object| Ok(takeover::shield(object))).await
}

async fn merge(api: &Api, kind: &ApiKind, id: &ObjectId, patch: impl Fn(&Value) -> Result<Value>) -> Result<()> {
    for _ in 0..ATTEMPTS {
        let object = api.get(kind, &id.namespace, &id.name).await?.context("it has been deleted meanwhile")?;
        match api.merge(kind, id, RESTORED_MANAGER, &patch(&object)?).await {
            Err(error) if error.is_conflict() => {}
            written => return Ok(written.map(drop)?),
        }
    }
    bail!("it keeps changing")
}
