//! This replica's serving certificate. It lives only in memory, so a renewal writes nothing.

use std::{fmt, sync::Arc, time::Duration};

use anyhow::{Context, Result};
use jiff::Timestamp;
use parking_lot::Mutex;
use rehook_core::object::secret;
use rustls::{
    ServerConfig,
    crypto::aws_lc_rs::default_provider,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    server::{ClientHello, ResolvesServerCert},
    sign::CertifiedKey,
};
use tokio_rustls::TlsAcceptor;

use crate::{
    apis::AnyClient,
    authority::{Authority, Identity},
};

/// The longest sleep. The wall clock goes on while a machine is suspended, and timers do not.
const CHECK: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct ServingCertificate(Mutex<Option<Arc<CertifiedKey>>>);

impl ServingCertificate {
    pub fn exists(&self) -> bool {
        self.0.lock().is_some()
    }

    pub fn tls(self: Arc<Self>) -> Result<TlsAcceptor> {
        let builder =
            ServerConfig::builder_with_provider(default_provider().into()).with_safe_default_protocol_versions()?;
        Ok(Arc::new(builder.with_client_cert_verifier(Arc::new(AnyClient::default())).with_cert_resolver(self)).into())
    }

    /// Issues it again when a third of its time is left, and when the authority changes.
    pub async fn keep(self: Arc<Self>, Identity { endpoint, mut trust }: Identity, lifetime: Duration) {
        let (mut issuer, mut renew_at) = (None, Timestamp::MAX);
        loop {
            let issuing = trust.borrow_and_update().as_ref().ok().map(|trust| trust.issuing.clone());
            if let Some(authority) = issuing.filter(|it| issuer.as_ref() != Some(it) || Timestamp::now() >= renew_at) {
                match self.issue(&authority, &endpoint.server_names(), lifetime).await {
                    Ok(due) => {
                        issuer.replace(authority).inspect(|_| tracing::info!("renewed the webhook certificate"));
                        renew_at = due;
                    }
                    Err(error) => tracing::error!("cannot issue the webhook certificate: {error:#}"),
                }
            }
            let left = Duration::try_from(renew_at.duration_since(Timestamp::now())).unwrap_or(CHECK);
            if let Ok(Err(_)) = tokio::time::timeout(left.min(CHECK), trust.changed()).await {
                return;
            }
        }
    }

    async fn issue(&self, authority: &Authority, server_names: &[String], lifetime: Duration) -> Result<Timestamp> {
        let (data, renew_at) = authority.issue(server_names, lifetime).await?;
        let pem = |key: &str| secret::decode(&data[key]).with_context(|| format!("it has no {key}"));
        let chain = vec![CertificateDer::from_pem_slice(&pem("tls.crt")?)?];
        let key = CertifiedKey::from_der(chain, PrivateKeyDer::from_pem_slice(&pem("tls.key")?)?, &default_provider())?;
        *self.0.lock() = Some(key.into());
        Ok(renew_at)
    }
}

impl ResolvesServerCert for ServingCertificate {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        self.0.lock().clone()
    }
}

impl fmt::Debug for ServingCertificate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("ServingCertificate")
    }
}
