//! Whether a plugin may reach a repository's host, and at which addresses.

use std::net::IpAddr;

use rehook_core::{Problem, reason};
use rehook_sources::{network, network::Addresses};

use super::GitUrl;

/// Judges by name. For [`Addresses::Public`], [`public_addresses`] has the last word.
pub fn judge(url: &GitUrl, hosts: &[String]) -> Result<Addresses, Problem> {
    let verdicts = [url.authority(), url.host_and_port()].map(|name| network::coverage(hosts.iter(), &name));
    let best = [Addresses::Any, Addresses::Public].into_iter().find(|verdict| verdicts.contains(&Some(*verdict)));
    best.ok_or_else(|| {
        let host = url.authority();
        let message = format!("the plugin may not reach {host}; add it to the git hosts in the Plugin's grants");
        Problem::new(reason::NOT_GRANTED, message)
    })
}

pub async fn public_addresses(url: &GitUrl) -> Result<Vec<IpAddr>, Problem> {
    let found = tokio::net::lookup_host(url.host_and_port()).await.map_err(|_| {
        Problem::new(reason::UNAVAILABLE, format!("the name {} does not resolve; check the URL", url.host))
    })?;
    keep_public(url, found.map(|socket| socket.ip()))
}

/// IPv4 comes first: ssh tries only one address, and many clusters have no route for IPv6.
fn keep_public(url: &GitUrl, found: impl Iterator<Item = IpAddr>) -> Result<Vec<IpAddr>, Problem> {
    let mut public: Vec<_> = found.filter(|address| network::is_public(*address)).collect();
    public.sort_by_key(IpAddr::is_ipv6);
    if public.is_empty() {
        let message = format!(
            "{} has no public address, and a wildcard covers no other; add it by name to the git hosts in the \
             Plugin's grants",
            url.authority()
        );
        return Err(Problem::new(reason::NOT_GRANTED, message));
    }
    Ok(public)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdict(grants: &str, url: &str) -> Option<Addresses> {
        judge(&GitUrl::parse(url).unwrap(), &grants.split(' ').map(str::to_owned).collect::<Vec<_>>()).ok()
    }

    #[test]
    fn a_name_without_a_port_grants_each_protocols_own() {
        for url in ["https://g.example/a", "ssh://g.example/a", "git@g.example:a"] {
            assert_eq!(verdict("g.example", url), Some(Addresses::Any));
            assert_eq!(verdict("*.example", url), Some(Addresses::Public));
            assert_eq!(verdict("g.example:2222 h.example *.g.example", url), None);
        }
        assert_eq!(verdict("g.example", "ssh://g.example:2222/a"), None);
        assert_eq!(verdict("* g.example:22", "git@g.example:a"), Some(Addresses::Any));
        assert_eq!(verdict("g.example:22", "https://g.example/a"), None);
    }

    #[test]
    fn a_wildcard_keeps_only_the_public_addresses_of_a_name() {
        let url = GitUrl::parse("https://g.example/a").unwrap();
        let kept = |found: &str| keep_public(&url, found.split(' ').map(|address| address.parse().unwrap()));
        assert_eq!(format!("{:?}", kept("10.0.0.1 2600::1 ::1 172.32.0.1").unwrap()), "[172.32.0.1, 2600::1]");
        let inside = "127.0.0.1 169.254.1.1 192.168.0.1 fe80::1 fd00::1 ::ffff:10.0.0.1";
        assert_eq!(kept(inside).unwrap_err().reason, reason::NOT_GRANTED);
    }
}
