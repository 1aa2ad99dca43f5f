//! The order in which the controller calls the core, with none of its caching or memory. Every decision is the core's.

use std::{collections::HashMap, sync::Arc};

use rehook_core::{
    Problem,
    object::{
        ApiKind, ServedKind,
        claim::{Claimant, Role},
        live::Live,
    },
    ownership::{
        removal,
        removal::Occasion,
        target,
        target::{Need, Target},
    },
    policy::{
        description::Description,
        grants::{Grants, Rule, Verbs},
    },
    result::{
        desired::Desired,
        validate::{Action, Context, Valid, Wanted, validate},
    },
};
use serde_json::json;

use crate::server::Server;

pub struct Parent(pub Claimant);

impl Parent {
    pub fn named(name: &str) -> Self {
        let metadata = json!({ "name": name, "namespace": "n", "uid": name, "generation": 1 });
        let live = Live::new(json!({ "apiVersion": "a.example/v1", "kind": "App", "metadata": metadata }));
        Self(Claimant::new("plugin", &live))
    }

    pub fn reconcile(&self, server: &mut Server, desired: &Desired) -> Result<(), Problem> {
        let grants = Grants { rules: vec![Rule::on("", "configmaps", Verbs::MANAGE)], ..Grants::default() };
        let kinds = |api_version: &str, kind: &str| {
            let api = ApiKind::new(api_version, kind, &format!("{}s", kind.to_lowercase()));
            Some(ServedKind { api, namespaced: true })
        };
        let declared = Description::default();
        let valid = validate(
            desired,
            &Context { parent: &self.0.parent, grants: &grants, declared: &declared, kinds: &kinds },
        )?;
        removal::leaving(&valid, &self.0, &everything(server), Occasion::Prune)?;

        let mut earlier = HashMap::new();
        for child in &valid.children {
            let live = self.apply(server, child, &earlier)?;
            earlier.extend(live.map(|live| (child.id.name.to_string(), live)));
        }
        self.remove(server, &valid, Occasion::Prune)
    }

    pub fn delete(&self, server: &mut Server) {
        self.remove(server, &Valid::default(), Occasion::Finalize).unwrap();
        server.collect(&self.0.uid);
    }

    fn apply(
        &self,
        server: &mut Server,
        child: &Wanted,
        earlier: &HashMap<String, Live>,
    ) -> Result<Option<Live>, Problem> {
        let (claimant, live) = (&self.0, server.get(&child.id.name));
        let waiting = || Problem::new("Waiting", "for a child that is absent");
        match child.action {
            Action::Keep => return Ok(live.filter(|live| live.claim_of(claimant).is_some())),
            Action::Contribute(_) if live.is_none() => return Err(waiting()),
            _ => {}
        }
        let owner = child.options.owned_by.as_ref().map(|by| earlier.get(&by.name).ok_or_else(waiting)).transpose()?;
        let owners: Vec<_> = owner.iter().map(|owner| owner.as_owner(true)).collect();
        let target = Target::new(child, claimant, &Default::default(), &owners, live.as_ref()).unwrap();
        if target.need(claimant, live.as_ref()) != Need::Nothing {
            live.iter().try_for_each(|live| target::check_takeover(child, claimant, live, false))?;
            let request = target.request(live.as_ref(), claimant, !child.options.initial_only.is_empty());
            server.apply(&target.claim.manager(), &request);
        }
        Ok(server.get(&child.id.name))
    }

    fn remove(&self, server: &mut Server, valid: &Valid, occasion: Occasion) -> Result<(), Problem> {
        for removal in removal::leaving(valid, &self.0, &everything(server), occasion)? {
            let Some(child) = server.get(&removal.child.id.name) else { continue };
            let Some(claim) = child.claim_of(&self.0) else { continue };
            if removal::deletes(&child, &self.0, removal.disposal) {
                server.delete(&child.id.name);
            } else if claim.role == Role::Contributor {
                server.apply(&claim.manager(), &child.bare_manifest());
            } else {
                server.apply(&claim.manager(), &removal::release(&child, claim));
            }
        }
        Ok(())
    }
}

/// More than the controller's cache would offer: the core must tell which of these are children.
fn everything(server: &Server) -> Vec<Arc<Live>> {
    server.objects.keys().filter_map(|name| server.get(name)).map(Arc::new).collect()
}
