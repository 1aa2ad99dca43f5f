//! The manifest of a build.

use rehook_sdk::prelude::*;

use crate::{
    api::Git,
    labels,
    plugin::Call,
    registry::{LOGIN_KEY, Registry},
    source::{Found, config_map_name},
    validate::Code,
};

/// The Dockerfile rides on the pod, so it cannot change under a build and needs no object of its own.
const DOCKERFILE: &str = "serverless.kyma-project.io/dockerfile";
const PACKAGE_SETTINGS: &str = "serverless-package-registry-config";

pub fn manifest(call: &Call, name: &str, found: &Found, registry: &Registry, destination: &str) -> Value {
    let language = found.spec.runtime.language;
    let mut args = vec![
        format!("--destination={destination}"),
        "--context=dir:///workspace".into(),
        "--dockerfile=/recipe/Dockerfile".into(),
        format!("--build-arg=base_image={}", found.spec.base_image),
    ];
    if registry.internal {
        let host = registry.push.split('/').next().unwrap_or_default();
        args.extend([format!("--insecure-registry={host}"), format!("--skip-tls-verify-registry={host}")]);
    }
    let recipe =
        json!({ "path": "Dockerfile", "fieldRef": { "fieldPath": format!("metadata.annotations['{DOCKERFILE}']") } });
    let mut volumes = vec![
        json!({ "name": "recipe", "downwardAPI": { "items": [recipe] } }),
        json!({ "name": "package-settings", "secret": { "secretName": PACKAGE_SETTINGS, "optional": true } }),
    ];
    let mut mounts = vec![mount("recipe", "/recipe"), mount("package-settings", "/package-settings")];
    if let Some(secret) = &registry.login {
        let items = json!([{ "key": LOGIN_KEY, "path": "config.json" }]);
        volumes.push(json!({ "name": "registry-login", "secret": { "secretName": secret, "items": items } }));
        mounts.push(mount("registry-login", "/registry-login"));
    }
    let part =
        |path: &str, part: &str| json!({ "name": "source", "mountPath": path, "subPath": part, "readOnly": true });
    let fetchers = match found.spec.code {
        Code::Inline(_) => {
            volumes.push(json!({ "name": "source", "configMap": { "name": config_map_name(call.function) } }));
            mounts.push(part(&format!("/workspace/src/{}", language.handler_file), "source"));
            mounts.push(part(&format!("/workspace/src/{}", language.dependencies_file), "dependencies"));
            None
        }
        Code::Git(git) => {
            let base_dir = git.base_dir.as_deref().unwrap_or_default().trim_matches('/');
            volumes.push(json!({ "name": "source", "emptyDir": {} }));
            volumes.extend(
                git.auth
                    .iter()
                    .map(|auth| json!({ "name": "git-login", "secret": { "secretName": auth.secret_name } })),
            );
            mounts.push(part("/workspace/src", format!("checkout/{base_dir}").trim_end_matches('/')));
            Some([fetcher(call, git, base_dir, found)])
        }
    };
    json!({
        "apiVersion": "batch/v1", "kind": "Job", "metadata": labels::metadata(call.function, name),
        "spec": {
            "backoffLimit": 0,
            "activeDeadlineSeconds": call.config.build_timeout_seconds,
            "template": {
                "metadata": {
                    "labels": labels::inherited(call.function),
                    "annotations": { "sidecar.istio.io/inject": "false", DOCKERFILE: language.dockerfile },
                },
                "spec": {
                    "restartPolicy": "Never",
                    "automountServiceAccountToken": false,
                    "securityContext": { "runAsUser": 0 },
                    "initContainers": fetchers,
                    "containers": [{
                        "name": "executor", "image": call.config.builder_image, "args": args,
                        "env": [{ "name": "DOCKER_CONFIG", "value": "/registry-login" }],
                        "resources": found.spec.build_resources, "volumeMounts": mounts,
                    }],
                    "volumes": volumes,
                },
            },
        },
    })
}

fn fetcher(call: &Call, git: &Git, base_dir: &str, found: &Found) -> Value {
    let env = [
        ("APP_REPOSITORY_URL", git.url.as_str()),
        ("APP_REPOSITORY_COMMIT", &found.commit),
        ("APP_MOUNT_PATH", "/source/checkout"),
        ("BASE_DIR", base_dir),
        ("LOGIN", "/git-login"),
        ("KNOWN_HOSTS", &call.config.known_hosts),
    ];
    let mut mounts = vec![json!({ "name": "source", "mountPath": "/source" })];
    mounts.extend(git.auth.iter().map(|_| mount("git-login", "/git-login")));
    json!({
        "name": "repo-fetcher", "image": call.config.fetcher_image,
        "command": ["sh", "-c", include_str!("../files/fetch.sh")],
        "env": env.map(|(name, value)| json!({ "name": name, "value": value })),
        "resources": found.spec.build_resources, "volumeMounts": mounts,
    })
}

fn mount(volume: &str, path: &str) -> Value {
    json!({ "name": volume, "mountPath": path, "readOnly": true })
}
