//! Finds why the Pods of some parents are not ready, with the credentials of whoever asks. What they may not read is left out.

use std::collections::HashMap;

use rehook_api::Plugin;
use rehook_core::{
    names,
    object::{
        ApiKind, Name, ObjectId, Readiness,
        claim::Role,
        live::Live,
        pod::{self, Trouble},
    },
};
use serde_json::Value;

use crate::Api;

/// A Pod that is not ready, or a workload that cannot create one.
#[derive(Clone, Debug)]
pub struct Culprit {
    pub id: ObjectId,
    pub trouble: Trouble,
}

pub struct Pods<'a> {
    api: &'a Api,
    /// Those that are not ready, by namespace.
    unready: HashMap<Name, Vec<(Value, Trouble)>>,
}

impl<'a> Pods<'a> {
    pub fn new(api: &'a Api) -> Self {
        Self { api, unready: HashMap::new() }
    }

    /// Failures come first.
    pub async fn of_child(&mut self, child: &Live) -> Vec<Culprit> {
        let (workload, namespace) = (child.value(), &child.id.namespace);
        if child.readiness == Readiness::Ready || !runs_pods(&child.id.group, &child.id.kind) {
            return Vec::new();
        }
        if !self.unready.contains_key(namespace) {
            let troubled = |pod: Live| Some(pod.value()).and_then(|pod| pod::trouble(&pod).map(|it| (pod, it)));
            let listed = self.api.list(&ApiKind::new("v1", "Pod", "pods"), namespace, &[], troubled).await;
            self.unready.insert(namespace.clone(), listed.unwrap_or_default().0.into_iter().flatten().collect());
        }
        let own = self.unready[namespace].iter().filter(|(pod, _)| pod::belongs_to(pod, &workload));
        let own = own.map(|(pod, trouble)| Culprit { id: ObjectId::of(pod), trouble: trouble.clone() });
        let refused = pod::creation_trouble(&workload).map(|trouble| Culprit { id: child.id.clone(), trouble });
        let mut culprits: Vec<Culprit> = refused.into_iter().chain(own).collect();
        culprits.sort_by_key(|culprit| !culprit.trouble.is_failure);
        culprits
    }

    /// The worst for each of these parents that has any, by the parent's UID. It runs no hook.
    pub async fn of_parents(&mut self, plugin: &Plugin, parents: &[&Live]) -> HashMap<String, Culprit> {
        let name = plugin.metadata.name.as_deref().unwrap_or_default();
        let mut worst: HashMap<&str, Option<Culprit>> = parents.iter().map(|parent| (&*parent.uid, None)).collect();
        let mut namespaces: Vec<&str> = parents.iter().map(|parent| &*parent.id.namespace).collect();
        namespaces.sort_unstable();
        namespaces.dedup();
        let kinds = plugin.status.iter().flat_map(|status| &status.child_kinds);
        for kind in kinds.filter(|kind| !parents.is_empty() && runs_pods(kind.group(), &kind.kind)) {
            for child in self.unready_children(name, kind, &namespaces).await {
                for claim in child.claims.iter().filter(|it| it.plugin == name && it.role != Role::Contributor) {
                    if let Some(known) = worst.get_mut(&*claim.uid)
                        && known.as_ref().is_none_or(|known| !known.trouble.is_failure)
                    {
                        *known = self.of_child(&child).await.into_iter().next().or(known.take());
                    }
                }
            }
        }
        worst.into_iter().filter_map(|(uid, culprit)| Some((uid.to_owned(), culprit?))).collect()
    }

    /// In the whole cluster, or else in these namespaces.
    async fn unready_children(&self, plugin: &str, kind: &ApiKind, namespaces: &[&str]) -> Vec<Live> {
        let (label, mut children) = (names::child_label(plugin), Vec::new());
        let unready = |child: Live| Some(child).filter(|child| child.readiness != Readiness::Ready);
        for namespace in [""].iter().chain(namespaces) {
            if let Ok((listed, _)) = self.api.list(kind, namespace, &[("labelSelector", &label)], unready).await {
                children.extend(listed.into_iter().flatten());
                if namespace.is_empty() {
                    break;
                }
            }
        }
        children
    }
}

fn runs_pods(group: &str, kind: &str) -> bool {
    matches!(
        (group, kind),
        ("apps", "Deployment" | "StatefulSet" | "DaemonSet" | "ReplicaSet") | ("batch", "Job") | ("", "Pod")
    )
}
