//! `set-labels` and `set-annotations`.

use std::collections::BTreeMap;

use super::{each_existing, is_deployed};
use crate::{
    KPTFILE,
    yaml::{Field, Node},
};

/// The config's kind, and its legacy name.
const LABEL_KINDS: [&str; 2] = ["SetLabels", "SetLabelConfig"];

/// A map that gets the entries: `existing` must be there, and `created` is made below it. Both are `/`-separated.
struct Place {
    existing: String,
    created: String,
    /// Whether a key that the map lacks is added.
    adds: bool,
}

fn place(existing: &str, created: &str) -> Place {
    Place { existing: existing.to_owned(), created: created.to_owned(), adds: true }
}

pub fn set_labels_v0_1(config: &Node, resources: &mut [&mut Node]) -> Result<(), String> {
    let (labels, config) = read_entries(config, LABEL_KINDS, "labels")?;
    apply(
        &labels,
        &config.get("additionalLabelFields")?.list(ExtraField::read)?,
        |it| label_places(it, true),
        resources,
        is_deployed,
    )
}

pub fn set_labels_v0_2(config: &Node, resources: &mut [&mut Node]) -> Result<(), String> {
    if config.kind() == LABEL_KINDS[0]
        && config.get("labels").is_some_and(|it| it.is_map() && it.entries().next().is_none())
    {
        return Ok(());
    }
    let (labels, config) = read_entries(config, LABEL_KINDS, "labels")?;
    let extra = config.get("additionalLabelFields")?;
    if extra.node.is_some() {
        return Err(extra.fault("needs set-labels:v0.1"));
    }
    apply(&labels, &[], |it| label_places(it, false), resources, is_deployed)
}

pub fn set_annotations(config: &Node, resources: &mut [&mut Node]) -> Result<(), String> {
    let (annotations, config) = read_entries(config, ["SetAnnotations", "SetAnnotationConfig"], "annotations")?;
    let extra = config.get("additionalAnnotationFields")?.list(ExtraField::read)?;
    apply(
        &annotations,
        &extra,
        |resource| metadata_places(resource, "annotations"),
        resources,
        |it| it.kind() != KPTFILE && !it.name().is_empty(),
    )
}

fn read_entries<'a>(
    config: &'a Node,
    kinds: [&str; 2],
    key: &str,
) -> Result<(BTreeMap<String, String>, Field<'a>), String> {
    let root = Field::root("config", config);
    let entries = match config.kind() {
        "ConfigMap" => root.get("data")?.strings()?,
        other if kinds.contains(&other) => root.get(key)?.strings()?,
        _ => BTreeMap::new(),
    };
    if entries.is_empty() {
        return Err(format!("there are no {key} to set; give them in a `configMap`, or in a {} resource", kinds[0]));
    }
    Ok((entries, root))
}

/// Where a built-in kind has its pod template.
fn pod_template(resource: &Node) -> Option<&'static str> {
    match (resource.group_and_version().0, resource.kind()) {
        ("apps" | "extensions", "Deployment" | "ReplicaSet" | "DaemonSet" | "StatefulSet")
        | ("batch", "Job")
        | ("", "ReplicationController") => Some("spec/template"),
        ("batch", "CronJob") => Some("spec/jobTemplate/spec/template"),
        _ => None,
    }
}

fn metadata_places(resource: &Node, key: &str) -> Vec<Place> {
    let holders = ["", "spec/jobTemplate"].into_iter().take(if resource.kind() == "CronJob" { 2 } else { 1 });
    holders.chain(pod_template(resource)).map(|holder| place(holder, &format!("metadata/{key}"))).collect()
}

/// A selector may pick Pods of other packages. From v0.2 on it follows a label that it has, and is not narrowed.
fn label_places(resource: &Node, narrows: bool) -> Vec<Place> {
    let mut places = metadata_places(resource, "labels");
    let mut selectors = Vec::new();
    match (resource.group_and_version().0, resource.kind()) {
        ("", "Service" | "ReplicationController") => places.push(place("spec", "selector")),
        ("apps" | "extensions", kind @ ("Deployment" | "ReplicaSet" | "DaemonSet" | "StatefulSet")) => {
            places.push(place("spec", "selector/matchLabels"));
            if kind == "StatefulSet" {
                places.push(place("spec/volumeClaimTemplates", "metadata/labels"));
            }
            if matches!(kind, "Deployment" | "StatefulSet") {
                selectors.extend(scheduling_selectors());
            }
        }
        ("batch", "Job") | ("policy", "PodDisruptionBudget") => selectors.push("spec/selector".to_owned()),
        ("batch", "CronJob") => selectors.push("spec/jobTemplate/spec/selector".to_owned()),
        ("networking.k8s.io", "NetworkPolicy") => {
            selectors.extend(["spec", "spec/ingress/from", "spec/egress/to"].map(|at| format!("{at}/podSelector")));
        }
        _ => {}
    }
    places.extend(selectors.iter().map(|it| Place { adds: narrows, ..place(&format!("{it}/matchLabels"), "") }));
    places
}

fn scheduling_selectors() -> impl Iterator<Item = String> {
    let terms = ["podAffinity", "podAntiAffinity"].into_iter().flat_map(|affinity| {
        [
            "requiredDuringSchedulingIgnoredDuringExecution",
            "preferredDuringSchedulingIgnoredDuringExecution/podAffinityTerm",
        ]
        .map(|term| format!("affinity/{affinity}/{term}"))
    });
    terms.chain(["topologySpreadConstraints".to_owned()]).map(|at| format!("spec/template/spec/{at}/labelSelector"))
}

/// A further place that the config names, for the resources of some kind.
struct ExtraField {
    group_version_kind: [String; 3],
    place: Place,
}

impl ExtraField {
    fn read(field: &Field) -> Result<Self, String> {
        field.allow(&["group", "version", "kind", "path", "create"])?;
        let path = field.get("path")?.required()?;
        if path.split('/').count() > crate::yaml::MAX_DEPTH {
            return Err(field.get("path")?.fault("has too many segments"));
        }
        let place = match path.rsplit_once("[]") {
            _ if field.get("create")?.text()? != "true" => place(&path.replace("[]", ""), ""),
            Some((list, rest)) => place(&list.replace("[]", ""), rest),
            None => place("", &path),
        };
        let group_version_kind =
            [field.get("group")?.text()?, field.get("version")?.text()?, field.get("kind")?.text()?];
        Ok(Self { group_version_kind, place })
    }

    fn applies_to(&self, resource: &Node) -> bool {
        let (group, version) = resource.group_and_version();
        let mut pairs = self.group_version_kind.iter().zip([group, version, resource.kind()]);
        pairs.all(|(wanted, actual)| wanted.is_empty() || wanted == actual)
    }
}

fn apply(
    entries: &BTreeMap<String, String>,
    extra: &[ExtraField],
    places: impl Fn(&Node) -> Vec<Place>,
    resources: &mut [&mut Node],
    is_target: fn(&Node) -> bool,
) -> Result<(), String> {
    fn segments(path: &str) -> Vec<&str> {
        path.split('/').filter(|segment| !segment.is_empty()).collect()
    }
    for resource in resources.iter_mut().filter(|resource| is_target(resource)) {
        let extra: Vec<_> = extra.iter().filter(|field| field.applies_to(resource)).map(|field| &field.place).collect();
        for Place { existing, created, adds } in places(resource).iter().chain(extra) {
            let mut set_all = |holder: &mut Node| {
                entries.iter().try_for_each(|(key, value)| {
                    if !adds && holder.get(key).is_none() {
                        return Ok(());
                    }
                    holder.ensure(&[segments(created), vec![key]].concat()).map(|field| field.set_string(value))
                })
            };
            each_existing(resource, &segments(existing), &mut set_all)
                .map_err(|error| format!("{}: {error}", resource.title()))?;
        }
    }
    Ok(())
}
