//! The kinds of v1alpha1. These types only give the schemas, as the conversion moves plain fields.
#![allow(dead_code)]

use rehook_sdk::prelude::*;

use crate::api::{self, Auth, Strings, Variable};

const API_VERSION: &str = "serverless.kyma-project.io/v1alpha1";

pub fn function_crd() -> Crd {
    Crd::namespaced::<Spec>(ApiKind { api_version: API_VERSION.into(), ..api::kind() }).status::<Status>().column(
        "Runtime",
        "string",
        ".spec.runtime",
    )
}

pub fn repository_kind() -> ApiKind {
    ApiKind::new(API_VERSION, "GitRepository", "gitrepositories")
}

pub fn repository_crd() -> Crd {
    Crd::namespaced::<Repository>(repository_kind()).column("URL", "string", ".spec.url")
}

/// Source code that is built into an image, and served over HTTP.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Spec {
    /// The handler's code or, if `type` is `git`, the name of a GitRepository.
    source: String,
    /// The content of package.json or requirements.txt.
    deps: Option<String>,
    /// The language and its version, such as nodejs18 or python39.
    #[serde(default = "default_runtime")]
    runtime: String,
    /// A base image to build on, in place of the runtime's.
    runtime_image_override: Option<String>,
    /// Environment variables, as in a container.
    env: Option<Vec<Variable>>,
    /// Requests and limits of the function's pods.
    resources: Option<Value>,
    /// Requests and limits of the build Job.
    build_resources: Option<Value>,
    /// The fewest pods.
    min_replicas: Option<u32>,
    /// The most pods.
    max_replicas: Option<u32>,
    /// More labels for the pods.
    labels: Option<Strings>,
    /// `git`, or nothing for code that is written here.
    #[serde(rename = "type")]
    #[schemars(pattern("^(git)?$"))]
    type_: Option<String>,
    /// A branch, a tag or a full commit id.
    reference: Option<String>,
    /// The folder that holds the handler.
    base_dir: Option<String>,
}

fn default_runtime() -> String {
    "nodejs14".into()
}

#[derive(Deserialize, JsonSchema)]
struct Status {
    /// A copy of `spec.source`.
    source: Option<String>,
    #[serde(flatten)]
    rest: api::Status,
}

/// Where the code of v1alpha1 Functions is.
#[derive(Deserialize, JsonSchema)]
struct Repository {
    /// An HTTPS or SSH address.
    url: String,
    /// How to log in.
    auth: Option<Auth>,
}
