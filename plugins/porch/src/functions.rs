//! Rendering, with the host's runtimes after the built-in functions.

use porch_kpt::{External, ExternalError, Files, Function, FunctionResult, Options, RenderError, Rendered, Runner};
use rehook_sdk::prelude::*;

use crate::{
    api::{FUNCTION, FunctionSpec, RenderStatus},
    plugin::Config,
};

/// The rendered files, unless the status has an error.
pub type Outcome = (Option<Files>, RenderStatus);

pub fn render(seen: &Observed, call: &ApiCall, files: &Files) -> Result<Outcome> {
    run(seen, call, |options, runner| porch_kpt::render(files, options, runner))
}

pub fn eval(seen: &Observed, call: &ApiCall, files: &Files, function: &Function) -> Result<Outcome> {
    run(seen, call, |options, runner| porch_kpt::eval(files, function, options, runner))
}

pub fn image_of(call: &ApiCall, function: &str) -> Option<String> {
    Some(call.get_served::<Object<FunctionSpec>>(FUNCTION, function).ok()??.spec.image)
}

fn run(
    seen: &Observed,
    call: &ApiCall,
    work: impl FnOnce(&Options, &mut Runner<'_>) -> Result<Rendered, RenderError>,
) -> Result<Outcome> {
    let options = Options { default_image_prefix: seen.config::<Config>()?.default_image_prefix };
    // As in Porch, a Repository named `functions` says what a bare name stands for.
    let listed = |image: &str| {
        let name = image.strip_prefix(&options.default_image_prefix)?.trim_start_matches('/');
        image_of(call, &format!("functions:{name}:latest"))
    };
    let mut runner =
        |image: &str, input: &str| match seen.run_function(listed(image).as_deref().unwrap_or(image), input) {
            Ok(output) => Ok(External { resource_list: output.resource_list, log: output.log }),
            Err(problem) => Err(match problem.reason.as_str() {
                "UnknownImage" => ExternalError::UnknownImage,
                "Unavailable" => ExternalError::Unavailable(problem.message),
                _ => ExternalError::Failed(problem.message),
            }),
        };
    match work(&options, &mut runner) {
        Ok(rendered) => Ok((Some(rendered.files), status("", rendered.results))),
        Err(error) if error.is_transient => Err(Failure::retryable("Unavailable", error.message)),
        Err(error) => Ok((None, status(&error.message, error.results))),
    }
}

/// Kept short, as it is stored in a commit's message.
fn status(error: &str, results: Vec<FunctionResult>) -> RenderStatus {
    let cut = |text: &str, length| text.chars().take(length).collect::<String>();
    let earlier = results.len().saturating_sub(16);
    let results = results.into_iter().skip(earlier).map(|mut result| {
        result.log = cut(&result.log, 300);
        result.results.truncate(5);
        result.results.iter_mut().for_each(|item| item.message = cut(&item.message, 200));
        result
    });
    RenderStatus { error: cut(error, 2000), results: results.collect() }
}
