//! Says why git failed, in fixed words: git's own hold timings, and whatever the server chose to send.

use rehook_core::{Problem, problem::truncate, reason};
use url::Url;

use super::{GitUrl, Protocol, process::MAX_MEMORY_MIB, ssh};

/// `secret` names the login's Secret, and `trace` is git's record of the HTTP headers.
pub fn explain(url: &GitUrl, secret: Option<&str>, stderr: &str, trace: &str) -> Problem {
    let stderr = stderr.to_ascii_lowercase();
    let said = |phrases: &[&str]| phrases.iter().any(|phrase| stderr.contains(phrase));
    if said(&["out of memory"]) {
        let message = format!("git needs more than its {MAX_MEMORY_MIB} MiB of memory for this repository");
        return Problem::new(reason::LIMIT_EXCEEDED, message);
    }
    if said(&["mismatched algorithms", "hash algorithm"]) {
        return other_format();
    }
    if said(&["does not support --atomic"]) {
        let message = "the server cannot move several refs at once, so none moved; set its receive.advertiseAtomic";
        return Problem::new(reason::PUSH_REJECTED, message);
    }
    let specific = match url.protocol {
        Protocol::Ssh => over_ssh(url, secret, said),
        Protocol::Https | Protocol::Http => over_http(url, secret, said, trace),
    };
    specific.unwrap_or_else(|| {
        let cause = if said(&["could not resolve"]) {
            "the host's name does not resolve; check the URL"
        } else if said(&["timed out", "too slow"]) {
            return timed_out();
        } else if said(&["failed to connect", "couldn't connect", "connect to host"]) {
            "cannot connect to the server; check the URL and the server"
        } else {
            "the server broke off, or does not speak git; check the URL and the server"
        };
        Problem::new(reason::UNAVAILABLE, cause)
    })
}

pub fn other_format() -> Problem {
    Problem::new(reason::NOT_FOUND, "the repository's commit ids have another length; resolve a branch or tag first")
}

pub fn timed_out() -> Problem {
    Problem::new(reason::UNAVAILABLE, "the server timed out; check it, or raise --fetch-timeout if it is only slow")
}

fn over_ssh(url: &GitUrl, secret: Option<&str>, said: impl Fn(&[&str]) -> bool) -> Option<Problem> {
    let (host, places) = (ssh::known_name(url), "the Secret's `known_hosts` or the file of --ssh-known-hosts");
    if said(&[ssh::NO_ACCOUNT]) {
        Some(ssh::no_account())
    } else if said(&["host key verification failed"]) {
        let message = if said(&["revoked host key"]) {
            format!("the host key of {host} is marked as revoked in {places}; give the server a new one")
        } else if said(&["identification has changed"]) {
            format!("the host key of {host} has changed; if its owner confirms the new one, replace it in {places}")
        } else {
            format!("the host key of {host} is unknown; add it to {places}")
        };
        Some(Problem::new(reason::HOST_KEY_REFUSED, message))
    } else if said(&["permission denied", "access denied", "too many authentication failures"]) {
        Some(login_refused(secret, "permission denied"))
    } else if said(&["not appear to be a git repo", "repository not found", "not be found", "does not exist"]) {
        Some(not_found())
    } else {
        None
    }
}

fn over_http(url: &GitUrl, secret: Option<&str>, said: impl Fn(&[&str]) -> bool, trace: &str) -> Option<Problem> {
    let headers = || trace.lines().rev().filter_map(|line| Some(line.split_once("<= Recv header: ")?.1));
    let status = headers().find_map(|header| header.strip_prefix("HTTP/")?.split(' ').nth(1)?.parse::<u16>().ok());
    let unavailable = |message: &str| Problem::new(reason::UNAVAILABLE, message);
    Some(match status {
        Some(status @ (401 | 403)) => login_refused(secret, &format!("HTTP {status}")),
        Some(404 | 410) => not_found(),
        Some(300..=399) => {
            let mut fields = headers().filter_map(|header| header.split_once(':'));
            let location = fields.find(|(name, _)| name.eq_ignore_ascii_case("location"));
            let target = location.and_then(|(_, value)| new_home(url, value.trim()));
            let target = target.as_deref().unwrap_or("another place");
            let message = format!("the server redirects to {target}, and redirects are not followed; use the new URL");
            Problem::new(reason::NOT_FOUND, message)
        }
        Some(status @ 400..) => unavailable(&format!("the server answered HTTP {status}; check the server")),
        Some(_) if said(&["is this a git repository"]) => not_found(),
        None if said(&["certificate"]) => {
            unavailable("the server's certificate is not trusted; check it, or pass its CA with --ca-file")
        }
        None if said(&["handshake", "ssl routines"]) => {
            unavailable("the TLS handshake failed; if the server has no TLS, write http:// and pass --plain-http")
        }
        _ => return None,
    })
}

/// The repository that a redirect leads to, without a login or a query.
fn new_home(url: &GitUrl, location: &str) -> Option<String> {
    let target = Url::parse(&format!("{url}/info/refs")).ok()?.join(location).ok()?;
    let path = target.path().trim_end_matches("/info/refs");
    Some(truncate(&format!("{}{path}", target.origin().ascii_serialization()), 300))
}

fn login_refused(secret: Option<&str>, answer: &str) -> Problem {
    let message = match secret {
        Some(name) => format!("the server refused the login in the Secret {name} ({answer}); check it and its rights"),
        None => format!("the server wants a login ({answer}); check the URL, and name a Secret that holds one"),
    };
    Problem::new(reason::LOGIN_REFUSED, message)
}

fn not_found() -> Problem {
    Problem::new(reason::NOT_FOUND, "there is no such repository; check the URL, and that the login may see it")
}
