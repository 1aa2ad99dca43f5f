//! What the parent has on record for an action.

use rehook_core::{object::ObjectId, result::outcomes::Outcome};
use rehook_engine::capability::{Read, Reader, Unanswered};
use serde_json::{Value, json};

pub const READS: &[&str] = &["outcome"];

/// With the action's key.
pub struct OutcomeOf(pub String);

impl Read for OutcomeOf {
    type Answer = Option<Outcome>;
    type Checked = ();

    fn name(&self) -> &'static str {
        READS[0]
    }

    fn arguments(&self, _: &ObjectId) -> Value {
        json!({ "key": self.0 })
    }

    fn describe(&self) -> String {
        format!("the outcome of the action {}", self.0)
    }

    fn summarize(&self, answer: &Self::Answer) -> String {
        answer.as_ref().map_or("not started".into(), |outcome| format!("{:?}", outcome.progress).to_lowercase())
    }

    fn check(&self, _: &Reader) -> Result<(), Unanswered> {
        Ok(())
    }

    fn ask(&self, (): (), reader: &Reader) -> Result<Self::Answer, Unanswered> {
        Ok(reader.outcome(&self.0)?)
    }
}
