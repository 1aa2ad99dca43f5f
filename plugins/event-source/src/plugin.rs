//! The hooks.

use rehook_sdk::prelude::*;

use crate::{
    adapter::{self, knative_service},
    availability,
    config::Config,
    kinds::{self, KINDS},
    rbac,
    sink::{self, Unresolved},
    source::Source,
    status,
};

pub struct EventSources;

impl Plugin for EventSources {
    fn describe(plugin: &mut Descriptor) -> Result {
        plugin.identify("event-source", env!("CARGO_PKG_VERSION"));
        let config: Config = plugin.config()?;
        config.check()?;
        for kind in &KINDS {
            plugin.serves_crd(kind.crd());
        }
        rbac::describe(plugin);
        plugin.manages(ApiKind::new("apps/v1", "Deployment", "deployments"));
        plugin.manages(knative_service()).optional();
        plugin.reads(ApiKind::new("v1", "Pod", "pods"));
        plugin.reads(ApiKind::new("eventing.knative.dev/v1", "Broker", "brokers")).optional();
        plugin.reads(ApiKind::new("messaging.knative.dev/v1", "Channel", "channels")).optional();
        plugin.reads(knative_service()).optional();
        if config.cross_namespace_sinks {
            plugin.request_cross_namespace();
        }
        Ok(())
    }

    fn reconcile(seen: &Observed, wanted: &mut Desired) -> Result {
        let config: Config = seen.config()?;
        let source = Source::read(seen, kinds::named(&seen.parent_ref()?.kind)?)?;
        if !source.ignored_fields.is_empty() {
            let message = format!("this plugin does not act on spec.{}", source.ignored_fields.join(", spec."));
            wanted.emit(Event::warning("IgnoredFields", message));
        }

        let sink = match sink::resolve(seen, &source, &config) {
            Ok(uri) => Ok(uri),
            Err(Unresolved::Bad(problem)) => Err(problem),
            Err(Unresolved::Unavailable(problem)) => return Err(problem.into()),
        };
        let mut adapter = availability::judge(seen, &source)?;
        // With a bad sink, no attempt is made to bind the role.
        if sink.is_ok()
            && let Some(missing) = rbac::missing(seen, source.kind)
        {
            adapter.deployed = Condition::new(availability::DEPLOYED, false, "RBACNotBound")
                .because(format!("{} {} is not in place; the Synced condition says why", missing.kind, missing.name));
        }
        status::report(wanted, &source, sink.as_deref(), adapter);

        let sink = sink.map_err(|problem| {
            wanted.emit(Event::warning("BadSinkURI", &problem.message));
            Failure::Permanent(problem)
        })?;
        rbac::apply(wanted, &source);
        adapter::apply(wanted, &source, &sink, &config);
        Ok(())
    }
}
