//! Which values an apply would take from a Secret.

use rehook_core::{
    digest::fingerprint,
    names,
    object::{
        claim::Claim,
        live::{Live, Part},
    },
    ownership::adoption::RESTORED_MANAGER,
    result::{
        desired::{CertificateUsage, Generator},
        validate::Wanted,
    },
};

use crate::generate::holds_authority;

/// The keys of a Secret whose generated values the apply would drop or replace. To issue a certificate again loses
/// nothing, unless an authority's key goes with it.
pub fn lost_values(child: &Wanted, live: &Live, claim: &Claim) -> Vec<String> {
    let Some(manifest) = child.manifest() else { return Vec::new() };
    let asked = &manifest["metadata"]["annotations"][names::ROTATE_ANNOTATION];
    let secret = std::cell::LazyCell::new(|| live.value());
    let is_rotated = child.options.rotate_on.as_ref().is_some_and(|token| Some(fingerprint(token)) != claim.rotation)
        || (asked.is_string() && *asked != secret["metadata"]["annotations"][names::ROTATED_ANNOTATION]);
    let is_leaf =
        |it: &Generator| matches!(it, Generator::Certificate(request) if request.usage != CertificateUsage::Authority);
    let is_lost = |key: &String| {
        let is_initial = || child.options.initial_only.contains(&format!("/data/{key}"));
        let is_replaced = match child.options.generate.iter().find(|it| it.keys().contains(&&**key)) {
            Some(generator) => is_rotated || (key == "tls.key" && is_leaf(generator) && holds_authority(&secret)),
            None => manifest["data"][key] != secret["data"][key] && !is_initial(),
        };
        is_replaced && !secret["data"][key].is_null()
    };
    // Where the claim does not say, any value may be a generated one. A restore leaves no record of who wrote which.
    let applied = || {
        let is_restored = !live.updated_by(RESTORED_MANAGER).is_empty();
        let applied = if is_restored { live.value() } else { live.applied_by(&claim.manager(), Part::Main) };
        applied["data"].as_object().into_iter().flat_map(|data| data.keys().cloned()).collect()
    };
    claim.generated.clone().unwrap_or_else(applied).into_iter().filter(is_lost).collect()
}

/// As [`lost_values`], for the values that the hook stated itself. Any of those may be random.
pub fn lost_stated_values<'a>(child: &Wanted, live: &Live, claim: &'a Claim) -> impl Iterator<Item = String> + use<'a> {
    let mut all = lost_values(child, live, &Claim { generated: None, ..claim.clone() });
    all.retain(|key| child.options.compose.iter().all(|(composed, _)| composed != key));
    all.into_iter().filter(|key| !claim.generated.iter().flatten().any(|generated| generated == key))
}
