//! From one revision to the next.

use super::*;

const WEBHOOK_KINDS: [&str; 2] = ["ValidatingWebhookConfiguration", "MutatingWebhookConfiguration"];

fn push_provider(s: &Setting, tag: &str, extra: &[Value]) {
    let rules = json!([{ "apiGroups": [""], "resources": ["pods"], "verbs": ["get"] }]);
    let controller =
        json!({ "controller": { "image": format!("r.example/cloud:{tag}"), "permissionRequests": rules } });
    let always = [meta("Provider", "provider-cloud", controller), crd("Bucket"), converting_crd("Disk")];
    s.push("cloud", tag, &[&always, &WEBHOOK_KINDS.map(webhooks)[..], extra].concat());
}

pub fn a_provider_is_upgraded_rolled_back_pruned_and_deleted(s: &Setting) {
    push_provider(s, "v1", &[]);
    push_provider(s, "v2", &[crd("Queue")]);
    push_provider(s, "v3", &[]);
    let provider = s.package("Provider", "cloud", json!({ "package": "acme/cloud:v1" }));
    let first = s.wait_healthy(&provider);
    assert_runs_as_a_provider(s, &first);
    let bucket =
        s.t.apply(json!({ "apiVersion": "acme.example/v1", "kind": "Bucket", "metadata": { "name": "data" } }));
    let (secret, service) = (runtime("Secret", "cloud-tls-server"), runtime("Service", "cloud"));
    let (buckets, queues) = (definition("buckets.acme.example"), definition("queues.acme.example"));
    let lasting = || [bucket.uid(), buckets.uid(), service.uid(), secret.at("/data")];
    let before = lasting();
    let move_to = |tag: &str, from: &Object, number: u32| {
        provider.set("/spec/package", json!(format!("acme/cloud:{tag}")));
        let to = s.wait_healthy(&provider);
        runtime("Deployment", &from.name).wait_gone();
        assert!(runtime("ServiceAccount", &from.name).exists() && runtime("Deployment", &to.name).exists());
        assert_eq!((from.at("/spec/desiredState"), to.at("/spec/revision")), (json!("Inactive"), json!(number)));
        assert_eq!(owners(&buckets.get()), ["cloud".to_owned(), format!("{}*", to.name)]);
        assert_eq!(service.at("/spec/selector/pkg.crossplane.io~1revision"), to.name);
        assert_eq!(lasting(), before);
        to
    };

    let second = move_to("v2", &first, 2);
    wait_condition(&first, "Healthy", "True", "HealthyPackageRevision");
    assert_eq!(first.at("/status/objectRefs/0/name"), buckets.name);
    assert_eq!(move_to("v1", &second, 3).name, first.name);
    assert_eq!(owners(&queues.get()), ["cloud", &second.name]);

    // Of three revisions the lowest-numbered goes, and the CRD that only it had stays with the package.
    let third = move_to("v3", &first, 4);
    second.wait_gone();
    runtime("ServiceAccount", &second.name).wait_gone();
    assert!(first.exists());
    assert_eq!(owners(&queues.get()), ["cloud"]);
    assert_eq!(lasting(), before);

    provider.delete();
    for object in [&third, &first, &runtime("Deployment", &third.name), &buckets, &queues, &service, &secret] {
        object.wait_gone();
    }
    assert!(runtime("Secret", "crossplane-root-ca").exists());
}

fn assert_runs_as_a_provider(s: &Setting, revision: &Object) {
    let secret = runtime("Secret", "cloud-tls-server");
    tls::assert_serves(&secret, "cloud", Some(&runtime("Secret", "cloud-tls-client")));
    assert_eq!(secret.at("/data/ca.crt"), runtime("Secret", "crossplane-root-ca").at("/data/tls.crt"));
    let client_config = |path| {
        let service = json!({ "name": "cloud", "namespace": NAMESPACE, "port": 9443, "path": path });
        json!({ "service": service, "caBundle": secret.at("/data/tls.crt") })
    };
    assert_eq!(definition("disks.acme.example").at("/spec/conversion/webhook/clientConfig"), client_config("/convert"));
    for kind in WEBHOOK_KINDS {
        let webhooks = s.t.object("admissionregistration.k8s.io/v1", kind, "crossplane-provider-cloud");
        assert_eq!(webhooks.at("/webhooks/0/clientConfig"), client_config("/check"));
    }

    assert_eq!(revision.at("/status/permissionRequests/0/resources"), json!(["pods"]));
    assert_ne!(runtime("Service", "cloud").at("/spec/clusterIP"), "None");
    let pod = runtime("Deployment", &revision.name).at("/spec/template");
    let container = &pod["spec"]["containers"][0];
    let names = |list: &Value| list.as_array().unwrap().iter().map(|item| item["name"].clone()).collect::<Vec<_>>();
    assert_eq!(pod["metadata"]["labels"]["pkg.crossplane.io/provider"], "provider-cloud");
    assert_eq!(pod["metadata"]["annotations"]["prometheus.io/port"], "8080");
    assert_eq!(container["image"], "r.example/cloud:v1");
    assert_eq!(names(&container["ports"]), ["metrics", "webhook"]);
    assert_eq!(
        names(&container["env"]),
        ["TLS_SERVER_CERTS_DIR", "TLS_CLIENT_CERTS_DIR", "POD_NAMESPACE", "ESS_TLS_CERTS_DIR", "WEBHOOK_TLS_CERT_DIR"]
    );
}

pub fn manual_activation_is_left_to_the_user(s: &Setting) {
    for tag in ["v1", "v2"] {
        s.push("by-hand", tag, &[meta("Function", "by-hand", json!({ "image": format!("by-hand:{tag}") }))]);
    }
    let function = s.package("Function", "by-hand", json!({ "package": "acme/by-hand:v1" }));
    let first = s.wait_healthy(&function);
    function.set("/spec/revisionActivationPolicy", json!("Manual"));
    s.wait_healthy(&function);

    function.set("/spec/package", json!("acme/by-hand:v2"));
    let remedy = wait_condition(&function, "Installed", "False", "InactivePackageRevision");
    let second = s.current_revision(&function);
    assert_mentions(&remedy, &[&second.name, "desiredState"]);
    runtime("Deployment", &first.name).wait_gone();
    s.t.pass(&second);
    assert_eq!([first.at("/spec/desiredState"), second.at("/spec/desiredState")], ["Inactive", "Inactive"]);
    assert!(!runtime("Deployment", &second.name).exists());

    second.set("/spec/desiredState", json!("Active"));
    s.wait_healthy(&function);
    s.t.pass(&function);
    assert_eq!(second.at("/spec/desiredState"), "Active");
    assert!(runtime("Deployment", &second.name).exists());
}
