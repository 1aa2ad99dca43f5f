//! The admission rules that a CRD cannot express, and the roles that go with them.

use rehook_sdk::prelude::*;

const GROUP: &str = "porch.kpt.dev";
const IS_PLUGIN: &str = "request.userInfo.username.startsWith('system:serviceaccount:rehook-plugins:')";
const IS_CASCADE: &str = "request.userInfo.username in ['system:kube-controller-manager', \
    'system:serviceaccount:kube-system:generic-garbage-collector', \
    'system:serviceaccount:kube-system:namespace-controller'] || has(namespaceObject.metadata.deletionTimestamp)";

pub fn manifests() -> Vec<Value> {
    [revisions(), resources(), roles()].concat()
}

fn revisions() -> [Value; 2] {
    let is_approval = "request.operation == 'UPDATE' && oldObject.spec.lifecycle == 'Proposed' \
        && object.spec.lifecycle == 'Published'";
    let may_approve = format!(
        "authorizer.group('{GROUP}').resource('packagerevisions').subresource('approval')\
         .namespace(request.namespace).name(request.name).check('update').allowed()"
    );
    policy(
        "packagerevisions",
        [
            (
                format!(
                    "request.operation != 'CREATE' || {IS_PLUGIN} \
                 || (object.spec.lifecycle == 'Draft' && !object.spec.discovered)"
                ),
                "a revision can only be created as a Draft, and without spec.discovered",
            ),
            (
                format!("!({is_approval}) || {may_approve}"),
                "publishing needs the permission to update packagerevisions/approval, which porch-approver has",
            ),
            (
                format!(
                    "!({is_approval}) || (oldObject.?status.?lifecycle.orValue('') == 'Proposed' \
                 && oldObject.?status.?observedGeneration.orValue(0) == oldObject.metadata.generation)"
                ),
                "the proposal is not in git yet; wait until the revision is Ready, and approve it then",
            ),
            (
                "request.operation != 'UPDATE' || !oldObject.?status.?commit.hasValue() \
             || object.spec.tasks == oldObject.spec.tasks"
                    .into(),
                "the tasks have run and cannot be changed; edit the PackageRevisionResources of a Draft",
            ),
            (
                "request.operation != 'UPDATE' || oldObject.spec.lifecycle in ['Draft', 'Proposed'] \
             || object.spec.readinessGates == oldObject.spec.readinessGates"
                    .into(),
                "a published revision cannot be changed; create a Draft with an edit task",
            ),
            (
                format!(
                    "request.operation != 'DELETE' || oldObject.spec.lifecycle != 'Published' \
                 || {IS_PLUGIN} || {IS_CASCADE}"
                ),
                "a Published revision cannot be deleted; set its lifecycle to DeletionProposed first",
            ),
        ],
    )
}

fn resources() -> [Value; 2] {
    let is_no_change = "request.operation != 'UPDATE' || object.spec == oldObject.spec";
    policy(
        "packagerevisionresources",
        [
            (
                format!("request.operation != 'CREATE' || {IS_PLUGIN}"),
                "the plugin creates this object; create a PackageRevision",
            ),
            (
                format!("{is_no_change} || {IS_PLUGIN} || oldObject.spec.lifecycle == 'Draft'"),
                "resources can only be edited in a Draft",
            ),
            (
                format!(
                    "{is_no_change} || {IS_PLUGIN} || (object.spec.lifecycle == oldObject.spec.lifecycle \
                 && object.spec.commit == oldObject.spec.commit \
                 && object.spec.replacesGeneration == oldObject.spec.replacesGeneration)"
                ),
                "only spec.resources can be edited; read the object again, and change that",
            ),
            (
                format!(
                    "{is_no_change} || !{IS_PLUGIN} || object.spec.replacesGeneration == oldObject.metadata.generation"
                ),
                "the resources have been edited since the plugin read them; that edit is committed first",
            ),
        ],
    )
}

fn policy<const N: usize>(resource: &str, rules: [(String, &str); N]) -> [Value; 2] {
    let name = format!("{resource}.{GROUP}");
    let manifest = |kind: &str, spec: Value| {
        let api_version = "admissionregistration.k8s.io/v1";
        json!({ "apiVersion": api_version, "kind": kind, "metadata": { "name": name }, "spec": spec })
    };
    let matched = json!({
        "apiGroups": [GROUP], "apiVersions": ["*"], "resources": [resource],
        "operations": ["CREATE", "UPDATE", "DELETE"],
    });
    let validations = Vec::from(rules.map(|(rule, message)| json!({ "expression": rule, "message": message })));
    let spec = json!({ "matchConstraints": { "resourceRules": [matched] }, "validations": validations });
    [
        manifest("ValidatingAdmissionPolicy", spec),
        manifest("ValidatingAdmissionPolicyBinding", json!({ "policyName": name, "validationActions": ["Deny"] })),
    ]
}

fn roles() -> [Value; 2] {
    let rule =
        |resource: &str, verbs: &[&str]| json!({ "apiGroups": [GROUP], "resources": [resource], "verbs": verbs });
    let role = |name: &str, rules: &[Value]| {
        let api_version = "rbac.authorization.k8s.io/v1";
        json!({ "apiVersion": api_version, "kind": "ClusterRole", "metadata": { "name": name }, "rules": rules })
    };
    let all = ["get", "list", "watch", "update", "patch", "create", "delete"];
    let (read, change) = (&all[..3], &all[..5]);
    [
        role("porch-editor", &[rule("packagerevisions", &all), rule("packagerevisionresources", change)]),
        role(
            "porch-approver",
            &[
                rule("packagerevisions", change),
                rule("packagerevisions/approval", &["update"]),
                rule("packagerevisionresources", read),
            ],
        ),
    ]
}
