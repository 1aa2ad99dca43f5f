//! Repository URLs. Git is given one that was put together from checked parts, never the text that came in.

use std::fmt;

use rehook_core::{Problem, problem::truncate, reason};
use url::{Host, Url};

const MAX_BYTES: usize = 2000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    Https,
    Http,
    Ssh,
}

impl Protocol {
    pub fn name(self) -> &'static str {
        match self {
            Self::Https => "https",
            Self::Http => "http",
            Self::Ssh => "ssh",
        }
    }

    fn default_port(self) -> u16 {
        match self {
            Self::Https => 443,
            Self::Http => 80,
            Self::Ssh => 22,
        }
    }
}

/// Displays as the URL, which holds no credential.
#[derive(Clone, Debug)]
pub struct GitUrl {
    pub protocol: Protocol,
    pub host: Host,
    pub port: u16,
    text: String,
}

impl GitUrl {
    pub fn parse(text: &str) -> Result<Self, Problem> {
        if text.len() > MAX_BYTES {
            let message = format!("the repository's URL is over {MAX_BYTES} bytes; write a shorter one");
            return Err(Problem::new(reason::INVALID_REQUEST, message));
        }
        if text.contains(|c: char| c.is_whitespace() || c.is_control() || c == '\\') {
            return Err(malformed(text));
        }
        // Escapes and a default user make it longer.
        let fits = |parsed: &Self| parsed.text.len() <= MAX_BYTES;
        if !text.contains("://") {
            return Self::scp_like(text).filter(fits).ok_or_else(|| malformed(text));
        }
        let url = Url::parse(text).map_err(|_| malformed(text))?;
        if url.password().is_some() {
            let message = "the repository's URL holds a password; take it out, and put the login in a Secret";
            return Err(Problem::new(reason::INVALID_REQUEST, message));
        }
        Self::with_scheme(&url).filter(fits).ok_or_else(|| malformed(text))
    }

    fn with_scheme(url: &Url) -> Option<Self> {
        let protocol =
            [Protocol::Https, Protocol::Http, Protocol::Ssh].into_iter().find(|p| p.name() == url.scheme())?;
        let (host, path) = (host(url.host_str()?)?, url.path());
        let port = url.port().unwrap_or(protocol.default_port());
        // Over HTTP a user name may be a token, and the Secret gives the login anyway.
        let user = match (protocol, url.username()) {
            (Protocol::Https | Protocol::Http, _) => String::new(),
            (Protocol::Ssh, _) if !is_ssh_path(path) => return None,
            (Protocol::Ssh, "") => "git@".to_owned(),
            (Protocol::Ssh, user) => is_name(user).then(|| format!("{user}@"))?,
        };
        let mut parsed = Self { protocol, host, port, text: String::new() };
        parsed.text = format!("{}://{user}{}{path}", protocol.name(), parsed.authority());
        (url.query().is_none() && url.fragment().is_none() && port != 0).then_some(parsed)
    }

    /// `user@host:path`. It keeps its form, since its path starts at the user's home and that of `ssh://` does not.
    fn scp_like(text: &str) -> Option<Self> {
        let (user, rest) = text.split_once('@')?;
        let (name, path) = rest.rsplit_once(':')?;
        let host = host(name)?;
        let text = format!("{user}@{host}:{path}");
        (is_name(user) && is_ssh_path(path)).then_some(Self { protocol: Protocol::Ssh, host, port: 22, text })
    }

    /// `host`, with `:port` unless that is the protocol's own.
    pub fn authority(&self) -> String {
        if self.has_default_port() { self.host.to_string() } else { self.host_and_port() }
    }

    pub fn host_and_port(&self) -> String {
        format!("{}:{}", self.host, self.port)
    }

    /// The host without the brackets of an IPv6 address.
    pub fn bare_host(&self) -> String {
        self.host.to_string().replace(['[', ']'], "")
    }

    pub fn has_default_port(&self) -> bool {
        self.port == self.protocol.default_port()
    }
}

impl fmt::Display for GitUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// A name may not end in a dot, which some versions of curl drop before they look for the address that was judged.
fn host(text: &str) -> Option<Host> {
    Host::parse(text).ok().filter(|host| !matches!(host, Host::Domain(name) if !is_name(name) || name.ends_with('.')))
}

fn is_name(text: &str) -> bool {
    is_word(text, "-._")
}

fn is_ssh_path(text: &str) -> bool {
    is_word(text.trim_start_matches('/'), "-._~/+@=,")
}

fn is_word(text: &str, marks: &str) -> bool {
    !text.is_empty() && !text.starts_with('-') && text.chars().all(|c| c.is_ascii_alphanumeric() || marks.contains(c))
}

fn malformed(text: &str) -> Problem {
    let may_hold_login = text.contains(['@', '?', '#']);
    let shown = if may_hold_login { "this".to_owned() } else { format!("{:?}", truncate(text, 300)) };
    let forms = "https://host/path, ssh://user@host/path or user@host:path";
    Problem::new(reason::INVALID_REQUEST, format!("{shown} is not the URL of a remote git repository; write {forms}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_has_one_spelling() {
        for (text, spelled, authority) in [
            ("https://Git.Example:443/a/b.git", "https://git.example/a/b.git", "git.example"),
            ("https://token@git.example:8443/a%20b", "https://git.example:8443/a%20b", "git.example:8443"),
            ("ssh://Git.Example:22/a", "ssh://git@git.example/a", "git.example"),
            ("ssh://me@0x7f.1:2222/~/a", "ssh://me@127.0.0.1:2222/~/a", "127.0.0.1:2222"),
            ("git@Git.Example:team/a.git", "git@git.example:team/a.git", "git.example"),
            ("git@[::1]:/srv/a", "git@[::1]:/srv/a", "[::1]"),
        ] {
            let url = GitUrl::parse(text).unwrap();
            assert_eq!((url.to_string().as_str(), url.authority().as_str()), (spelled, authority));
        }
    }

    #[test]
    fn local_paths_other_protocols_and_options_are_refused() {
        let texts = "/srv/a ./a a a:b ../u@h:a file:///srv/a file://h/a git://h/a ftp://h/a ext::a ext::u@h:a --help \
            -u@h:a u@-h:a u@h:-a u@h: u@h:22:a ssh://-h/a ssh://-u@h/a ssh://h ssh://h/-a ssh://h/a@[b]/c ssh://h/%2f \
            ssh://h:0/a https://h/a?b https://h/a#b https://h\\@i/a https://{h,i}/a https://h./a https://";
        for text in texts.split(' ').chain(["", " https://h/a", "https://h/a\nb"]) {
            assert_eq!(GitUrl::parse(text).expect_err(text).reason, reason::INVALID_REQUEST);
        }
    }

    #[test]
    fn the_limit_holds_for_the_url_that_git_is_given() {
        let escaped = |count| GitUrl::parse(&format!("https://h/{}", "é".repeat(count)));
        assert!(escaped(300).is_ok() && escaped(400).is_err());
        assert!(GitUrl::parse(&format!("ssh://h/{}", "a".repeat(MAX_BYTES - 8))).is_err());
    }

    #[test]
    fn a_password_is_refused_and_not_repeated() {
        for text in ["https://u:sesame@h/a", "ssh://u:sesame@h/a", "u:sesame@h:a", "https://u:sesame/x@h", "h?t=sesame"]
        {
            assert!(!GitUrl::parse(text).expect_err(text).message.contains("sesame"), "{text}");
        }
    }
}
