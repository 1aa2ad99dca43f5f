//! The operator's settings.

use std::{path::PathBuf, str::FromStr, time::Duration};

use rehook_core::{Problem, reason};

use crate::reference::{self, Repository};

#[derive(Clone, Debug)]
pub struct Options {
    pub cache_dir: PathBuf,
    pub mirrors: Vec<Mirror>,
    /// Hosts that are reached without TLS: `host:port`, or `host` for all of its ports.
    pub plain_http: Vec<String>,
    /// PEM certificates that are trusted besides the system's.
    pub ca_file: Option<PathBuf>,
    /// URL prefixes that modules may come from, and the word `stored`. Empty allows all.
    pub allowed_sources: Vec<String>,
    /// PEM public keys. If there is any, a module needs a signature by one of them.
    pub cosign_keys: Vec<PathBuf>,
    /// For one whole fetch, with its logins and redirects.
    pub timeout: Duration,
}

/// Reads from one place what was asked of another. Written `FROM=TO`, each `host[:port][/path]`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mirror {
    from: String,
    to: String,
}

impl FromStr for Mirror {
    type Err = Problem;

    fn from_str(text: &str) -> Result<Self, Problem> {
        let sides = text.split_once('=').and_then(|(from, to)| reference::prefix(from).zip(reference::prefix(to)));
        sides.map(|(from, to)| Self { from, to }).ok_or_else(|| {
            let remedy = "write FROM=TO, each as host[:port][/path] with no scheme; add --plain-http if TO has no TLS";
            Problem::new(reason::INVALID_REQUEST, format!("this is not a registry mirror; {remedy}"))
        })
    }
}

/// Where the mirror with the longest matching `FROM` keeps a repository.
pub(crate) fn mirrored(mirrors: &[Mirror], repository: &Repository) -> Option<Repository> {
    let name = repository.to_string();
    let matches = mirrors.iter().filter_map(|mirror| Some((mirror, reference::below(&name, &mirror.from)?)));
    let (mirror, rest) = matches.min_by_key(|(_, rest)| rest.len())?;
    let moved = format!("{}{rest}", mirror.to);
    // A repository that is mapped to a bare host keeps its path.
    let (registry, path) = moved.split_once('/').unwrap_or((&moved, &repository.path));
    Some(Repository { registry: registry.to_owned(), path: path.to_owned() })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::reference::Reference;

    #[test]
    fn the_longest_mirror_wins_on_a_path_boundary() {
        let mirrors = ["a.example=m.example:5000/all", "a.example/team=t.example", "index.docker.io=hub.example"];
        let mirrors = mirrors.map(|text| text.parse().unwrap());
        let moved = |name| mirrored(&mirrors, &Reference::image(name).unwrap().repository).map(|to| to.to_string());
        assert_eq!(moved("a.example/team/app").unwrap(), "t.example/app");
        assert_eq!(moved("a.example/team").unwrap(), "t.example/team");
        assert_eq!(moved("a.example/teams/app").unwrap(), "m.example:5000/all/teams/app");
        assert_eq!(moved("nginx").unwrap(), "hub.example/library/nginx");
        assert_eq!(moved("a.example.org/app"), None);
    }

    #[test]
    fn malformed_mirrors_are_refused() {
        for text in ["a.example", "a.example=", "=b", "a.example=http://b.example", "a=b/../c", "a=user@b"] {
            assert!(text.parse::<Mirror>().is_err(), "{text}");
        }
    }
}
