//! A module on a web server.

use std::{
    io::{self, BufRead, BufReader, Write},
    net::{TcpListener, TcpStream},
    sync::Arc,
    thread,
};

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::{ServerConfig, ServerConnection, StreamOwned, pki_types::PrivateKeyDer};

use super::*;

/// Answers every request with `body`. Gives a URL, and the PEM of the authority to trust.
fn serve(body: Vec<u8>) -> (String, String) {
    let mut params = CertificateParams::default();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.distinguished_name.push(DnType::CommonName, "test CA");
    let authority = CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap();
    let key = KeyPair::generate().unwrap();
    let certificate = CertificateParams::new(["127.0.0.1".to_owned()]).unwrap().signed_by(&key, &authority).unwrap();
    let config = ServerConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into());
    let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let key = PrivateKeyDer::Pkcs8(key.serialize_der().into());
    let config = Arc::new(config.with_single_cert(vec![certificate.der().clone()], key).unwrap());

    let answer = move |socket: TcpStream| -> io::Result<()> {
        let mut stream = StreamOwned::new(ServerConnection::new(config.clone()).unwrap(), socket);
        BufReader::new(&mut stream).lines().map_while(Result::ok).find(String::is_empty);
        write!(stream, "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: {}\r\n\r\n", body.len())?;
        stream.write_all(&body).and_then(|()| stream.flush())
    };
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("https://{}/plugin.wasm", listener.local_addr().unwrap());
    thread::spawn(move || listener.incoming().flatten().for_each(|socket| drop(answer(socket))));
    (url, authority.pem())
}

#[test]
fn a_download_needs_its_digest() {
    let (url, authority) = serve(modules::bytes("scripted"));
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, authority).unwrap();
    let trust = ["--ca-file", file.path().to_str().unwrap()];
    let t = Test::start_with(&trust);
    let install = || t.install(&url).args(t.scripted_flags(json!({}))).args(trust);
    let (right, wrong) = (modules::digest(&modules::bytes("scripted")), modules::digest(b"other"));

    assert_mentions(&install().fails(), &["--digest"]);
    assert_mentions(&install().args(["--digest", &wrong]).fails(), &["DigestMismatch"]);
    install().args(["--digest", &right]).ok();

    assert_eq!(t.plugin().at("/status/active/module"), json!({ "url": url, "digest": right }));
    host_refuses(&t, json!({ "url": url, "digest": wrong }), "DigestMismatch", &[&right]);
}
