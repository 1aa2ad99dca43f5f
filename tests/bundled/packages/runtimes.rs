//! What runs for an active revision.

use super::*;

fn runtime_config(s: &Setting, name: &str, spec: Value) -> Object {
    let api = "pkg.crossplane.io/v1beta1";
    s.t.apply(
        json!({ "apiVersion": api, "kind": "DeploymentRuntimeConfig", "metadata": { "name": name }, "spec": spec }),
    )
}

pub fn a_function_gets_its_service_certificate_and_deployment(s: &Setting) {
    let mut described = meta("Function", "function-f", json!({ "crossplane": { "version": ">=v1.14.0-0" } }));
    described["metadata"]["labels"] = json!({ "tier": "gold" });
    described["metadata"]["annotations"] = json!({ "meta.crossplane.io/license": "MIT" });
    // With no base layer, the file comes from the flattened image.
    let layers = [layer("overwritten: ["), layer(&stream(&[described, crd("Input")]))];
    let digest = s.public.push_image("acme/f", "v1.2.3", &layers, &[]).unwrap();
    let function = s.t.apply(json!({
        "apiVersion": "pkg.crossplane.io/v1beta1", "kind": "Function", "metadata": { "name": "f" },
        "spec": { "package": "acme/f:v1.2.3", "commonLabels": { "team": "a" } },
    }));

    let revision = s.wait_healthy(&function);
    assert_eq!(revision.name, format!("f-{}", &digest.hex()[..12]));
    assert_eq!(revision.at("/status/endpoint"), "dns:///f.crossplane-system:9443");
    assert_eq!(revision.at("/status/objectRefs/0/name"), "inputs.acme.example");
    assert_eq!(revision.at("/metadata/labels/tier"), "gold");
    assert_eq!(revision.at("/metadata/annotations/meta.crossplane.io~1license"), "MIT");
    assert_eq!(definition("inputs.acme.example").at("/metadata/labels/team"), "a");
    tls::assert_serves(&runtime("Secret", "f-tls-server"), "f", None);
    assert!(!runtime("Secret", "f-tls-client").exists());

    let selector = json!({ "pkg.crossplane.io/revision": revision.name, "pkg.crossplane.io/function": "f" });
    let service = runtime("Service", "f").at("/spec");
    assert_eq!((&service["clusterIP"], &service["selector"]), (&json!("None"), &selector));
    assert_eq!(service["ports"], json!([{ "name": "grpc", "protocol": "TCP", "port": 9443, "targetPort": 9443 }]));
    let deployment = runtime("Deployment", &revision.name).at("/spec");
    let (pod, container) = (&deployment["template"]["spec"], &deployment["template"]["spec"]["containers"][0]);
    assert_eq!((&deployment["selector"]["matchLabels"], &deployment["replicas"]), (&selector, &json!(1)));
    assert_eq!(container["image"], "xpkg.upbound.io/acme/f:v1.2.3");
    assert_eq!(container["env"], json!([{ "name": "TLS_SERVER_CERTS_DIR", "value": "/tls/server" }]));
    assert_eq!(container["securityContext"]["allowPrivilegeEscalation"], false);
    assert_eq!(pod["securityContext"], json!({ "runAsNonRoot": true, "runAsUser": 2000, "runAsGroup": 2000 }));
    assert_eq!(pod["volumes"][0]["secret"]["secretName"], "f-tls-server");
    assert_eq!(pod["serviceAccountName"], revision.name);
    assert_eq!(owners(&runtime("ServiceAccount", &revision.name).get()), [format!("{}*", revision.name)]);
}

pub fn a_runtime_config_shapes_every_object(s: &Setting) {
    for tag in ["v1", "v2"] {
        s.push("shaped", tag, &[meta("Function", "shaped", json!({ "image": format!("acme/runtime:{tag}") }))]);
    }
    let function = s.package(
        "Function",
        "shaped",
        json!({ "package": "acme/shaped:v1", "runtimeConfigRef": { "name": "shape" } }),
    );
    wait_message(&function, "Healthy", "DeploymentRuntimeConfig shape does not exist");

    let scratch = json!([{ "name": "scratch", "mountPath": "/scratch" }]);
    let containers = json!([
        { "name": "helper", "image": "helper:1", "volumeMounts": scratch },
        { "name": "package-runtime", "resources": { "limits": { "cpu": 1 } }, "volumeMounts": scratch },
    ]);
    let pod = json!({ "containers": containers, "volumes": [{ "name": "scratch", "emptyDir": {} }] });
    let template = json!({ "metadata": { "labels": { "pod": "yes" } }, "spec": pod });
    let config = runtime_config(
        s,
        "shape",
        json!({
            "serviceAccountTemplate": { "metadata": { "name": "own-account", "labels": { "account": "yes" } } },
            "serviceTemplate": { "metadata": { "name": "own-service" } },
            "deploymentTemplate": { "metadata": { "name": "own-deployment" }, "spec": { "replicas": 2, "selector": {}, "template": template } },
        }),
    );

    let first = s.wait_healthy(&function);
    assert_eq!(first.at("/status/endpoint"), "dns:///own-service.crossplane-system:9443");
    tls::assert_serves(&runtime("Secret", "shaped-tls-server"), "own-service", None);
    let (account, deployment) = (runtime("ServiceAccount", "own-account"), runtime("Deployment", "own-deployment"));
    assert_eq!(account.at("/metadata/labels/account"), "yes");
    assert_eq!(deployment.at("/spec/replicas"), 2);
    assert_eq!(deployment.at("/spec/template/metadata/labels/pod"), "yes");
    let pod = deployment.at("/spec/template/spec");
    assert_eq!((&pod["serviceAccountName"], &pod["containers"][1]["name"]), (&json!("own-account"), &json!("helper")));
    assert_eq!(pod["containers"][0]["image"], "xpkg.upbound.io/acme/runtime:v1");
    assert_eq!(pod["containers"][0]["resources"]["limits"]["cpu"], "1");
    assert_eq!(pod["containers"][0]["volumeMounts"].as_array().unwrap().len(), 2);

    // The successor needs the same names.
    let (uid, image) = (account.uid(), "/spec/template/spec/containers/0/image");
    function.set("/spec/package", json!("acme/shaped:v2"));
    s.wait_healthy(&function);
    assert_eq!((deployment.at(image), account.uid()), (json!("xpkg.upbound.io/acme/runtime:v2"), uid));

    config.set("/spec/deploymentTemplate/spec/template/spec/containers/1/image", json!("acme/verbatim:1"));
    deployment.wait_for(image, "acme/verbatim:1");
    function.delete();
    deployment.wait_gone();
    account.wait("is left to its user", |it| owners(it).is_empty());
}

pub fn an_external_account_is_not_made_and_an_unavailable_deployment_is_unhealthy(s: &Setting) {
    s.t.apply(json!({ "apiVersion": "v1", "kind": "ServiceAccount", "metadata": { "name": "external", "namespace": NAMESPACE } }));
    let pod = json!({ "serviceAccountName": "external" });
    runtime_config(s, "external", json!({ "deploymentTemplate": { "spec": { "template": { "spec": pod } } } }));
    s.push("stuck", "never-ready", &[meta("Provider", "stuck", json!({}))]);
    let spec = json!({ "package": "acme/stuck:never-ready", "runtimeConfigRef": { "name": "external" } });
    let provider = s.package("Provider", "stuck", spec);

    let revision = s.current_revision(&provider);
    for object in [&revision, &provider] {
        wait_message(object, "Healthy", &format!("Deployment {}: it is not Available: ", revision.name));
        wait_condition(object, "Healthy", "False", "UnhealthyPackageRevision");
        assert_eq!(object.condition("Ready")["status"], "False");
    }
    assert_eq!(runtime("Deployment", &revision.name).at("/spec/template/spec/serviceAccountName"), "external");
    assert!(!runtime("ServiceAccount", &revision.name).exists());
    assert!(owners(&runtime("ServiceAccount", "external").get()).is_empty());
}
