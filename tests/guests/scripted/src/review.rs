//! What the admission hooks do, as an annotation of the object under review says.

use std::hint::black_box;

use rehook_sdk::prelude::*;

const ANNOTATION: &str = "tests.rehook.dev/review";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
struct Review {
    /// A path of fields, and the value for `mutate` to put there.
    set: Option<(Vec<String>, Value)>,
    refuse: bool,
    /// Warns with the object as the hook sees it.
    echo: bool,
    spin: bool,
    count_children: bool,
}

pub fn run(seen: &Observed, request: &mut rehook_sdk::Review, object: &mut Value) -> Result {
    let text = object["metadata"]["annotations"][ANNOTATION].as_str().unwrap_or("{}");
    let review: Review = serde_json::from_str(text).map_err(crate::invalid("InvalidScript"))?;
    while black_box(review.spin) {}
    if review.count_children {
        request.warn(seen.children().len().to_string());
    }
    if review.echo {
        request.warn(object["data"].to_string());
    }
    if review.refuse {
        request.refuse("", "the script says no");
    }
    if let Some((path, value)) = review.set {
        *path.iter().fold(object, |at, field| &mut at[field]) = value;
    }
    Ok(())
}
