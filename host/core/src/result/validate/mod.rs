//! Checks a hook's whole result before anything is written.

mod secret_values;

use std::collections::{BTreeMap, HashMap, HashSet};

use serde_json::Value;

use crate::{
    Problem, names,
    object::{ApiKind, ObjectId, ObjectRef, ServedKind, claim::Disposal, group_of, labels, manifest, secret},
    policy::{
        description::Description,
        grants::{Grants, Scope, Verbs},
    },
    reason,
    result::{
        desired::{Child, ChildOptions, Desired, Generator, Intent},
        pieces::values_in,
        report,
    },
};

pub struct Context<'a> {
    pub parent: &'a ObjectId,
    pub grants: &'a Grants,
    pub declared: &'a Description,
    /// Finds a kind by `apiVersion` and name.
    pub kinds: &'a dyn Fn(&str, &str) -> Option<ServedKind>,
}

/// A result that is safe to act on.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Valid {
    /// In the order of writing.
    pub children: Vec<Wanted>,
    pub offers: Vec<ObjectRef>,
    pub disposals: Vec<(ObjectRef, Disposal)>,
    pub wait: Option<Problem>,
    pub allow_empty: bool,
    pub prune_while_waiting: bool,
    pub labels: BTreeMap<String, String>,
    pub annotations: BTreeMap<String, String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Wanted {
    pub id: ObjectId,
    pub api_version: String,
    /// Absent while the server does not serve it.
    pub kind: Option<ServedKind>,
    pub action: Action,
    pub options: ChildOptions,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    Apply(Value),
    Keep,
    Contribute(Value),
}

impl Valid {
    pub fn ids(&self) -> HashSet<&ObjectId> {
        self.children.iter().map(|child| &child.id).collect()
    }

    pub fn manifests(&self) -> impl Iterator<Item = &Value> {
        self.children.iter().filter_map(Wanted::manifest)
    }
}

impl Wanted {
    /// Absent for a child that is only kept.
    pub fn manifest(&self) -> Option<&Value> {
        match &self.action {
            Action::Apply(manifest) | Action::Contribute(manifest) => Some(manifest),
            Action::Keep => None,
        }
    }

    pub fn generated_keys(&self) -> impl Iterator<Item = &str> {
        self.options.generate.iter().flat_map(Generator::keys)
    }

    pub fn disposal(&self) -> Disposal {
        self.options.disposal.unwrap_or_else(|| Disposal::default_for(&self.id))
    }
}

pub(crate) fn invalid(message: impl Into<String>) -> Problem {
    Problem::new(reason::INVALID_RESULT, message)
}

pub fn validate(desired: &Desired, context: &Context<'_>) -> Result<Valid, Problem> {
    let mut children = Vec::with_capacity(desired.children.len());
    for (index, child) in desired.children.iter().enumerate() {
        children.push(check_child(index, child, context)?);
    }
    children.sort_by_key(|child| child.options.stage);

    let namespace = &context.parent.namespace;
    let offered: HashSet<ObjectId> = desired.offers.iter().flat_map(|offer| offer.candidates(namespace)).collect();
    let (mut earlier, mut groups) = (HashMap::new(), HashMap::new());
    for child in &mut children {
        if let Some((group, at_once)) = child.options.rolling.clone()
            && *groups.entry(group).or_insert((at_once, child.options.stage)) != (at_once, child.options.stage)
        {
            return Err(invalid("its stage or its number at once is not that of its rolling group").about(&child.id));
        }
        if earlier.contains_key(&child.id) || offered.contains(&child.id) {
            return Err(invalid(format!("{} was returned twice; return each child once", child.id)));
        }
        check_relations(child, &earlier, namespace).map_err(|why| invalid(why).about(&child.id))?;
        earlier.insert(&child.id, &*child);
    }

    for (field, entries) in [("labels", &desired.labels), ("annotations", &desired.annotations)] {
        for (key, value) in entries {
            if names::is_reserved_key(key) {
                return Err(invalid(format!("the parent's metadata.{field}[{key:?}] is the host's to write")));
            }
            check_nothing_hidden(&value.as_str().into()).map_err(|problem| problem.about("the parent"))?;
            manifest::check_entry(field, key, value).map_err(|why| invalid(why).about("the parent"))?;
        }
    }
    Ok(Valid {
        children,
        offers: desired.offers.clone(),
        disposals: desired.disposals.clone(),
        wait: desired.wait.clone().map(report::presentable),
        allow_empty: desired.allow_empty,
        prune_while_waiting: desired.prune_while_waiting && desired.wait.is_some(),
        labels: desired.labels.clone(),
        annotations: desired.annotations.clone(),
    })
}

fn check_child(index: usize, child: &Child, context: &Context<'_>) -> Result<Wanted, Problem> {
    let unnamed = |why: String| invalid(why).about(format_args!("child {} of the result", index + 1));
    let (target, body) = match &child.intent {
        Intent::Apply(text) | Intent::Contribute(text) => manifest::parse(text, child.options.keep_nulls)
            .map(|(target, body)| (target, Some(body)))
            .map_err(unnamed)?,
        Intent::Keep(target) => (target.clone(), None),
    };
    manifest::check_reference(&target).map_err(unnamed)?;

    let kind = (context.kinds)(&target.api_version, &target.kind);
    let id = target.resolve(kind.as_ref().is_none_or(|kind| kind.namespaced), &context.parent.namespace);
    if kind.as_ref().is_some_and(|kind| kind.namespaced) && id.namespace.is_empty() {
        return Err(invalid("metadata.namespace is missing, and the parent has none to lend").about(&id));
    }
    let action = match body {
        None => Action::Keep,
        Some(mut body) => {
            let status = child.options.with_status.then(|| body["status"].clone()).filter(Value::is_object);
            manifest::normalise(&mut body, &id.namespace).map_err(|why| invalid(why).about(&id))?;
            status.into_iter().for_each(|status| body["status"] = status);
            check_nothing_hidden(&body).map_err(|problem| problem.about(&id))?;
            if matches!(child.intent, Intent::Apply(_)) { Action::Apply(body) } else { Action::Contribute(body) }
        }
    };
    let wanted = Wanted { id, api_version: target.api_version, kind, action, options: child.options.clone() };
    check_rights(&wanted, context).map_err(|problem| problem.about(&wanted.id))?;
    check_options(&wanted)
        .and_then(|()| secret_values::check(&wanted, context.grants))
        .map_err(|why| invalid(why).about(&wanted.id))?;
    for (_, event) in &wanted.options.events {
        report::check_event(event, context.parent, context.grants)?;
    }
    Ok(wanted)
}

pub fn check_nothing_hidden(written: &Value) -> Result<(), Problem> {
    let message = "it would get a Secret's value that the hook may not see; have the plugin ask for `secrets: read`, or for \
                   `reveal-data` on that Secret";
    if secret::has_hidden(written) { Err(Problem::new(reason::NOT_GRANTED, message)) } else { Ok(()) }
}

fn check_rights(child: &Wanted, context: &Context<'_>) -> Result<(), Problem> {
    let verbs = match child.action {
        Action::Keep => return Ok(()),
        Action::Apply(_) if child.id == *context.parent => return Err(invalid("a parent cannot be its own child")),
        Action::Apply(_) => Verbs::MANAGE,
        Action::Contribute(_) => Verbs::CONTRIBUTE,
    };
    let id = &child.id;
    if id.group == "rehook.dev" || (id.kind == "CustomResourceDefinition" && id.name == "plugins.rehook.dev") {
        return Err(Problem::new(reason::NOT_GRANTED, "only an operator chooses code, so no hook may write Plugins"));
    }
    if id.namespace.is_empty() {
        context.grants.check_leaves(&context.parent.namespace)?;
    }
    // The plural of a kind that is not served is known only if it was declared. If not, it takes a wildcard.
    let is_this = |kind: &&ApiKind| kind.kind == id.kind && kind.group() == group_of(&child.api_version);
    let known = child.kind.as_ref().map(|kind| &kind.api).or_else(|| context.declared.child_kinds().find(is_this));
    let scope = Scope::new(&id.namespace, &id.name);
    match known {
        Some(kind) if child.options.with_status => {
            let status = ApiKind { plural: format!("{}/status", kind.plural), ..kind.clone() };
            context.grants.check(verbs, kind, &scope, &context.parent.namespace)?;
            context.grants.check(&["patch"], &status, &scope, &context.parent.namespace)
        }
        Some(kind) => context.grants.check(verbs, kind, &scope, &context.parent.namespace),
        None if context.grants.rules.iter().any(|rule| rule.names_resource(&id.group, "*")) => Ok(()),
        None => {
            let message = format!(
                "the server does not serve {} in {}, and the plugin did not declare it; check the spelling, or declare it",
                id.kind, child.api_version
            );
            Err(Problem::new(reason::NOT_GRANTED, message))
        }
    }
}

/// Checks what a child says of earlier children, and passes sharing down from its owner.
fn check_relations(
    child: &mut Wanted,
    earlier: &HashMap<&ObjectId, &Wanted>,
    parent_namespace: &str,
) -> Result<(), String> {
    if let Some(target) = &child.options.owned_by {
        let owner = target.candidates(parent_namespace).iter().find_map(|id| earlier.get(id).copied());
        let owner = owner.ok_or_else(|| {
            format!("its owner {} {} is not an earlier child; return that first", target.kind, target.name)
        })?;
        if !owner.id.namespace.is_empty() && owner.id.namespace != child.id.namespace {
            return Err(format!("{} cannot own an object outside its namespace", owner.id));
        }
        if child.disposal() == Disposal::Retain {
            return Err("it is retained, but would go with its owner; set its disposal to delete".into());
        }
        child.options.shared |= owner.options.shared;
    }
    for value in child.options.compose.iter().flat_map(|(_, pieces)| values_in(pieces)) {
        let source = ObjectId { name: value.secret.as_str().into(), ..child.id.clone() };
        if source != child.id && earlier.get(&source).is_none_or(|it| matches!(it.action, Action::Contribute(_))) {
            return Err(format!("it is composed from {source}, which is not an earlier child; return that first"));
        }
    }
    for generator in &child.options.generate {
        let Generator::Certificate(certificate) = generator else { continue };
        let Some(issuer) = &certificate.issuer else { continue };
        let issuer = ObjectId { name: issuer.as_str().into(), ..child.id.clone() };
        if !earlier.contains_key(&issuer) {
            return Err(format!("its issuer {issuer} is not an earlier child; return that first"));
        }
    }
    Ok(())
}

fn check_options(child: &Wanted) -> Result<(), String> {
    let options = &child.options;
    let may_be_lost = child.disposal() == Disposal::Delete && !child.id.holds_data();
    if options.recreate && (!may_be_lost || matches!(child.action, Action::Contribute(_))) {
        return Err("it is retained, holds data or is someone else's, so it cannot be recreated".into());
    }
    if options.with_status && !matches!(child.action, Action::Contribute(_)) {
        return Err("only a contribution can have a status".into());
    }
    if let Some((group, at_once)) = &options.rolling {
        if !labels::is_key(group) || *at_once == 0 {
            return Err("its rolling group needs a name such as `members`, and at least 1 at once".into());
        }
        if child.id.is_secret() || options.shared || matches!(child.action, Action::Contribute(_)) {
            return Err("a Secret, a shared child or a contribution cannot be in a rolling group".into());
        }
    }
    if options.slot.as_ref().is_some_and(|(pool, limit)| !labels::is_key(pool) || *limit == 0) {
        return Err("its pool needs a name such as `builds`, and a limit of at least 1".into());
    }
    let (Action::Apply(manifest) | Action::Contribute(manifest)) = &child.action else { return Ok(()) };
    for pointer in &options.initial_only {
        let meets_list =
            pointer.match_indices('/').any(|(end, _)| manifest.pointer(&pointer[..end]).is_some_and(Value::is_array));
        let is_identity =
            ["", "/apiVersion", "/kind", "/metadata", "/metadata/name", "/metadata/namespace"].contains(&&**pointer);
        // The field itself may be left out: the child then keeps whatever value it has.
        let has_holder =
            pointer.rsplit_once('/').and_then(|(above, _)| manifest.pointer(above)).is_some_and(Value::is_object);
        if !has_holder || meets_list || is_identity {
            return Err(format!(
                "the initial value {pointer:?} must point into a map of the manifest, outside any list"
            ));
        }
    }
    Ok(())
}
