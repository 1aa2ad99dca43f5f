use rehook_core::{
    object::{ApiKind, ObjectId, ObjectRef, ServedKind, claim::Claimant, labels, live::Live, manifest},
    ownership::{target, target::Target},
    policy::{
        description::Description,
        grants::{Grants, Rule, SecretAccess},
    },
    result::{
        desired::{Child, Condition, Desired, Generator, Intent, Truth},
        report::Report,
        validate::{Context, validate},
    },
};
use serde_json::json;

/// Whatever a valid result writes names the object that was checked, in the parent's namespace, and is marked.
pub fn hook_output(input: &[u8]) -> bool {
    let desired = result_of(&String::from_utf8_lossy(input));
    let metadata = json!({ "name": "p", "namespace": "n", "uid": "1" });
    let parent = Live::new(json!({ "apiVersion": "a.example/v1", "kind": "Parent", "metadata": metadata }));
    let grants = Grants { rules: vec![Rule::on("*", "*", &["*"])], secrets: SecretAccess::Use, ..Grants::default() };
    let kinds = |api_version: &str, kind: &str| {
        let api = ApiKind::new(api_version, kind, &format!("{}s", kind.to_lowercase()));
        Some(ServedKind { api, namespaced: kind != "Namespace" })
    };
    let context = Context { parent: &parent.id, grants: &grants, declared: &Description::default(), kinds: &kinds };
    let (Ok(_), Ok(valid)) = (Report::of(&desired, &parent.id, &grants), validate(&desired, &context)) else {
        return false;
    };

    for normal in valid.manifests() {
        let (_, mut again) = manifest::parse(&normal.to_string(), false).unwrap();
        manifest::normalise(&mut again, "n").unwrap();
        assert_eq!(again.get("metadata"), normal.get("metadata"));
    }
    let claimant = Claimant::new("fuzz", &parent);
    for child in &valid.children {
        let Some(first) = Target::new(child, &claimant, &Default::default(), &[], None) else { continue };
        assert!(child.id.namespace == "n" && labels::is_object_name(&child.id.name), "{}", child.id);
        // The server may hand back whatever the hook wrote.
        let live = Live::new(first.manifest.clone());
        target::readiness_of(child, &live);
        let second = Target::new(child, &claimant, &Default::default(), &[], Some(&live)).unwrap();
        for target in [first, second] {
            assert_eq!(ObjectId::of(&target.manifest), child.id);
            assert_eq!(target.manifest["metadata"]["annotations"][target.claim.key()], target.claim.to_annotation());
        }
    }
    true
}

/// Each line is a letter, which stands for a function of the contract, and that function's text.
fn result_of(script: &str) -> Desired {
    let mut desired = Desired::default();
    for (letter, text) in script.lines().filter_map(|line| line.split_at_checked(1)) {
        let (key, value) = text.split_once('=').unwrap_or((text, ""));
        let (text, key, value) = (text.to_owned(), key.to_owned(), value.to_owned());
        let named = |name| ObjectRef { api_version: "v1".into(), kind: "ConfigMap".into(), namespace: None, name };
        let child = |intent| Child { intent, options: Default::default() };
        match (letter, desired.children.last_mut().map(|child| &mut child.options)) {
            ("A", _) => desired.children.push(child(Intent::Apply(text))),
            ("C", _) => desired.children.push(child(Intent::Contribute(text))),
            ("K", _) => desired.children.push(child(Intent::Keep(named(text)))),
            ("S", _) => desired.status = Some(text),
            ("L", _) => drop(desired.labels.insert(key, value)),
            ("T", _) => {
                desired.conditions.push(Condition { type_: key, status: Truth::True, reason: value, message: text })
            }
            ("I", Some(options)) => options.initial_only.push(text),
            ("O", Some(options)) => options.owned_by = Some(named(text)),
            ("H", Some(options)) => options.shared = true,
            ("P", Some(options)) => options.generate.push(Generator::Password { key, length: value.len() as u32 }),
            _ => {}
        }
    }
    desired
}
