//! Provider: a controller, with its CRDs and webhooks.

mod permissions;
mod rbac;

use permissions::Rule;
use rehook_sdk::prelude::*;
use rehook_sdk_packages::{
    Content, PackageKind, Packages, Retirement, Revision, Runtime, RuntimeSpec, Settings, Step, Workload,
};

struct Provider;

#[derive(Deserialize)]
struct Meta {
    #[serde(default)]
    controller: Controller,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Controller {
    image: Option<String>,
    permission_requests: Vec<Rule>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Status {
    /// The RBAC rules that the provider asks for.
    permission_requests: Vec<Rule>,
    /// Those that are not granted, as the ClusterRole crossplane:allowed-provider-permissions does not cover them.
    rejected_permission_requests: Vec<Rule>,
}

impl PackageKind for Provider {
    const KIND: &str = "Provider";
    const PLURAL: &str = "providers";
    const CONTENTS: &[Content] = &[Content::CRD, Content::VALIDATING_WEBHOOKS, Content::MUTATING_WEBHOOKS];

    type Spec = RuntimeSpec;
    type Meta = Meta;
    type Status = Status;

    fn describe(plugin: &mut Descriptor, settings: &Settings) {
        Runtime::describe(plugin, settings);
        rbac::describe(plugin);
    }

    fn pre(revision: &Revision<Self>, step: &mut Step) -> Result<Status> {
        runtime(revision)?.prepare(step);
        let requests = &revision.meta.controller.permission_requests;
        let (_, rejected_permission_requests) = permissions::judge(revision.seen, requests)?;
        Ok(Status { permission_requests: requests.clone(), rejected_permission_requests })
    }

    fn post(revision: &Revision<Self>, step: &mut Step) -> Result {
        let runtime = runtime(revision)?;
        rbac::apply(revision, &runtime.pod_account(), step)?;
        let mut deployment = runtime.deployment();
        deployment
            .env(json!({ "name": "POD_NAMESPACE", "valueFrom": { "fieldRef": { "fieldPath": "metadata.namespace" } } }))
            .env(json!({ "name": "ESS_TLS_CERTS_DIR", "value": "$(TLS_CLIENT_CERTS_DIR)" }))
            .env(json!({ "name": "WEBHOOK_TLS_CERT_DIR", "value": "$(TLS_SERVER_CERTS_DIR)" }))
            .annotate_pods("prometheus.io/scrape", "true")
            .annotate_pods("prometheus.io/port", &Runtime::METRICS_PORT.to_string())
            .annotate_pods("prometheus.io/path", "/metrics");
        runtime.run(deployment, step)
    }

    fn deactivate(retirement: &mut Retirement) {
        retirement.remove(|child| ["Deployment", rbac::ROLE, rbac::BINDING].contains(&&*child.kind));
    }
}

fn runtime<'a>(revision: &Revision<'a, Provider>) -> Result<Runtime<'a>> {
    let workload = Workload {
        label: ("pkg.crossplane.io/provider", revision.meta_name),
        port_name: "webhook",
        headless: false,
        is_client: true,
        image: revision.meta.controller.image.as_deref(),
    };
    Runtime::new(revision, workload)
}

rehook_sdk::export!(Packages<Provider>);
