//! Finds the old child that keeps a new one from being made or from starting.
//!
//! Pruning comes after applying, so such a child has to go out of turn, or its parent would wait for good.

use std::time::Duration;

use serde_json::Value;

use crate::{
    Problem,
    object::{list_at, live::Live, text_at, workload},
    reason,
    result::validate::Wanted,
};

/// Whether `old`, which is to be pruned, is why `new` could not be written.
pub fn explains(old: &Live, new: &Wanted, problem: &Problem) -> bool {
    let (Some(manifest), message) = (new.manifest(), &problem.message) else { return false };
    if problem.reason == reason::WAITING {
        return new.options.slot.as_ref().is_some_and(|(pool, _)| old.pools().any(|held| held == pool));
    }
    if problem.reason != reason::CHILD_REJECTED || !old.id.is(&new.id.group, &new.id.kind) || old.id.holds_data() {
        return false;
    }
    // An admission webhook that guards a host name or the like says who has it.
    let names_it = message
        .split([' ', '"', ','])
        .any(|word| word.trim_end_matches('.') == format!("{}/{}", old.id.namespace, old.id.name));
    names_it
        || (lacks_one_place(new, message) && old.id.namespace == new.id.namespace)
        || (message.contains("already allocated")
            && allocations(manifest).any(|it| allocations(&old.value()).any(|held| held == it)))
}

/// Whether a quota refused it only because there are as many of its kind as there may be. That one more fits after one
/// has gone is certain of no other resource.
fn lacks_one_place(new: &Wanted, message: &str) -> bool {
    let amounts = || {
        let (requested, rest) =
            message.split_once("exceeded quota")?.1.split_once("requested: ")?.1.split_once(", used: ")?;
        Some((requested, rest.split_once(", limited: ")?))
    };
    let (Some(kind), Some((requested, (used, limited)))) = (&new.kind, amounts()) else { return false };
    let plural = &kind.api.plural;
    let counts = [format!("{plural}=1"), format!("count/{plural}=1"), format!("count/{plural}.{}=1", new.id.group)];
    used == limited && requested.split(',').all(|amount| counts.iter().any(|count| count == amount))
}

/// How long a new workload may take to start before an old one is suspected of holding it up.
pub const STARTING_TIME: Duration = Duration::from_secs(30);

/// Whether `old`, which is to be pruned, may be why `new` is not ready. A Job is no successor, and the Pods of both can
/// mount a claim that `is_shared`.
pub fn starves(old: &Live, new: &Live, is_shared: impl Fn(&str) -> bool) -> bool {
    !new.id.is("batch", "Job") && workload::compete(&new.value(), &old.value(), is_shared)
}

/// The node ports and the addresses of a Service.
fn allocations(service: &Value) -> impl Iterator<Item = String> {
    let ports = list_at(service, "/spec/ports").iter().map(|port| &port["nodePort"]);
    let ports = ports.chain([&service["spec"]["healthCheckNodePort"]]).filter_map(Value::as_u64);
    let addresses = list_at(service, "/spec/clusterIPs").iter().filter_map(Value::as_str);
    let addresses = addresses.chain([text_at(service, "/spec/clusterIP")]).filter(|it| !["", "None"].contains(it));
    ports.map(|port| port.to_string()).chain(addresses.map(str::to_owned))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{
        object::{ApiKind, ObjectId, ServedKind},
        result::validate::Action,
    };

    #[test]
    fn an_old_child_gives_way_to_a_quota_only_if_that_is_sure_to_help() {
        let pod = |name| json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "namespace": "n"}});
        let kind = Some(ServedKind { api: ApiKind::new("v1", "Pod", "pods"), namespaced: true });
        let (id, action) = (ObjectId::of(&pod("new")), Action::Apply(pod("new")));
        let new = Wanted { id, api_version: "v1".into(), kind, action, options: Default::default() };
        for (amounts, helps) in [
            ("pods=1, used: pods=3, limited: pods=3", true),
            ("pods=1, used: pods=5, limited: pods=3", false),
            ("cpu=100, used: cpu=4, limited: cpu=4", false),
            ("cpu=100,pods=1, used: cpu=4,pods=3, limited: cpu=4,pods=3", false),
        ] {
            let problem = Problem::new(reason::CHILD_REJECTED, format!("exceeded quota: q, requested: {amounts}"));
            assert_eq!(explains(&Live::new(pod("old")), &new, &problem), helps, "{amounts}");
        }
    }
}
