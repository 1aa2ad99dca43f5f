//! Which hosts and addresses a plugin's grant reaches.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use rehook_core::{Problem, reason};
use reqwest::dns::{Addrs, Name, Resolve, Resolving};

use crate::reference::{DOCKER_HUB, registry_name};

/// What a host name may resolve to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Addresses {
    Any,
    Public,
}

/// Whom a fetch may talk to.
#[derive(Clone, Debug)]
pub enum Reach {
    /// The operator chose the URL.
    Anywhere,
    /// A hook chose it. `mirror` is the host that the operator put in its place.
    Granted { hosts: Vec<String>, mirror: Option<String> },
    /// A hook chose it, and it is no registry.
    Http(Vec<String>),
}

impl Reach {
    fn list(&self) -> &'static str {
        if matches!(self, Self::Http(_)) { "HTTP hosts" } else { "registries" }
    }

    fn not_granted(&self, name: &str) -> Problem {
        let message = format!("the plugin may not reach {name}; add it to the {} in the Plugin's grants", self.list());
        Problem::new(reason::NOT_GRANTED, message)
    }

    pub(crate) fn not_public(&self, name: &str) -> Problem {
        let message = format!(
            "{name} has no public address, and a wildcard covers no other; add it by name to the {} in the Plugin's grants",
            self.list(),
        );
        Problem::new(reason::NOT_GRANTED, message)
    }

    /// Judges `host[:port]` by name. For [`Addresses::Public`], [`PublicOnly`] has the last word.
    pub fn judge(&self, authority: &str) -> Result<Addresses, Problem> {
        let (hosts, mirror) = match self {
            Self::Anywhere => return Ok(Addresses::Any),
            Self::Granted { hosts, mirror } => (hosts, mirror),
            Self::Http(hosts) => (hosts, &None),
        };
        let name = registry_name(authority).ok_or_else(|| self.not_granted(authority))?;
        let grants = || hosts.iter().chain(mirror);
        if name == "auth.docker.io" && coverage(grants(), DOCKER_HUB) == Some(Addresses::Any) {
            return Ok(Addresses::Any);
        }
        // An address is never resolved, so the resolver would not see it.
        match (coverage(grants(), &name).ok_or_else(|| self.not_granted(&name))?, literal_address(&name)) {
            (Addresses::Public, Some(address)) if !is_public(address) => Err(self.not_public(&name)),
            (addresses, _) => Ok(addresses),
        }
    }
}

/// A grant that names `host[:port]` reaches it at any address, and a wildcard only at a public one.
pub fn coverage<'a>(mut grants: impl Iterator<Item = &'a String> + Clone, authority: &str) -> Option<Addresses> {
    let name = registry_name(authority)?;
    if grants.clone().any(|grant| registry_name(grant).as_ref() == Some(&name)) {
        return Some(Addresses::Any);
    }
    let covers =
        |grant: &String| grant == "*" || (grant.starts_with("*.") && name.ends_with(&grant[1..].to_ascii_lowercase()));
    grants.any(covers).then_some(Addresses::Public)
}

pub fn literal_address(authority: &str) -> Option<IpAddr> {
    let with_port = authority.parse().map(|socket: SocketAddr| socket.ip());
    with_port.or_else(|_| authority.trim_matches(['[', ']']).parse()).ok()
}

pub fn is_public(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(v4) => is_public_v4(v4),
        IpAddr::V6(v6) => is_public_v6(v6),
    }
}

fn is_public_v4(address: Ipv4Addr) -> bool {
    let special = matches!(
        address.octets(),
        [0, ..] // this network
        | [100, 64..=127, ..] // carrier-grade NAT
        | [192, 0, 0, _] // protocol assignments
        | [198, 18..=19, ..] // benchmarking, which clusters borrow
        | [224..=255, ..] // multicast, reserved and broadcast
    );
    !(special || address.is_loopback() || address.is_private() || address.is_link_local())
}

fn is_public_v6(address: Ipv6Addr) -> bool {
    match address.segments() {
        // IPv4-mapped, NAT64 and 6to4 addresses lead to the IPv4 address inside them.
        [0, 0, 0, 0, 0, 0xffff, high, low] | [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
            is_public_v4(Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)))
        }
        // Teredo tunnels.
        [0x2001, 0, ..] => false,
        [first, ..] => first & 0xe000 == 0x2000,
    }
}

/// Gives the connection only public addresses, so no second look-up can swap in another.
pub struct PublicOnly;

#[derive(Debug, thiserror::Error)]
#[error("the name has no public address")]
pub struct NoPublicAddress;

impl Resolve for PublicOnly {
    fn resolve(&self, name: Name) -> Resolving {
        Box::pin(async move {
            let found = tokio::net::lookup_host((name.as_str(), 0)).await?;
            let public: Vec<_> = found.filter(|socket| is_public(socket.ip())).collect();
            if public.is_empty() {
                return Err(NoPublicAddress.into());
            }
            Ok(Box::new(public.into_iter()) as Addrs)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn judge(grant: &str, authority: &str) -> Option<Addresses> {
        Reach::Granted { hosts: vec![grant.to_owned()], mirror: None }.judge(authority).ok()
    }

    #[test]
    fn a_name_grants_that_host_and_port_only() {
        assert_eq!(judge("R.example", "r.example:443"), Some(Addresses::Any));
        assert_eq!(judge("10.0.0.1:5000", "10.0.0.1:5000"), Some(Addresses::Any));
        for other in ["r.example:5000", "sub.r.example", "r.example.org", "auth.docker.io"] {
            assert_eq!(judge("r.example", other), None, "{other}");
        }
        for hub in ["docker.io", "registry-1.docker.io", "auth.docker.io"] {
            assert_eq!(judge("docker.io", hub), Some(Addresses::Any));
        }
    }

    #[test]
    fn a_domain_wildcard_covers_names_below_it() {
        assert_eq!(judge("*.r.example", "a.b.r.example"), Some(Addresses::Public));
        assert_eq!(judge("*.r.example:5000", "a.r.example:5000"), Some(Addresses::Public));
        for other in ["r.example", "otherr.example", "a.r.example:5000", "a.r.example.org"] {
            assert_eq!(judge("*.r.example", other), None, "{other}");
        }
    }

    #[test]
    fn a_wildcard_covers_only_public_addresses() {
        let inside = "127.0.0.1 127.9.9.9:5000 2130706433 0x7f.1 0.0.0.0 10.1.2.3 172.16.0.1 172.31.255.255 \
            192.168.0.1 169.254.1.1 100.64.0.1 100.127.255.255 198.18.0.1 224.0.0.1 255.255.255.255 [::] [::1]:5000 \
            [fe80::1] [fd00::1] [fec0::1] [ff02::1] [::ffff:127.0.0.1] [::ffff:10.0.0.1] [::10.0.0.1] \
            [64:ff9b::a00:1] [2002:a00:1::] [2001::1]";
        for address in inside.split_whitespace() {
            assert_eq!(judge("*", address), None, "{address}");
        }
        for address in ["172.32.0.1", "100.128.0.1:5000", "[2600::1]", "[::ffff:172.32.0.1]", "r.example:5000"] {
            assert_eq!(judge("*", address), Some(Addresses::Public), "{address}");
        }
    }
}
