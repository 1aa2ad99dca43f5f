//! The hooks.

use rehook_sdk::{Machine, prelude::*};

use crate::{
    api::{self, Function, Status},
    build,
    config::Config,
    labels, registry, serve,
    source::{self, Found},
    v1alpha1,
    validate::{self, Code},
};

pub struct Functions;

/// What every step works from.
pub struct Call<'a> {
    pub seen: &'a Observed<'a>,
    pub function: &'a Function,
    pub config: &'a Config,
}

impl Call<'_> {
    pub fn child(&self, api_version: &str, kind: &str, name: &str) -> Result<Option<Value>, Problem> {
        self.seen.child(&ObjectRef::new(api_version, kind, name)).map(|child| child.object()).transpose()
    }
}

/// Null if the object has none of this type.
pub fn condition<'a>(object: &'a Value, type_: &str) -> &'a Value {
    let mut conditions = object["status"]["conditions"].as_array().into_iter().flatten();
    conditions.find(|condition| condition["type"] == type_).unwrap_or(&Value::Null)
}

impl Plugin for Functions {
    fn describe(plugin: &mut Descriptor) -> Result {
        plugin.identify("function", env!("CARGO_PKG_VERSION"));
        let config: Config = plugin.config()?;
        config.check().map_err(|fault| Failure::permanent("InvalidConfig", fault))?;
        if config.v1alpha1 {
            plugin.serves_crd(api::crd().converted_version(v1alpha1::api::function_crd()));
            plugin.add_crd(v1alpha1::api::repository_crd());
            plugin.reads(v1alpha1::api::repository_kind());
            plugin.mutates(api::kind());
            plugin.validates(api::kind());
        } else {
            plugin.serves_crd(api::crd());
        }
        plugin.manages(ApiKind::new("v1", "ConfigMap", "configmaps"));
        plugin.manages(ApiKind::new("batch/v1", "Job", "jobs"));
        plugin.manages(ApiKind::new("v1", "ServiceAccount", "serviceaccounts"));
        plugin.manages(ApiKind::new("apps/v1", "Deployment", "deployments"));
        plugin.manages(ApiKind::new("v1", "Service", "services"));
        plugin.manages(ApiKind::new("autoscaling/v2", "HorizontalPodAutoscaler", "horizontalpodautoscalers"));
        let secrets = ApiKind::new("v1", "Secret", "secrets");
        plugin.reads(secrets.clone()).named(registry::SECRETS).reveal_data();
        // Any Secret may be a git login, which only the host reads.
        plugin.reads(secrets);
        config.git_hosts.into_iter().for_each(|host| plugin.request_git_host(host));
        // A Function's author can mount any Secret of its namespace.
        plugin.request_any_login();
        Ok(())
    }

    fn reconcile(seen: &Observed, wanted: &mut Desired) -> Result {
        let (function, config): (Function, Config) = (seen.parent()?, seen.config()?);
        let call = Call { seen, function: &function, config: &config };
        let mut status = function.status.clone().unwrap_or_default();

        let mut machine = Machine::new(seen, wanted)?;
        let (source_before, build_before) = (machine.reported(&source::STEP), machine.reported(&build::STEP));
        let found = machine.step(&source::STEP, Some(()), |(), wanted| source::run(&call, source_before, wanted))?;
        found.iter().for_each(|found| record(&mut status, &function, found));
        let built =
            machine.step(&build::STEP, found, |found, wanted| build::run(&call, found, build_before, wanted))?;
        // Until a new image is built, the last one is scaled, relabelled and repaired.
        status.serving = built.or(status.serving);
        machine.step(&serve::STEP, status.serving.as_ref(), |release, wanted| serve::run(&call, release, wanted))?;
        machine.finish();

        let deployment = call.child("apps/v1", "Deployment", function.name())?.unwrap_or_default();
        status.replicas = deployment["status"]["replicas"].as_u64().unwrap_or_default();
        let terms: Vec<String> =
            labels::pod_selector(&function).iter().map(|(key, value)| format!("{key}={value}")).collect();
        status.pod_selector = terms.join(",");
        wanted.set_status(status);
        Ok(())
    }

    fn validate(seen: &Observed, review: &mut Review) -> Result {
        if let Err(fault) = validate::check(&review.object()?, &seen.config()?) {
            review.refuse("", fault);
        }
        Ok(())
    }

    fn mutate(seen: &Observed, review: &mut Review, function: &mut Value) -> Result {
        v1alpha1::follow_equal_bounds(review.old_object()?, function);
        v1alpha1::resolve_repository(seen, review, function)
    }

    fn convert(conversion: &mut Conversion) -> Result {
        v1alpha1::convert(conversion);
        Ok(())
    }
}

fn record(status: &mut Status, function: &Function, found: &Found) {
    status.runtime = Some(found.spec.runtime.name.into());
    status.runtime_image = Some(found.spec.base_image.clone());
    status.runtime_image_override = function.spec.image_override().map(Into::into);
    (status.commit, status.reference, status.base_dir) = match found.spec.code {
        Code::Git(git) => (Some(found.commit.clone()), git.reference.clone(), git.base_dir.clone()),
        Code::Inline(_) => (None, None, None),
    };
}
