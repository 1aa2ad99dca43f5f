//! The names that rehook leaves in a cluster. Stored objects depend on them, so they never change.

use crate::digest::fingerprint;

/// The API group of the host's own resources.
pub const HOST_GROUP: &str = "rehook.dev";
/// Where the host runs, and where modules are stored.
pub const HOST_NAMESPACE: &str = "rehook-system";
/// Where the plugins' ServiceAccounts live.
pub const ACCOUNTS_NAMESPACE: &str = "rehook-plugins";

/// The Secret in [`HOST_NAMESPACE`] that holds the host's key.
pub const KEY_SECRET: &str = "rehook-key";
/// The Secret in [`HOST_NAMESPACE`] that holds the authority of the webhooks' certificates.
pub const WEBHOOK_CA_SECRET: &str = "rehook-webhook-ca";

/// The field manager for children and for status.
pub const FIELD_MANAGER: &str = "rehook";
/// The field manager for [`AWAITED_BY_ANNOTATION`].
pub const ADOPTER_MANAGER: &str = "rehook-adopter";
/// The field manager for what the host notes on a parent.
pub const NOTES_MANAGER: &str = "rehook-notes";
/// The field manager for what `rehook install` applies.
pub const INSTALL_MANAGER: &str = "rehook-install";
/// The field manager for the webhooks that are in force, and for a CRD's conversion.
pub const WEBHOOKS_MANAGER: &str = "rehook-webhooks";

/// On a child that has one parent, for people to select by. The host does not rely on it.
pub const PARENT_UID_LABEL: &str = "rehook.dev/parent-uid";
/// With a hash of the plugin and the parent's UID appended, the annotation that holds a claim on a child.
pub const CLAIM_PREFIX: &str = "claim.rehook.dev/";
/// On a shared child: the hash of the manifest that was applied last.
pub const SHARED_ANNOTATION: &str = "rehook.dev/shared";
/// On a retained object: the parent that let it go, whose namesake may take it back.
pub const RELEASED_BY_ANNOTATION: &str = "rehook.dev/released-by";
/// On a static manifest: lines for the operator to read before granting anything.
pub const NOTICE_ANNOTATION: &str = "rehook.dev/notice";
/// On a Secret that was taken over: the keys whose values stay, whatever the hook states.
pub const KEEP_VALUES_ANNOTATION: &str = "rehook.dev/keep-values";
/// The owner references that a takeover removed, as JSON.
pub const FORMER_OWNERS_ANNOTATION: &str = "rehook.dev/former-owners";
/// On a Secret: the value of [`ROTATE_ANNOTATION`] that was last acted on.
pub const ROTATED_ANNOTATION: &str = "rehook.dev/rotated";
/// On a Secret: a new value has its generated values made again.
pub const ROTATE_ANNOTATION: &str = "rehook.dev/rotate";
/// On a Secret: the hosts that it may be sent to as a login, separated by commas.
pub const LOGIN_HOSTS_ANNOTATION: &str = "rehook.dev/login-hosts";
/// On a parent: while this is `true`, it leaves a public seed even if its children then change.
pub const RESEED_ANNOTATION: &str = "rehook.dev/reseed";
/// On a child: another parent that waits to adopt it.
pub const AWAITED_BY_ANNOTATION: &str = "rehook.dev/awaited-by";
/// On a parent: its UID, once it has been seen with `--cascade=foreground`.
pub const FOREGROUND_ANNOTATION: &str = "rehook.dev/foreground";
/// On a parent: while this is `true`, its hooks do not run and its children are left alone.
pub const SUSPEND_ANNOTATION: &str = "rehook.dev/suspend";
/// On a parent: the key of an action to forget, so that it is performed again. The host takes it off.
pub const RETRY_ACTION_ANNOTATION: &str = "rehook.dev/retry-action";
/// On a converted object, with a hash appended: a field of another version that has no place in this one.
pub const KEPT_PREFIX: &str = "rehook.dev/kept-";
/// On a Lease: where the API server reaches its holder, if that is not through the chart's Service.
pub const WEBHOOK_URL_ANNOTATION: &str = "rehook.dev/webhook-url";
/// On a parent or a Plugin: a new value asks for a reconcile now.
pub const RECONCILE_ANNOTATION: &str = "rehook.dev/reconcile";
/// On a parent. It changes with each push for a served object, which tells every replica to read again.
pub const PUSHED_ANNOTATION: &str = "rehook.dev/pushed";

/// On what `install` applies: the Plugin that it belongs to.
pub const INSTALLED_FOR_LABEL: &str = "rehook.dev/installed-for";
/// On a Plugin: the shard whose host serves it.
pub const SHARD_LABEL: &str = "rehook.dev/shard";
/// On a Plugin: holds it until its parents' finalizers are released.
pub const PLUGIN_FINALIZER: &str = "rehook.dev/release-parents";
/// On a Plugin: the tokens of the losses that may go ahead, or the id of the rollout that is held for them.
pub const APPROVE_ANNOTATION: &str = "rehook.dev/approve";
/// On a Plugin: the id of the rollout to stop.
pub const ABORT_ANNOTATION: &str = "rehook.dev/abort";
/// On a Plugin: the id of the failed rollout to try again.
pub const RETRY_ANNOTATION: &str = "rehook.dev/retry";
/// On a Plugin: the paused step to go on from, as `ID/STEP`.
pub const RESUME_ANNOTATION: &str = "rehook.dev/resume";
/// On a Plugin: the one swap that needs no rehearsal and no canary.
pub const IMMEDIATE_ANNOTATION: &str = "rehook.dev/immediate";

/// Ends the name of a plugin's [`installer`].
pub const INSTALLER_SUFFIX: &str = ".installer";

const CHILD_LABEL_PREFIX: &str = "plugin.rehook.dev/";

/// Whether a label or annotation key is one that no hook writes. Whole prefixes are, so that a later release can add
/// marks without taking a key from any plugin.
pub fn is_reserved_key(key: &str) -> bool {
    let prefixes = ["rehook.dev/", CLAIM_PREFIX, CHILD_LABEL_PREFIX];
    key != ROTATE_ANNOTATION && prefixes.iter().any(|prefix| key.starts_with(prefix))
}

pub fn is_host_namespace(namespace: &str) -> bool {
    namespace == HOST_NAMESPACE || namespace == ACCOUNTS_NAMESPACE
}

/// A Plugin's name, shortened if need be to fit a label's key or value.
pub fn plugin_id(plugin: &str) -> String {
    const MAX: usize = 63;
    if plugin.len() <= MAX {
        return plugin.to_owned();
    }
    let hash = fingerprint(plugin);
    // In a name, a dash may not follow a dot.
    format!("{}-{hash}", plugin[..plugin.floor_char_boundary(MAX - hash.len() - 1)].trim_end_matches('.'))
}

/// The label that narrows a plugin's watches to its children. The name is in the key so that plugins can share a child.
pub fn child_label(plugin: &str) -> String {
    format!("{CHILD_LABEL_PREFIX}{}", plugin_id(plugin))
}

pub fn parent_finalizer(plugin: &str) -> String {
    format!("finalizer.rehook.dev/{}", plugin_id(plugin))
}

/// On a parent: its UID, once the plugin's `finalize` hook has finished with it.
pub fn finalized_annotation(plugin: &str) -> String {
    format!("rehook.dev/finalized-{}", fingerprint(plugin))
}

/// On a parent: the Jobs that have run. It follows a parent to another Plugin, so only an attached one has its own.
pub fn finished_jobs_annotation(attached_plugin: Option<&str>) -> String {
    parent_note("finished-jobs", attached_plugin)
}

/// On a parent: how its actions turned out.
pub fn actions_annotation(attached_plugin: Option<&str>) -> String {
    parent_note("actions", attached_plugin)
}

/// On a parent: the manifests of the children that wait for their turn in a rolling group.
pub fn rolling_annotation(attached_plugin: Option<&str>) -> String {
    parent_note("rolling", attached_plugin)
}

fn parent_note(name: &str, attached_plugin: Option<&str>) -> String {
    format!("rehook.dev/{name}{}", attached_plugin.map(|it| format!("-{}", fingerprint(it))).unwrap_or_default())
}

/// The field manager for the labels and annotations that a hook sets on its parent, which may itself be a child.
pub fn parent_manager(plugin: &str) -> String {
    format!("rehook-parent/{}", plugin_id(plugin))
}

/// The Lease that a shard's hosts compete for. A label's value may hold characters that an object's name may not.
pub fn lease(shard: Option<&str>) -> String {
    match shard {
        None => "rehook".to_owned(),
        Some(shard) if shard.bytes().all(|c| matches!(c, b'a'..=b'z' | b'0'..=b'9' | b'-')) => {
            format!("rehook-{shard}")
        }
        Some(shard) => format!("rehook.{}", fingerprint(shard)),
    }
}

/// The Service in front of a shard's webhooks.
pub fn webhook_service(shard: Option<&str>) -> String {
    match shard.map(|shard| (shard, format!("rehook-webhooks-{shard}"))) {
        None => "rehook-webhooks".to_owned(),
        Some((_, name)) if name.len() <= 63 && lease(shard).starts_with("rehook-") => name,
        Some((shard, _)) => format!("rehook-webhooks-{}", fingerprint(shard)),
    }
}

/// The ExternalName Service through which a plugin's APIService reaches a host outside the cluster.
pub fn outside_service(plugin: &str) -> String {
    format!("rehook-api-{}", fingerprint(plugin))
}

/// The name of a plugin's ValidatingWebhookConfiguration, and of its MutatingWebhookConfiguration.
pub fn webhook_configuration(plugin: &str) -> String {
    format!("rehook-{}", plugin_id(plugin))
}

/// The user that the host acts as for a plugin.
pub fn account_user(plugin: &str) -> String {
    format!("system:serviceaccount:{ACCOUNTS_NAMESPACE}:{plugin}")
}

/// The account that the host stages a plugin's CRDs as. No hook runs as it, and no such ServiceAccount need exist.
pub fn installer(plugin: &str) -> String {
    format!("{}{INSTALLER_SUFFIX}", plugin_id(plugin))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_hosts_prefixes_are_reserved_whole() {
        for key in [PARENT_UID_LABEL, SUSPEND_ANNOTATION, "rehook.dev/not-yet-used", "claim.rehook.dev/a"] {
            assert!(is_reserved_key(key), "{key}");
        }
        for key in [ROTATE_ANNOTATION, "plugins.rehook.dev/config-hash", "example.com/rehook.dev"] {
            assert!(!is_reserved_key(key), "{key}");
        }
    }

    #[test]
    fn long_plugin_names_fit_a_label_and_stay_distinct() {
        let (a, b) = (plugin_id(&"a".repeat(253)), plugin_id(&"a".repeat(252)));
        assert_eq!((a.len(), b.len()), (63, 63));
        assert_ne!(a, b);
        assert!(crate::object::labels::is_dns_name(&plugin_id(&"a.".repeat(100))));
        assert_eq!(plugin_id("webapp"), "webapp");
    }
}
