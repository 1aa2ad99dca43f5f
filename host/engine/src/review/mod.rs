//! The hooks that the API server asks for: admission and conversion. Nothing here writes.

mod admission;
mod conversion;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use jiff::Timestamp;
use rehook_core::{
    Problem, json,
    object::{ObjectId, seed::Seed},
    reason,
    result::report::presentable,
};
use serde_json::Value;

pub use self::{
    admission::{Request, Verdict, admit},
    conversion::{Converted, convert, round_trips},
};
use crate::{
    environment::Environment,
    hooks::{Answer, Ending, Hook, Input, Question},
    module::Loaded,
};

/// Calls a hook on an object as the plugin may see it, and again whenever a read has had to be waited for.
async fn ask(
    env: &dyn Environment,
    module: &Loaded,
    hook: Hook,
    object: &Value,
    question: Question,
) -> Result<Answer, Problem> {
    let id = ObjectId::of(object);
    // A new object has no UID yet, and must draw the same values when its request is reviewed again.
    let seed = match env.key() {
        Some(key) => Seed::keyed(key, &id, Some(env.plugin()), "review"),
        None => Seed::public(&id.path()),
    };
    let input = Arc::new(Input {
        plugin: env.plugin().to_owned(),
        parent: json::text(object).into(),
        children: Vec::new(),
        config: module.config.clone(),
        server_version: env.server_version(),
        // A conversion that looked at the clock would not be the same for each reader.
        now: if hook == Hook::Convert { Timestamp::UNIX_EPOCH } else { env.now() },
        question: Some(question),
        parent_id: id,
        seed,
    });
    loop {
        let reader = Arc::new(env.reader(&input.parent_id).for_module(&module.description));
        let (hooks, input, lent) = (module.hooks.clone(), input.clone(), reader.clone());
        let call = env.run(hook, Box::new(move || hooks.call(hook, input, lent.clone(), &lent.limits))).await?;
        match call.ending {
            Ending::Success => return Ok(call.answer),
            Ending::Pending => reader.take_pending().wait().await,
            Ending::Failure(failure) => return Err(presentable(failure.problem().clone())),
            Ending::Fault(problem) => return Err(problem),
        }
    }
}

/// The object that a hook returned.
fn returned(answer: &Answer) -> Result<Value, Problem> {
    let parsed = serde_json::from_str(answer.object.as_deref().unwrap_or_default());
    parsed.ok().filter(Value::is_object).ok_or_else(|| invalid("returned no JSON object"))
}

fn invalid(fault: impl std::fmt::Display) -> Problem {
    Problem::new(reason::INVALID_RESULT, format!("the hook {fault}; fix the plugin"))
}

/// The server's own records are bulky, and no hook's business.
fn without_managed_fields(mut object: Value) -> Value {
    object.get_mut("metadata").and_then(Value::as_object_mut).map(|metadata| metadata.remove("managedFields"));
    object
}
