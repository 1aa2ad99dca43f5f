//! One run of a function. The Plugin's list of functions is the grant, so an image that is not there is unknown.

use std::sync::Arc;

use rehook_core::{Problem, object::ObjectId, problem::truncate, reason};
use rehook_engine::capability::{Read, Reader, Unanswered};
use serde_json::{Value, json};

use super::{chain::FunctionCall, output::FunctionOutput};

pub const READS: &[&str] = &[FUNCTION];
const FUNCTION: &str = "function";

pub struct RunFunction {
    pub image: String,
    pub resource_list: String,
}

/// Whether text can name a function. It is only ever compared, so any registry's spelling will do.
pub fn is_image(text: &str) -> bool {
    (1..=512).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_graphic())
}

impl Read for RunFunction {
    type Answer = Arc<FunctionOutput>;
    type Checked = ();

    fn name(&self) -> &'static str {
        FUNCTION
    }

    fn arguments(&self, _: &ObjectId) -> Value {
        json!({ "image": self.image, "resourceList": self.resource_list })
    }

    fn describe(&self) -> String {
        format!("the function {}", self.image)
    }

    fn summarize(&self, _: &Self::Answer) -> String {
        "ran".into()
    }

    fn check(&self, _: &Reader) -> Result<(), Unanswered> {
        if is_image(&self.image) {
            return Ok(());
        }
        let message = format!(
            "{:?} is not a function's image; write one such as example.com/check:v1",
            truncate(&self.image, 80)
        );
        Err(Problem::new(reason::UNKNOWN_IMAGE, message).into())
    }

    fn ask(&self, (): (), reader: &Reader) -> Result<Self::Answer, Unanswered> {
        let output = reader.fetch(FunctionCall::new(&self.image, &self.resource_list, reader), None);
        output.map_err(|why| why.retried_if(|problem| problem.reason == reason::UNAVAILABLE))
    }
}
