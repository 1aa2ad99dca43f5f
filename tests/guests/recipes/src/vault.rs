use k8s_openapi::api::core::v1::Secret;
use rehook_sdk::{HttpRequest, prelude::*};

#[derive(Deserialize, JsonSchema)]
pub struct Keyring {}

#[derive(Serialize, JsonSchema)]
struct Status {
    version: Option<u64>,
}

#[derive(Deserialize, JsonSchema)]
struct Config {
    /// Such as `https://vault.tools.svc:8200`.
    address: String,
}

impl Plugin for Keyring {
    fn describe(plugin: &mut Descriptor) -> Result {
        let Config { address } = plugin.config()?;
        let host = address.split_once("://").map_or(address.as_str(), |(_, host)| host);
        plugin.identify("keyrings", "0.1.0");
        let kind = ApiKind::new("example.com/v1", "Keyring", "keyrings");
        plugin.serves_crd(Crd::namespaced::<Self>(kind).status::<Status>()).finalize();
        plugin.manages(ApiKind::of::<Secret>());
        plugin.request_http_host(host);
        plugin.request_http_actions(host);
        Ok(())
    }

    fn reconcile(seen: &Observed, wanted: &mut Desired) -> Result {
        let mount = mount(seen)?;
        let engine = vault(seen, &format!("sys/mounts/{mount}"))?;
        let key = vault(seen, &format!("{mount}/keys/main"))?;
        // Vault answers a repeat with 400, "path is already in use".
        wanted.send("mount", "POST", &engine, [r#"{"type":"transit"}"#.into()]).accept_code(400);
        wanted.send("create-key", "POST", &key, [r#"{"exportable":true}"#.into()]);

        let reply: Value = key.get()?.json()?;
        let Some(version) = reply["data"]["latest_version"].as_u64() else {
            wanted.wait("NoKey", format!("Vault has no key at {mount}/keys/main"));
            return Ok(());
        };
        wanted.set_status(Status { version: Some(version) });
        let export = vault(seen, &format!("{mount}/export/encryption-key/main/{version}"))?;
        let secret = json!({ "apiVersion": "v1", "kind": "Secret", "metadata": { "name": seen.parent_ref()?.name } });
        wanted.apply(secret).fill("key", &export, Some(&format!("/data/keys/{version}")));
        Ok(())
    }

    fn finalize(seen: &Observed, wanted: &mut Desired) -> Result {
        let engine = vault(seen, &format!("sys/mounts/{}", mount(seen)?))?;
        wanted.send("unmount", "DELETE", &engine, []).destructive();
        Ok(())
    }
}

fn mount(seen: &Observed) -> Result<String> {
    let keyring: Object<Keyring> = seen.parent()?;
    Ok(format!("keyrings/{}/{}", keyring.metadata.namespace.as_deref().unwrap_or_default(), keyring.name()))
}

fn vault<'a>(seen: &Observed<'a>, path: &str) -> Result<HttpRequest<'a>> {
    let Config { address } = seen.config()?;
    Ok(seen.http(format!("{address}/v1/{path}")).log_in_with("vault", Login::Bearer))
}
