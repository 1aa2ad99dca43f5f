//! Each function returns one family of results.

use std::time::Duration;

use rehook_sdk::{Authorship, Certificate, CertificateUsage, KeyAlgorithm, NewCommit, WriteOutcome, prelude::*};

use crate::spec_url;

pub fn config_map(name: &str) -> Value {
    json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": { "name": name }, "data": { "name": name } })
}

fn reference(name: &str) -> ObjectRef {
    ObjectRef::new("v1", "ConfigMap", name)
}

pub fn children(wanted: &mut Desired) -> Result {
    wanted.apply(config_map("late")).in_stage(2).ready_when_condition("Available").set_disposal(Disposal::Delete);
    wanted.apply(config_map("plain"));
    wanted.apply(config_map("retained")).ready_when_applied().set_disposal(Disposal::Retain).adopt();
    wanted.apply(config_map("shared")).share().set_readiness(Readiness::Ready);
    wanted
        .apply(config_map("owned"))
        .owned_by(reference("plain"))
        .also_owned_by(reference("retained"))
        .also_owned_by(reference("shared"));
    wanted.apply(config_map("pending")).set_readiness(Readiness::Pending("soon".into())).recreate();
    wanted.apply(config_map("failed")).set_readiness(Readiness::Failed("never".into())).take_slot("builds", 3);
    wanted
        .apply(config_map("loud"))
        .initial_only("/data/name")
        .emit_on(WriteOutcome::Created, Event::normal("Created", "made"))
        .emit_on(WriteOutcome::Updated, Event::normal("Updated", "changed"))
        .emit_on(WriteOutcome::CreateFailed, Event::warning("CreateFailed", "not made"))
        .emit_on(WriteOutcome::UpdateFailed, Event::warning("UpdateFailed", "not changed"));
    wanted.keep(reference("kept").in_namespace("other")).in_stage(1);
    let metadata = json!({ "name": "default", "labels": { "a": "b" } });
    wanted.contribute(json!({ "apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata })).in_stage(1);
    wanted.offer(reference("offered"));
    wanted.dispose(reference("spared"), Disposal::Retain);
    wanted.dispose(reference("doomed"), Disposal::Delete);
    Ok(())
}

pub fn secrets(wanted: &mut Desired) -> Result {
    let secret = |name: &str| json!({ "apiVersion": "v1", "kind": "Secret", "metadata": { "name": name } });
    let issued = |usage, name: &str, algorithm| {
        let mut certificate = Certificate::new(usage, name);
        certificate.issuer = Some("authority".into());
        certificate.valid_for = Duration::from_secs(3600);
        certificate.algorithm = algorithm;
        certificate
    };
    wanted
        .apply(secret("login"))
        .generate_password("password", 24)
        .generate_key_pair("id", "id.pub", KeyAlgorithm::Ed25519)
        .rotate_on("1");
    wanted.apply(secret("authority")).generate_certificate(Certificate::new(CertificateUsage::Authority, "root"));
    let mut server = issued(CertificateUsage::Server, "server", KeyAlgorithm::Rsa2048);
    server.dns_names = vec!["a.example".into(), "*.b.example".into()];
    wanted.apply(secret("server")).generate_certificate(server);
    wanted.apply(secret("client")).generate_certificate(issued(
        CertificateUsage::Client,
        "client",
        KeyAlgorithm::EcdsaP256,
    ));
    Ok(())
}

pub fn reports(seen: &Observed, wanted: &mut Desired) -> Result {
    let numbers = json!([0, -1, 1.5, 4_294_967_296_u64]);
    wanted.set_status(json!({ "text": "<é> & \u{1f600}\n", "numbers": numbers, "nested": { "yes": true } }));
    wanted.set_condition(Condition::new("Healthy", Truth::False, "Replaced"));
    wanted.set_condition(Condition::new("Healthy", Truth::True, "Fine"));
    wanted.set_condition(Condition::new("Degraded", Truth::False, "Whole").because("nothing is missing"));
    wanted.set_condition(Condition::new("Reachable", Truth::Unknown, "NotProbed"));
    wanted.set_label("example.com/kind", seen.parent_ref()?.kind);
    wanted.set_annotation("example.com/note", "a note");
    wanted.emit(Event::normal("Noted", "about the parent"));
    wanted.emit(Event::warning("Odd", "about another").about(reference("odd")));
    wanted.run_again_after(Duration::from_secs(30));
    wanted.run_again_after(Duration::from_secs(90));
    Ok(())
}

pub fn push(seen: &Observed, wanted: &mut Desired) -> Result {
    const OLD: &str = "fc0a33fe1dba39227fe1ac7a3675643be26957f5";
    let repository = seen.repository(&spec_url(seen)?);
    repository.log_in_with("login");
    let by = |message: &str| Authorship {
        name: "A".into(),
        email: "a@example.com".into(),
        time: 1_700_000_000,
        message: message.into(),
    };
    let push = wanted.push(&repository);
    let changes = vec![("a.txt".into(), Some(b"text".to_vec())), ("a.bin".into(), Some(vec![0, 255]))];
    let root = push.add_commit(NewCommit { parent: None, authorship: by("first"), changes });
    let next = push.add_commit(NewCommit {
        parent: Some(root),
        authorship: by("second"),
        changes: vec![("a.txt".into(), None)],
    });
    push.set_ref("refs/heads/new", None, Some(&next)).set_ref("refs/tags/old", Some(OLD), None);
    Ok(())
}
