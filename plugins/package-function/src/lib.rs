//! Function: a gRPC server behind a headless Service.

use rehook_sdk::prelude::*;
use rehook_sdk_packages::{
    Content, PackageKind, Packages, Retirement, Revision, Runtime, RuntimeSpec, Settings, Step, Workload,
};

struct Function;

#[derive(Deserialize)]
struct Meta {
    image: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct Status {
    /// Where the function is called.
    endpoint: String,
}

impl PackageKind for Function {
    const KIND: &str = "Function";
    const PLURAL: &str = "functions";
    const VERSIONS: &[&str] = &["v1", "v1beta1"];
    const CONTENTS: &[Content] =
        &[Content::CRD, Content::VALIDATING_WEBHOOKS, Content::MUTATING_WEBHOOKS, Content::XRD, Content::COMPOSITION];

    type Spec = RuntimeSpec;
    type Meta = Meta;
    type Status = Status;

    fn describe(plugin: &mut Descriptor, settings: &Settings) {
        Runtime::describe(plugin, settings);
    }

    fn pre(revision: &Revision<Self>, step: &mut Step) -> Result<Status> {
        let runtime = runtime(revision)?;
        runtime.prepare(step);
        let (service, namespace) = (runtime.service_name(), &revision.settings.namespace);
        Ok(Status { endpoint: format!("dns:///{service}.{namespace}:{}", Runtime::PORT) })
    }

    fn post(revision: &Revision<Self>, step: &mut Step) -> Result {
        let runtime = runtime(revision)?;
        runtime.run(runtime.deployment(), step)
    }

    fn deactivate(retirement: &mut Retirement) {
        retirement.remove(|child| child.kind == "Deployment");
    }
}

fn runtime<'a>(revision: &Revision<'a, Function>) -> Result<Runtime<'a>> {
    let workload = Workload {
        label: ("pkg.crossplane.io/function", revision.package),
        port_name: "grpc",
        headless: true,
        is_client: false,
        image: revision.meta.image.as_deref(),
    };
    Runtime::new(revision, workload)
}

rehook_sdk::export!(Packages<Function>);
