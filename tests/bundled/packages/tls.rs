//! Real handshakes with generated certificates.

use std::sync::Arc;

use base64::{Engine, prelude::BASE64_STANDARD};
use rehook_tests::*;
use rustls::{
    ClientConfig, ClientConnection, Connection, RootCertStore, ServerConfig, ServerConnection,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    server::WebPkiClientVerifier,
};

use super::NAMESPACE;

/// The server's certificate is good for the three names of the Service, and for no other.
#[track_caller]
pub fn assert_serves(secret: &Object, service: &str, client: Option<&Object>) {
    let (server, client) = (secret.get(), client.map(Object::get));
    for name in [service.to_owned(), format!("{service}.{NAMESPACE}"), format!("{service}.{NAMESPACE}.svc")] {
        assert_eq!(handshake(&server, client.as_ref(), &name), Ok(()), "{name}");
    }
    let refusal = handshake(&server, client.as_ref(), "another").unwrap_err();
    assert_mentions(&refusal.to_string(), &["not valid for name"]);
}

fn handshake(server: &Value, client: Option<&Value>, name: &str) -> Result<(), rustls::Error> {
    let mut roots = RootCertStore::empty();
    roots.add(CertificateDer::from_pem_slice(&field(server, "ca.crt")).unwrap())?;
    let roots = Arc::new(roots);
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let serving = ServerConfig::builder_with_provider(provider.clone()).with_safe_default_protocol_versions()?;
    let trusting = ClientConfig::builder_with_provider(provider.clone()).with_safe_default_protocol_versions()?;
    let trusting = trusting.with_root_certificates(roots.clone());
    let (client_config, server_config) = match client.map(identity) {
        Some((chain, key)) => (
            trusting.with_client_auth_cert(chain, key)?,
            serving.with_client_cert_verifier(
                WebPkiClientVerifier::builder_with_provider(roots, provider).build().unwrap(),
            ),
        ),
        None => (trusting.with_no_client_auth(), serving.with_no_client_auth()),
    };
    let (chain, key) = identity(server);
    let mut server = ServerConnection::new(Arc::new(server_config.with_single_cert(chain, key)?))?.into();
    let mut client: Connection =
        ClientConnection::new(Arc::new(client_config), name.to_owned().try_into().unwrap())?.into();
    while client.wants_write() {
        deliver(&mut client, &mut server)?;
        deliver(&mut server, &mut client)?;
    }
    assert!(!client.is_handshaking() && !server.is_handshaking());
    Ok(())
}

fn deliver(from: &mut Connection, to: &mut Connection) -> Result<(), rustls::Error> {
    let mut bytes = Vec::new();
    while from.wants_write() {
        from.write_tls(&mut bytes).unwrap();
    }
    let mut unread = &bytes[..];
    while !unread.is_empty() {
        to.read_tls(&mut unread).unwrap();
        to.process_new_packets()?;
    }
    Ok(())
}

fn identity(secret: &Value) -> (Vec<CertificateDer<'static>>, PrivateKeyDer<'static>) {
    let key = PrivateKeyDer::from_pem_slice(&field(secret, "tls.key")).unwrap();
    assert!(matches!(key, PrivateKeyDer::Pkcs1(_)));
    (vec![CertificateDer::from_pem_slice(&field(secret, "tls.crt")).unwrap()], key)
}

fn field(secret: &Value, key: &str) -> Vec<u8> {
    BASE64_STANDARD.decode(secret["data"][key].as_str().unwrap()).unwrap()
}
