//! A kind whose API changes. With `shelf` in its config, the conformance plugin serves this and nothing else.

use rehook_sdk::prelude::*;

/// The config's `shelf`.
#[derive(Deserialize)]
pub struct Settings {
    group: String,
    /// `old` has only v1alpha1. `new` renames a field in v1, and `lossy` forgets to carry it over. The twins need
    /// not have `last`, which has only v1.
    release: String,
}

#[derive(Deserialize)]
pub struct Config {
    pub shelf: Option<Settings>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct OldSpec {
    size: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    legacy: Option<String>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct Spec {
    replicas: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    colour: Option<String>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct OldStatus {
    seen: u32,
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct Status {
    counted: u32,
}

pub fn describe(Settings { group, release }: &Settings, plugin: &mut Descriptor) {
    let kind = |version| ApiKind::new(format!("{group}/{version}"), "Shelf", "shelves");
    let config_maps = ApiKind::new("v1", "ConfigMap", "configmaps");
    plugin.manages(config_maps.clone());
    let old = Crd::namespaced::<OldSpec>(kind("v1alpha1")).status::<OldStatus>();
    if release == "old" {
        plugin.serves_crd(old);
        return;
    }
    let hub = Crd::namespaced::<Spec>(kind("v1")).status::<Status>();
    if release == "last" {
        plugin.serves_crd(hub);
        return;
    }
    plugin.serves_crd(hub.converted_version(old));
    plugin.validates(kind("v1")).on([Operation::Create, Operation::Update, Operation::Delete]);
    plugin.mutates(kind("v1"));
    plugin.mutates(config_maps).on([Operation::Create]).select("stamp").select_namespaces("!quiet").fail_closed();
}

pub fn reconcile(settings: &Settings, seen: &Observed, wanted: &mut Desired) -> Result {
    let count = if settings.release == "old" {
        let count = seen.parent::<Object<OldSpec>>()?.spec.size;
        wanted.set_status(OldStatus { seen: count });
        count
    } else {
        let count = seen.parent::<Object<Spec>>()?.spec.replicas;
        wanted.set_status(Status { counted: count });
        count
    };
    let (metadata, data) = (json!({ "name": seen.parent_ref()?.name }), json!({ "count": count.to_string() }));
    wanted.apply(json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data }));
    Ok(())
}

pub fn validate(seen: &Observed, review: &mut Review) -> Result {
    let Spec { replicas, colour } = review.object::<Object<Spec>>()?.spec;
    if review.operation() == Operation::Delete {
        if colour.as_deref() == Some("gold") {
            review.refuse("", "a golden shelf stays");
        }
        return Ok(());
    }
    if replicas > 10 {
        review.refuse("spec.replicas", "must be at most 10");
    }
    if let Some(old) = review.old_object::<Object<Spec>>()?.filter(|old| old.spec.replicas > replicas) {
        review.warn(format!("{} shrinks it from {}", review.user().username, old.spec.replicas));
    }
    match colour.as_deref() {
        Some("crash") => panic!("no shelf has this colour"),
        Some("unsure") => return Err(Failure::retryable("Unsure", "ask again")),
        Some("custom") if seen.get_object::<Value>(&ObjectRef::new("v1", "ConfigMap", "palette"))?.is_none() => {
            review.refuse("spec.colour", "needs the ConfigMap palette");
        }
        _ => {}
    }
    Ok(())
}

pub fn mutate(object: &mut Value) {
    if object["kind"] == "ConfigMap" {
        object["data"]["stamped"] = "yes".into();
    } else if object["spec"]["colour"] == "grey" {
        object["spec"]["colour"] = "gray".into();
    }
}

pub fn convert(conversion: &mut Conversion) -> Result {
    let is_lossy = conversion.config::<Config>()?.shelf.is_some_and(|shelf| shelf.release == "lossy");
    conversion.keep("spec.legacy");
    conversion.spec(
        "v1alpha1",
        |old: OldSpec| Spec { replicas: if is_lossy { 1 } else { old.size }, colour: None },
        |hub: Spec| OldSpec { size: hub.replicas, legacy: None },
    )?;
    conversion.status(
        "v1alpha1",
        |old: OldStatus| Status { counted: old.seen },
        |hub: Status| OldStatus { seen: hub.counted },
    )
}
