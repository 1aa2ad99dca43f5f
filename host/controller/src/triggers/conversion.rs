//! A ConversionReview, and its reply. A list comes as one review, so each object is parsed only when its turn comes.

use futures::{StreamExt, TryStreamExt, stream};
use rehook_core::{Problem, json, problem::truncate, reason};
use rehook_engine::review;
use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};

use crate::call::Reviewer;

const OBJECTS_AT_ONCE: usize = 4;

#[derive(Deserialize)]
pub struct ConversionReview<'a> {
    #[serde(borrow)]
    pub request: ConversionRequest<'a>,
}

#[derive(Deserialize)]
pub struct ConversionRequest<'a> {
    uid: String,
    #[serde(rename = "desiredAPIVersion")]
    pub api_version: String,
    #[serde(borrow)]
    objects: Vec<&'a RawValue>,
}

fn parse(object: &RawValue) -> Result<Value, Problem> {
    let parsed = serde_json::from_str(object.get()).ok().filter(|object: &Value| object["metadata"].is_object());
    parsed.ok_or_else(|| Problem::new(reason::INVALID_REQUEST, "an object has no metadata, or nests too deeply"))
}

impl ConversionRequest<'_> {
    pub fn first(&self) -> Option<Result<Value, Problem>> {
        self.objects.first().map(|object| parse(object))
    }

    /// Each object as JSON text, in order.
    pub async fn convert(&self, reviewer: &Reviewer<'_>) -> Result<Vec<String>, Problem> {
        let convert = |index: usize| async move {
            let object = parse(self.objects[index])?;
            let converted = review::convert(reviewer, &reviewer.revision.module, &object, &self.api_version).await?;
            Ok(json::text(&converted.object))
        };
        stream::iter(0..self.objects.len()).map(convert).buffered(OBJECTS_AT_ONCE).try_collect().await
    }

    pub fn reply(&self, converted: Result<Vec<String>, Problem>) -> String {
        let (result, objects) = match converted {
            Ok(objects) => (json!({ "status": "Success" }), objects.join(",")),
            Err(problem) => {
                (json!({ "status": "Failure", "message": truncate(&problem.explain(), 2048) }), String::new())
            }
        };
        let response = format!(r#"{{"uid":{},"result":{result},"convertedObjects":[{objects}]}}"#, json!(self.uid));
        format!(r#"{{"apiVersion":"apiextensions.k8s.io/v1","kind":"ConversionReview","response":{response}}}"#)
    }
}
