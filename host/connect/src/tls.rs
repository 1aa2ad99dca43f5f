//! Trusts a server whose certificate is itself one of the given authorities, as `openssl req -x509` makes them.

use std::{fmt, sync::Arc};

use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
    client::{
        WebPkiServerVerifier,
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
        verify_server_name,
    },
    crypto::{self, CryptoProvider},
    pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime, pem::PemObject},
    server::ParsedCertificate,
    sign::{CertifiedKey, SingleCertAndKey},
};

pub type Roots = Vec<CertificateDer<'static>>;

/// The certificates in PEM text, or none if it is damaged.
pub fn roots_in(pem: &[u8]) -> Roots {
    CertificateDer::pem_slice_iter(pem).collect::<Result<_, _>>().unwrap_or_default()
}

/// Trusts these besides the system's.
pub fn client_config(extra_roots: &Roots) -> Result<ClientConfig, Error> {
    let system = rustls_platform_verifier::Verifier::new_with_extra_roots(extra_roots.clone(), provider())?;
    let trust = (Arc::new(system) as Arc<dyn ServerCertVerifier>, extra_roots.clone());
    let builder = ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions()?;
    let verifier = Verifier(Box::new(move || Ok(trust.clone())));
    Ok(builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier)).with_no_client_auth())
}

/// Presents a client certificate. Both are PEM text.
pub fn with_identity(mut config: ClientConfig, certificate: &[u8], key: &[u8]) -> Result<ClientConfig, Error> {
    let key =
        PrivateKeyDer::from_pem_slice(key).map_err(|_| Error::General("the client's key is no PEM key".into()))?;
    let identity = CertifiedKey::from_der(roots_in(certificate), key, &provider())?;
    config.client_auth_cert_resolver = Arc::new(SingleCertAndKey::from(identity));
    Ok(config)
}

/// Trusts only what `roots` gives. It is asked at each handshake, so that an authority can be rotated.
pub(crate) fn trusting_only(roots: impl Fn() -> Roots + Send + Sync + 'static) -> Arc<dyn ServerCertVerifier> {
    Arc::new(Verifier(Box::new(move || {
        let (roots, mut store) = (roots(), RootCertStore::empty());
        store.add_parsable_certificates(roots.clone());
        let usual = WebPkiServerVerifier::builder_with_provider(store.into(), provider()).build();
        Ok((usual.map_err(|error| Error::General(error.to_string()))?, roots))
    })))
}

fn provider() -> Arc<CryptoProvider> {
    crypto::aws_lc_rs::default_provider().into()
}

/// The usual verifier, and the authorities that the user gave.
type Trust = (Arc<dyn ServerCertVerifier>, Roots);

struct Verifier(Box<dyn Fn() -> Result<Trust, Error> + Send + Sync>);

impl fmt::Debug for Verifier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Verifier")
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let (usual, roots) = self.0()?;
        match usual.verify_server_cert(certificate, intermediates, name, ocsp, now) {
            // The dates are checked before this, and the name after it. rustls has no type for it.
            Err(Error::InvalidCertificate(CertificateError::Other(why))) if why.to_string() == "CaUsedAsEndEntity" => {
                if !roots.iter().any(|root| root == certificate) {
                    return Err(CertificateError::UnknownIssuer.into());
                }
                verify_server_name(&ParsedCertificate::try_from(certificate)?, name)?;
                Ok(ServerCertVerified::assertion())
            }
            verdict => verdict,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &provider().signature_verification_algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls13_signature(message, certificate, signature, &provider().signature_verification_algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        provider().signature_verification_algorithms.supported_schemes()
    }
}
