//! Judges the certificate that a Secret holds, and issues a new one.

use std::{net::IpAddr, time::Duration};

use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair,
    KeyUsagePurpose, PublicKeyData,
};
use rehook_core::result::desired::{Certificate, CertificateUsage};
use x509_parser::{extensions::GeneralName, pem::parse_x509_pem};

use super::{
    Generation,
    keys::{new_key, private_pem, random},
    text_in,
};

/// Certificates start a little in the past, for clocks that are behind.
const BACKDATE_SECONDS: i64 = 300;

/// Whether a Secret holds the certificate of an authority.
pub fn holds_authority(secret: &serde_json::Value) -> bool {
    let pem = text_in(secret, "tls.crt").and_then(|text| Some(parse_x509_pem(text.as_bytes()).ok()?.1));
    pem.is_some_and(|pem| pem.parse_x509().is_ok_and(|held| held.is_ca()))
}

fn host_in(name: &GeneralName<'_>) -> Option<String> {
    match *name {
        GeneralName::DNSName(name) => Some(name.into()),
        GeneralName::IPAddress(bytes) => {
            let address =
                <[u8; 4]>::try_from(bytes).map(IpAddr::from).or(<[u8; 16]>::try_from(bytes).map(IpAddr::from));
            address.ok().map(|address| address.to_string())
        }
        _ => None,
    }
}

impl Generation {
    /// When the certificate that is held falls due, or nothing if it does not fit the request.
    pub(super) fn renewal_time(&self, request: &Certificate) -> Option<i64> {
        let key = KeyPair::from_pem(&text_in(&self.live, "tls.key")?).ok()?;
        let (_, pem) = parse_x509_pem(text_in(&self.live, "tls.crt")?.as_bytes()).ok()?;
        let held = pem.parse_x509().ok()?;

        let names = held.subject_alternative_name().ok()?.map(|extension| &extension.value.general_names);
        let mut held_names: Vec<String> = names.into_iter().flatten().filter_map(host_in).collect();
        let canonical = |name: &String| name.parse().map_or_else(|_| name.clone(), |it: IpAddr| it.to_string());
        let mut wanted_names: Vec<String> = request.dns_names.iter().map(canonical).collect();
        held_names.sort_unstable();
        wanted_names.sort_unstable();
        let is_authority = request.usage == CertificateUsage::Authority;
        if held.public_key().raw != key.subject_public_key_info()
            || held.is_ca() != is_authority
            || (!is_authority && held_names != wanted_names)
        {
            return None;
        }
        if let Some(issuer) = &request.issuer {
            let authority = text_in(self.issuers.get(issuer)?, "tls.crt")?;
            let (_, pem) = parse_x509_pem(authority.as_bytes()).ok()?;
            held.verify_signature(Some(pem.parse_x509().ok()?.public_key())).ok()?;
            text_in(&self.live, "ca.crt").filter(|held| *held == authority)?;
        }
        let (start, end) = (held.validity().not_before.timestamp(), held.validity().not_after.timestamp());
        Some(end - (end - start).min(request.valid_seconds as i64) / 3)
    }

    /// `tls.crt`, `tls.key` and `ca.crt`.
    pub(super) fn issue(&self, request: &Certificate) -> anyhow::Result<Vec<String>> {
        let mut params = CertificateParams::new(request.dns_names.clone())?;
        params.distinguished_name = DistinguishedName::new();
        params.distinguished_name.push(DnType::CommonName, &*request.common_name);
        let at = |second: i64| rcgen::date_time_ymd(1970, 1, 1) + Duration::from_secs(second.max(0) as u64);
        (params.not_before, params.not_after) =
            (at(self.now - BACKDATE_SECONDS), at(self.now + request.valid_seconds as i64));
        params.serial_number = Some(random::<16>()?.map(|byte| byte & 0x7f | 1).to_vec().into());
        params.use_authority_key_identifier_extension = request.issuer.is_some();
        params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        params.is_ca = IsCa::ExplicitNoCa;
        match request.usage {
            CertificateUsage::Authority => {
                params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
                params.key_usages.extend([KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign]);
            }
            CertificateUsage::Server => params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth],
            CertificateUsage::Client => params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ClientAuth],
        }

        // An authority keeps its key when it is renewed, so that what it signed stays valid.
        let keeps_key = request.usage == CertificateUsage::Authority && !self.rotate;
        let held = text_in(&self.live, "tls.key").filter(|_| keeps_key);
        let (key_pem, key) = match held {
            Some(pem) => {
                let unread = |_| anyhow::anyhow!("data[\"tls.key\"] is no PEM key that can sign; mend or remove it");
                KeyPair::from_pem(&pem).map(|key| (pem, key)).map_err(unread)?
            }
            None => new_key(request.algorithm).map(|key| (private_pem(&key), key))?,
        };
        let Some(name) = &request.issuer else {
            let certificate = params.self_signed(&key)?.pem();
            return Ok(vec![certificate.clone(), key_pem, certificate]);
        };
        let issuer =
            self.issuers.get(name).and_then(|issuer| text_in(issuer, "tls.crt").zip(text_in(issuer, "tls.key")));
        let (authority, authority_key) =
            issuer.ok_or_else(|| anyhow::anyhow!("its issuer, Secret {name}, has no tls.crt and tls.key"))?;
        let signer = Issuer::from_ca_cert_pem(&authority, KeyPair::from_pem(&authority_key)?)?;
        Ok(vec![params.signed_by(&key, &signer)?.pem(), key_pem, authority])
    }
}
