//! The difference and the union of two sets of grants.

use super::{Grants, Rule, SecretAccess};

impl Grants {
    /// The part of these grants that `held` does not cover.
    pub fn beyond(&self, held: &Self) -> Self {
        let rules = self.rules.iter().flat_map(Rule::split).filter_map(|mut rule| {
            let scopes = rule.scopes();
            rule.reveal_data &= !scopes.iter().all(|scope| held.reveals(scope));
            if rule.reveal_data {
                return Some(rule);
            }
            let (group, resource) = (&rule.api_groups[0], &rule.resources[0]);
            rule.verbs.retain(|verb| !scopes.iter().all(|scope| held.allows(verb, group, resource, scope)));
            (!rule.verbs.is_empty()).then_some(rule)
        });
        Self {
            rules: rules.collect(),
            secrets: if self.secrets > held.secrets { self.secrets } else { SecretAccess::None },
            cross_namespace: self.cross_namespace && !held.cross_namespace,
            webhooks: self.webhooks.iter().filter(|it| !held.webhooks.contains(it)).cloned().collect(),
            apis: self.apis.iter().filter(|it| !held.apis.contains(it)).cloned().collect(),
            remote: self.remote.beyond(&held.remote),
        }
    }

    pub fn covers(&self, other: &Self) -> bool {
        other.beyond(self).is_empty()
    }

    /// The part of these grants that `held` covers.
    pub fn within(&self, held: &Self) -> Self {
        let is_held = |rule: &Rule| held.covers(&Self { rules: vec![rule.clone()], ..Self::default() });
        Self {
            rules: self.rules.iter().flat_map(Rule::split).filter(is_held).collect(),
            secrets: self.secrets.min(held.secrets),
            cross_namespace: self.cross_namespace && held.cross_namespace,
            webhooks: self.webhooks.iter().filter(|it| held.webhooks.contains(it)).cloned().collect(),
            apis: self.apis.iter().filter(|it| held.apis.contains(it)).cloned().collect(),
            remote: self.remote.beyond(&self.remote.beyond(&held.remote)),
        }
    }

    pub fn union(&self, other: &Self) -> Self {
        let mut all = Self { secrets: self.secrets.max(other.secrets), ..self.clone() };
        for rule in &other.rules {
            if !(Self { rules: vec![rule.clone()], ..Self::default() }).beyond(&all).is_empty() {
                all.rules.push(rule.clone());
            }
        }
        all.cross_namespace |= other.cross_namespace;
        all.webhooks.extend(other.webhooks.iter().filter(|it| !self.webhooks.contains(it)).cloned());
        all.apis.extend(other.apis.iter().filter(|it| !self.apis.contains(it)).cloned());
        all.remote.extend(&other.remote);
        all
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::policy::grants::{
        Scope, Verbs,
        tests::{granting, reading_in},
    };

    #[test]
    fn revealing_is_a_right_of_its_own_and_as_narrow_as_its_rule() {
        let using = |rule| Grants { secrets: SecretAccess::Use, ..granting(vec![rule]) };
        let all = Rule::on("", "secrets", Verbs::READ);
        let one =
            Rule { resource_names: vec!["s".into()], namespaces: vec!["a".into()], reveal_data: true, ..all.clone() };
        let (blind, seeing) = (using(all), using(one));
        assert_eq!(
            seeing.beyond(&blind).lines(),
            ["get,list,watch on secrets named s in a (the hook sees their data)"]
        );
        let both = blind.union(&seeing);
        assert!(seeing.beyond(&both).is_empty());
        let asked = [("a", "s"), ("a", "t"), ("b", "s"), ("a", "")];
        assert_eq!(
            asked.map(|(namespace, name)| both.reveals(&Scope::new(namespace, name))),
            [true, false, false, false]
        );
    }

    #[test]
    fn only_missing_verbs_are_listed() {
        let wanted = granting(vec![Rule::on("apps", "deployments", Verbs::CONTRIBUTE), reading_in("a")]);
        let held = granting(vec![Rule::on("*", "*", Verbs::READ)]);
        assert_eq!(wanted.beyond(&held).lines(), ["patch on deployments.apps"]);
        assert_eq!(held.beyond(&wanted).lines(), ["get,list,watch on *.*"]);
    }
}
