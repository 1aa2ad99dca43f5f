//! Whether a Secret was meant as a login for a host. A parent's author names both, and may not be able to read it.

use rehook_core::{Problem, names::LOGIN_HOSTS_ANNOTATION, reason};
use rehook_sources::network::Addresses;

use super::{GitUrl, Login, Protocol, grant, identity};

/// `granted` are the plugin's git hosts.
pub fn check(login: &Login, url: &GitUrl, granted: &[String]) -> Result<(), Problem> {
    let host = url.authority();
    // Each of these goes only to a host that the Secret or the operator knows: by its key, or by a flag.
    let is_confined = url.protocol == Protocol::Ssh || login.secret_type == identity::SECRET_TYPE;
    let why = match &login.hosts {
        Some(hosts) if grant::judge(url, hosts).is_ok() => return Ok(()),
        Some(_) => "is for other hosts",
        None if login.is_the_authors => return Ok(()),
        None if login.secret_type == "Opaque" => "is not marked as a login",
        None if is_confined || grant::judge(url, granted) == Ok(Addresses::Any) => return Ok(()),
        None => "names no host, and the plugin reaches this one only by a wildcard",
    };
    let message = format!(
        "the Secret {} {why}, so it is not sent; if it is for {host}, list that in its annotation {LOGIN_HOSTS_ANNOTATION}",
        login.name,
    );
    Err(Problem::new(reason::LOGIN_REFUSED, message))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_login_goes_only_where_its_secret_or_the_operator_says() {
        let (basic, https, ssh) = ("kubernetes.io/basic-auth", "https://git.example/a", "git@git.example:a");
        for (secret_type, marked, granted, is_the_authors, url, is_sent) in [
            (basic, None, "*", false, https, false),
            (basic, None, "*.example", false, https, false),
            (basic, None, "git.example", false, https, true),
            (basic, Some("git.example"), "*", false, https, true),
            (basic, Some("other.example"), "git.example", true, https, false),
            (basic, Some("git.example"), "*", false, "https://git.example:8443/a", false),
            ("Opaque", None, "git.example", false, https, false),
            ("Opaque", None, "git.example", false, ssh, false),
            ("Opaque", Some("*.example"), "*", false, https, true),
            ("Opaque", None, "*", true, https, true),
            ("kubernetes.io/ssh-auth", None, "*", false, ssh, true),
        ] {
            let (name, hosts) = ("team/git".into(), marked.map(|host| vec![host.into()]));
            let login = Login { name, secret_type: secret_type.into(), data: [].into(), hosts, is_the_authors };
            let verdict = check(&login, &GitUrl::parse(url).unwrap(), &[granted.into()]);
            assert_eq!(verdict.is_ok(), is_sent, "{secret_type} {marked:?} {granted} {url}");
        }
    }
}
