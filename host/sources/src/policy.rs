//! Where the operator lets modules come from.

use anyhow::Context;
use rehook_core::{Problem, reason};
use url::Url;

use crate::reference::{self, Repository};

const STORED: &str = "stored";

/// Prefixes in their one spelling. None at all allows every source.
pub struct AllowedSources(Vec<String>);

impl AllowedSources {
    pub fn new(prefixes: &[String]) -> anyhow::Result<Self> {
        let spell = |text: &String| {
            let spelled = match text.split_once("://") {
                None if text == STORED => Some(text.clone()),
                Some(("oci", rest)) => reference::prefix(rest).map(|prefix| format!("oci://{prefix}")),
                Some(("https", _)) => {
                    Url::parse(text).ok().map(|url| public_form(&url).trim_end_matches('/').to_owned())
                }
                _ => None,
            };
            spelled.with_context(|| {
                format!(
                    "--allow-source {text:?} is not a source; write oci://host[/path], https://host[/path] or {STORED}"
                )
            })
        };
        prefixes.iter().map(spell).collect::<Result<_, _>>().map(Self)
    }

    pub fn permit_stored(&self) -> Result<(), Problem> {
        self.permit(STORED).map_err(|problem| problem.about("a module that is stored in the cluster"))
    }

    pub fn permit_repository(&self, repository: &Repository) -> Result<(), Problem> {
        self.permit(&format!("oci://{repository}"))
    }

    pub fn permit_url(&self, url: &Url) -> Result<(), Problem> {
        // Some servers decode or drop these before they resolve `..`, which would lead out of a prefix.
        let path = url.path().to_ascii_lowercase();
        if !self.0.is_empty() && ["%2f", "%5c", "%25", ";"].iter().any(|ambiguous| path.contains(ambiguous)) {
            let message = "its path cannot be checked against --allow-source; write it without %2F, %5C, %25 or ;";
            return Err(Problem::new(reason::SOURCE_REFUSED, message));
        }
        self.permit(&public_form(url))
    }

    fn permit(&self, source: &str) -> Result<(), Problem> {
        if self.0.is_empty() || self.0.iter().any(|prefix| reference::below(source, prefix).is_some()) {
            return Ok(());
        }
        let message =
            format!("the host takes modules only from {}; use one of those, or add --allow-source", self.0.join(", "));
        Err(Problem::new(reason::SOURCE_REFUSED, message))
    }
}

/// A URL without its login and query, which may be secret.
pub fn public_form(url: &Url) -> String {
    format!("{}://{}{}", url.scheme(), reference::authority(url), url.path())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::reference::Reference;

    #[test]
    fn prefixes_match_on_path_boundaries_after_normalisation() {
        let allowed =
            AllowedSources::new(&["oci://R.example/team/".into(), "https://d.example:443/ok".into()]).unwrap();
        let oci = |url| allowed.permit_repository(&Reference::url(url).unwrap().repository).is_ok();
        assert!(oci("oci://r.example:443/team/app:v1") && oci("oci://r.example/team:v1"));
        assert!(
            !oci("oci://r.example/teams/app") && !oci("oci://r.example.org/team/app") && !oci("oci://d.example/ok")
        );
        let https = |rest| allowed.permit_url(&format!("https://{rest}").parse().unwrap()).is_ok();
        assert!(https("D.example/ok/a.wasm?v=1"));
        for rest in [
            "d.example/okay",
            "d.example/ok/../a",
            "d.example/ok/%2e%2e/a",
            "d.example/ok/..%2Fa",
            "d.example@e.example/ok",
        ] {
            assert!(!https(rest), "{rest}");
        }
        assert_eq!(allowed.permit_stored().unwrap_err().reason, reason::SOURCE_REFUSED);
    }

    #[test]
    fn stored_modules_need_their_word_or_no_list() {
        assert!(AllowedSources::new(&[]).unwrap().permit_stored().is_ok());
        assert!(AllowedSources::new(&["stored".into()]).unwrap().permit_stored().is_ok());
        assert!(AllowedSources::new(&["r.example".into()]).is_err());
    }
}
