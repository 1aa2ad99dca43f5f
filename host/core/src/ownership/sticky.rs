//! Fields of built-in kinds that the server puts back when an apply drops them.

use serde_json::Value;

use crate::object::{
    group_of, is_custom_group,
    live::{Live, Part},
    text_at,
    workload::pod_spec_pointer,
};

/// The server copies each of these into the other, and the first wins.
const ACCOUNT_FIELDS: [&str; 2] = ["serviceAccountName", "serviceAccount"];

/// Has a request name the Pods' ServiceAccount, or none, in the ways that the server would otherwise overrule.
pub fn restate_account(request: &mut Value, live: Option<&Live>, manager: &str) {
    let is_built_in = !is_custom_group(group_of(text_at(request, "/apiVersion")));
    let (Some(place), Some(live)) = (pod_spec_pointer(request).filter(|_| is_built_in), live) else { return };
    let account = |object: &Value| {
        let spec = object.pointer(place)?;
        ACCOUNT_FIELDS.iter().find_map(|field| spec[field].as_str().filter(|name| !name.is_empty())).map(str::to_owned)
    };
    let wanted = match account(request) {
        Some(wanted) => wanted,
        // A Pod gets `default` from admission, and could not be rid of it.
        None if account(&live.applied_by(manager, Part::Main))
            .is_some_and(|old| old != "default" || live.id.kind != "Pod") =>
        {
            String::new()
        }
        None => return,
    };
    if let Some(spec) = request.pointer_mut(place).filter(|spec| spec[ACCOUNT_FIELDS[0]] != wanted || wanted.is_empty())
    {
        ACCOUNT_FIELDS.iter().for_each(|field| spec[field] = wanted.clone().into());
    }
}

/// Whether a headless Service is to get an address. The server would accept that, and leave it headless.
pub fn drops_headlessness(manifest: &Value, live: &Live, manager: &str) -> bool {
    live.id.is("", "Service")
        && text_at(manifest, "/spec/clusterIP").is_empty()
        && text_at(manifest, "/spec/clusterIPs/0").is_empty()
        && manifest["spec"]["type"] != "ExternalName"
        && ["/spec/clusterIP", "/spec/clusterIPs/0"]
            .iter()
            .any(|at| text_at(&live.applied_by(manager, Part::Main), at) == "None")
}
