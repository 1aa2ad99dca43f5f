//! Decides whether one child needs a write, and what that write says.

use serde_json::{Map, Value, json};

use crate::{
    Problem,
    digest::fingerprint,
    json, names,
    object::{
        ObjectId, Readiness,
        claim::{Claim, Claimant, Disposal, Role, Tenure, seal},
        live::{Drift, Live, OwnerReference, Part},
        readiness,
    },
    ownership::{adoption, sticky},
    reason,
    result::{
        desired::ReadyWhen,
        validate::{Action, Valid, Wanted},
    },
};

/// An apply that names a resource version which no object has can only create.
pub const MUST_NOT_EXIST: &str = "1";

/// A child as it should be: the hook's manifest, with the host's marks on it.
#[derive(Clone, Debug)]
pub struct Target {
    pub manifest: Value,
    pub claim: Claim,
}

/// Why a child is, or is not, written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    Nothing,
    Create,
    /// The hook wants something new.
    Update,
    /// Someone else changed it.
    Repair,
}

impl Target {
    /// `owners` are the child's owners other than the parent. Gives nothing for a child that is only kept.
    pub fn new(
        child: &Wanted,
        claimant: &Claimant,
        tenure: &Tenure,
        owners: &[OwnerReference],
        live: Option<&Live>,
    ) -> Option<Self> {
        let options = &child.options;
        let (mut manifest, role) = match &child.action {
            Action::Apply(body) => (body.clone(), if options.shared { Role::Sharer } else { Role::Owner }),
            Action::Contribute(body) => (body.clone(), Role::Contributor),
            Action::Keep => return None,
        };
        let initial_values: Vec<_> = options.initial_only.iter().map(|at| (at, take(&mut manifest, at))).collect();
        let is_whole = role != Role::Contributor;
        let mut owners = if is_whole { owners.to_vec() } else { Vec::new() };
        let owner_uids: Vec<&str> = owners.iter().map(|owner| &*owner.uid).collect();
        // Sharers that want other values generated disagree, though their manifests are the same.
        let generators = if options.shared && !options.generate.is_empty() {
            json!(options.generate).to_string()
        } else {
            String::new()
        };
        let generators =
            if options.compose.is_empty() { generators } else { json!([generators, options.compose]).to_string() };
        let old = live.and_then(|live| live.claim_of(claimant));
        let mut claim = Claim {
            plugin: claimant.plugin.as_str().into(),
            parent: claimant.parent.path(),
            uid: claimant.uid.clone(),
            seal: seal(&child.id),
            // The initial values are not in the manifest, but one that the hook drops calls for a write.
            hash: fingerprint(
                [json::text(&manifest), generators, owner_uids.join(","), options.initial_only.concat()].concat(),
            )
            .into(),
            role,
            disposal: child.disposal(),
            stage: options.stage,
            bound: is_whole && is_bound(child, claimant),
            co_owned: is_whole && !options.also_owned_by.is_empty(),
            created_at_generation: match live {
                Some(_) => old.and_then(|claim| claim.created_at_generation),
                None => Some(claimant.generation),
            },
            rotation: options.rotate_on.as_ref().map(fingerprint),
            pool: options.slot.as_ref().map(|(pool, _)| pool.clone()),
            generated: (is_whole && child.id.is_secret()).then(|| child.generated_keys().map(str::to_owned).collect()),
            canary: None,
            seed: match claimant.host_key {
                Some(_) => claimant.seed.mark().cloned(),
                None => old.and_then(|claim| claim.seed.clone()),
            },
            seed_uid: (claimant.seed.origin != claimant.uid).then(|| claimant.seed.origin.as_str().into()),
            unconfirmed: false,
            signature: None,
        };
        // A contribution's status is a write of its own.
        take(&mut manifest, "/status");
        claim.canary = tenure.mark(old, &claim, live);
        let claim = claimant.sign(claim);
        for (pointer, initial) in initial_values {
            // Leaving out a field that only the host owns would reset it, and stating another's would fight.
            let value = match live.filter(|live| live.value().pointer(pointer).is_some()) {
                Some(live) => take(&mut live.applied_by(&claim.manager(), Part::Main), pointer),
                None => initial,
            };
            if let (Some(value), Some((fields, key))) = (value, holder(&mut manifest, pointer)) {
                fields.insert(key, value);
            }
        }

        if claim.bound {
            owners.retain(|owner| owner.uid != claimant.uid);
            owners.push(OwnerReference {
                api_version: claimant.api_version.clone(),
                kind: claimant.parent.kind.to_string(),
                name: claimant.parent.name.to_string(),
                uid: claimant.uid.clone(),
                controller: role == Role::Owner,
                block_owner_deletion: role == Role::Owner,
            });
        }
        let metadata = &mut manifest["metadata"];
        mark(metadata, &claim);
        match (role, live) {
            (Role::Owner, _) => metadata["labels"][names::PARENT_UID_LABEL] = json!(claimant.uid),
            (Role::Sharer, Some(live)) => {
                // All sharers use one field manager, so each write must repeat the others' marks.
                let references = live.owners();
                for other in other_sharers(live, claimant) {
                    mark(metadata, other);
                    let reference = references.iter().find(|owner| owner.uid == other.uid);
                    owners.extend(reference.filter(|new| owners.iter().all(|owner| owner.uid != new.uid)).cloned());
                }
            }
            _ => {}
        }
        if role == Role::Sharer {
            metadata["annotations"][names::SHARED_ANNOTATION] = json!(claim.hash);
        }
        if !owners.is_empty() {
            metadata["ownerReferences"] = json!(owners);
        }
        Some(Self { manifest, claim })
    }

    /// Brings the manifest into line with a change to [`Self::claim`].
    pub fn restate_claim(&mut self, claimant: &Claimant) {
        self.claim = claimant.sign(self.claim.clone());
        mark(&mut self.manifest["metadata"], &self.claim);
    }

    /// Gives the child an anchor. One that it shares keeps the anchor of another sharer.
    pub fn anchor(&mut self, anchor: Option<&OwnerReference>, live: Option<&Live>) {
        let shared = live.filter(|_| self.claim.role == Role::Sharer).into_iter().flat_map(Live::owners);
        let anchor =
            anchor.filter(|_| self.claim.bound).cloned().into_iter().chain(shared).find(OwnerReference::is_anchor);
        if let (Some(anchor), Some(Value::Array(owners))) =
            (anchor, self.manifest["metadata"].get_mut("ownerReferences"))
            && owners.iter().all(|owner| owner["uid"] != anchor.uid)
        {
            owners.push(json!(anchor));
        }
    }

    pub fn need(&self, claimant: &Claimant, live: Option<&Live>) -> Need {
        let Some(live) = live else { return Need::Create };
        let Some(claim) = live.claim_of(claimant) else { return Need::Update };
        if claimant.has_lost(claim, live) {
            return Need::Repair;
        }
        if !self.claim.repeats(claim) {
            return Need::Update;
        }
        if claim.role == Role::Sharer {
            let object = live.value();
            let latest = &object["metadata"]["annotations"][names::SHARED_ANNOTATION];
            if *latest != *claim.hash {
                // While the sharer who wrote last is there, it looks after the child.
                let tended = other_sharers(live, claimant).any(|other| *latest == *other.hash);
                return if tended { Need::Nothing } else { Need::Repair };
            }
        }
        if live.drift(&claim.manager(), &self.manifest).is_none() { Need::Nothing } else { Need::Repair }
    }

    /// Whether a repair would be in vain: the server's `reply` to this same write lacked what `live` lacks.
    pub fn is_settled(&self, claimant: &Claimant, reply: &Live, live: &Live) -> bool {
        let kept = |object: &Live| object.field_set(&self.claim.manager(), Part::Main);
        reply.uid == live.uid && self.need(claimant, Some(reply)) == Need::Repair && kept(reply) == kept(live)
    }

    /// What to report while someone keeps undoing the child. `live` is how they left it.
    pub fn contest(&self, child: &ObjectId, live: Option<&Live>) -> Problem {
        const UNKNOWN: &str = "the API server's audit log tells who";
        let what = match live.map(|live| live.drift(&self.claim.manager(), &self.manifest)) {
            None => format!("someone keeps deleting {child}; {UNKNOWN}"),
            Some(None) => format!("someone keeps undoing changes to {child}; {UNKNOWN}"),
            Some(Some(Drift { field, rival: None })) => {
                format!("someone keeps removing {field} from {child}; {UNKNOWN}")
            }
            Some(Some(Drift { field, rival: Some(rival) })) => format!(
                "the field manager {rival:?} keeps undoing {field} of {child}; \
                 stop that, or have the hook leave the field out or make it `initial-only`"
            ),
        };
        Problem::new(reason::CONTESTED, format!("repairs are slowed, as {what}"))
    }

    /// What a repair undoes. Gives nothing if it only takes a shared child over from a sharer that has left.
    pub fn undone(&self, child: &ObjectId, live: Option<&Live>) -> Option<String> {
        let Some(live) = live else { return Some(format!("created {child} again, which someone had deleted")) };
        let Drift { field, rival } =
            live.drift(&self.claim.manager(), &self.manifest).filter(|_| !self.is_overridden(live))?;
        Some(match rival {
            Some(rival) => format!("restored {field} of {child}, which the field manager {rival:?} had changed"),
            None => format!("restored {field} of {child}, which someone had removed"),
        })
    }

    /// Whether another sharer's manifest was the last to be applied.
    pub fn is_overridden(&self, live: &Live) -> bool {
        self.claim.role == Role::Sharer
            && live.value()["metadata"]["annotations"][names::SHARED_ANNOTATION] != *self.claim.hash
    }

    /// The body of the request. It can only create if `live` is absent, and can only change `live` if it is not.
    pub fn request(&self, live: Option<&Live>, claimant: &Claimant, builds_on_live: bool) -> Value {
        let mut body = self.manifest.clone();
        sticky::restate_account(&mut body, live, &self.claim.manager());
        let metadata = &mut body["metadata"];
        match live {
            None => metadata["resourceVersion"] = json!(MUST_NOT_EXIST),
            Some(live) => {
                metadata["uid"] = json!(live.uid);
                // Only a sole owner can be sure that no other parent has written since.
                let is_sole_owner = live.claim_of(claimant).is_some_and(|claim| claim.role == Role::Owner);
                if builds_on_live || (self.claim.role != Role::Contributor && !is_sole_owner) {
                    metadata["resourceVersion"] = json!(live.resource_version);
                }
            }
        }
        body
    }
}

/// The map that holds the field at a JSON pointer, and the field's key.
fn holder<'a>(object: &'a mut Value, pointer: &str) -> Option<(&'a mut Map<String, Value>, String)> {
    let (above, key) = pointer.rsplit_once('/')?;
    Some((object.pointer_mut(above)?.as_object_mut()?, key.replace("~1", "/").replace("~0", "~")))
}

fn take(object: &mut Value, pointer: &str) -> Option<Value> {
    holder(object, pointer).and_then(|(fields, key)| fields.remove(&key))
}

fn mark(metadata: &mut Value, claim: &Claim) {
    metadata["labels"][names::child_label(&claim.plugin)] = json!("");
    metadata["annotations"][claim.key()] = json!(claim.to_annotation());
}

fn is_bound(child: &Wanted, claimant: &Claimant) -> bool {
    child.disposal() == Disposal::Delete && child.options.owned_by.is_none() && claimant.may_own(&child.id)
}

pub(crate) fn other_sharers<'a>(live: &'a Live, claimant: &'a Claimant) -> impl Iterator<Item = &'a Claim> {
    live.claims
        .iter()
        .filter(|claim| claim.role == Role::Sharer && !claimant.succeeds(claim) && !claim.is_severed(live))
}

/// Checks that the parent may write an object that exists. `remembered` says that it has seen this UID as its child.
pub fn check_takeover(child: &Wanted, claimant: &Claimant, live: &Live, remembered: bool) -> Result<(), Problem> {
    if matches!(child.action, Action::Contribute(_)) {
        // Its owner reference would stay, and take it along with a parent that only contributes to it.
        if live.claim_of(claimant).is_some_and(|claim| claim.role != Role::Contributor) {
            let remedy = "to only contribute to it, first leave it out with the disposal `retain`";
            return Err(Problem::new(
                reason::INVALID_RESULT,
                format!("{} is the parent's own child; {remedy}", live.id),
            ));
        }
        return Ok(());
    }
    let refuse = |why: String| Err(Problem::new(reason::OWNED_BY_OTHER, format!("{} {why}", live.id)));
    let remedy = || adoption::remedy(live, claimant);
    let holders = || live.claims.iter().filter(|claim| claim.role != Role::Contributor);
    let is_mine = |claim: &Claim| claim.uid == claimant.uid && claimant.succeeds(claim);
    let (adopt, shared) = (child.options.adopt, child.options.shared);

    let mut has_title = false;
    for claim in holders() {
        let yields = is_mine(claim)
            || (shared && claim.role == Role::Sharer)
            || (adopt && (claim.role == Role::Offering || claim.is_severed(live)))
            || (claimant.succeeds(claim) && (claim.disposal == Disposal::Retain || (adopt && !claim.bound)));
        if let Some(remedy) = (!yields && claimant.succeeds(claim)).then(remedy).flatten() {
            return refuse(remedy);
        }
        if !yields && !claim.is_severed(live) {
            let holder = ObjectId::from_path(&claim.parent).map_or_else(|| claim.parent.clone(), |id| id.to_string());
            return refuse(match claim.uid == claimant.uid && claim.plugin != claimant.plugin {
                true => format!("belongs to this parent under the Plugin {}; use another name", claim.plugin),
                false => format!("belongs to {holder}; use another name, or remove it there first"),
            });
        }
        // Another plugin's claim that is not signed may be anyone's work.
        has_title |= yields && (claim.plugin == claimant.plugin || !claim.unconfirmed);
    }
    if has_title {
        return Ok(());
    }

    let command = adoption::command(&claimant.parent);
    let is_ours = |owner: &OwnerReference| {
        owner.uid == claimant.uid
            || child.options.owned_by.as_ref().is_some_and(|by| by.kind == owner.kind && by.name == owner.name)
    };
    if let Some(controller) = live.owners().iter().find(|owner| owner.controller && !is_ours(owner)) {
        let OwnerReference { kind, name, .. } = controller;
        let controlled = || format!("is controlled by {kind} {name}; use another name, or take it over with {command}");
        return refuse(remedy().unwrap_or_else(controlled));
    }
    let released_by = live.value()["metadata"]["annotations"][names::RELEASED_BY_ANNOTATION].take();
    if adopt || remembered || released_by == claimant.parent.path() {
        return Ok(());
    }
    let foreign =
        || format!("exists, and this parent did not make it; use another name, or take it over with {command}");
    refuse(remedy().unwrap_or_else(foreign))
}

/// Whether the garbage collector alone would not clean up after this parent as the result asks.
pub fn needs_finalizer(result: &Valid, claimant: &Claimant) -> bool {
    let mut written = result.children.iter().filter(|child| child.action != Action::Keep).peekable();
    let first_stage = written.peek().map(|child| child.options.stage);
    written.any(|child| {
        matches!(child.action, Action::Contribute(_))
            || child.options.shared
            || !is_bound(child, claimant)
            || Some(child.options.stage) != first_stage
    })
}

pub fn readiness_of(child: &Wanted, live: &Live) -> Readiness {
    match &child.options.ready_when {
        _ if live.deleting => live.readiness.clone(),
        ReadyWhen::BuiltIn => live.readiness.clone(),
        ReadyWhen::Condition(type_) => readiness::by_condition(&live.value(), type_),
        ReadyWhen::Judged(verdict) => verdict.clone(),
    }
}
