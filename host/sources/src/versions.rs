//! The versions of a module in a registry: its tags that are semantic versions, with or without a `v`.

use rehook_core::{Digest, Problem, reason};
use semver::{Version, VersionReq};

use crate::{
    Remote,
    reference::{self, Reference},
    registry::Registry,
};

/// Each costs a request.
const MOST_COMPARED: usize = 30;
/// No tag has one of these.
const RANGE_SIGNS: [char; 6] = ['^', '~', '*', '<', '>', '='];

/// How a pinned module stands among its registry's versions.
pub struct Standing {
    pub repository: String,
    /// Its tag, or else the version that it gives itself.
    pub current: String,
    /// The newest tag, if that is a later version.
    pub newer: Option<String>,
}

fn version_of(tag: &str) -> Option<Version> {
    // A tag cannot have a `+`, so tools write `_`.
    Version::parse(&tag.strip_prefix('v').unwrap_or(tag).replace('_', "+")).ok()
}

/// Newest first.
async fn versions(registry: &Registry<'_>) -> Result<Vec<(Version, String)>, Problem> {
    let mut all: Vec<_> = registry.tags().await?.into_iter().filter_map(|tag| Some((version_of(&tag)?, tag))).collect();
    all.sort_by(|a, b| b.cmp(a));
    Ok(all)
}

/// Takes spaces for commas, and a `v` before a number, as Helm does.
fn parse_range(text: &str) -> Result<VersionReq, Problem> {
    let mut range = String::new();
    for word in text.split([' ', ',']).filter(|word| !word.is_empty()) {
        if !range.is_empty() && !range.ends_with(['^', '~', '<', '>', '=']) {
            range.push(',');
        }
        let (sign, version) = word.split_at(word.find(|c| !RANGE_SIGNS.contains(&c)).unwrap_or(word.len()));
        range.extend([sign, version.strip_prefix('v').unwrap_or(version)]);
    }
    VersionReq::parse(&range).map_err(|error| {
        let message =
            format!("{text:?} is no range of versions ({error}); write one such as ^1.2, ~1.2.3, 1.* or >=1.2,<2");
        Problem::new(reason::INVALID_REQUEST, message)
    })
}

impl Remote {
    /// If `url` has a range in place of a tag, gives the URL of the newest version in it.
    pub async fn choose_version(&self, url: &str, docker_configs: &[Vec<u8>]) -> Result<Option<String>, Problem> {
        let has_range = |(_, last): &(&str, &str)| {
            (last.contains(RANGE_SIGNS) || (last.ends_with(".x") && parse_range(last).is_ok()))
                && !last.contains(['/', '@'])
        };
        let Some((name, range)) = url.rsplit_once(':').filter(has_range) else { return Ok(None) };
        let (wanted, reference) = (parse_range(range)?, Reference::url(name)?);
        let registry = Registry::reader(self, &reference.repository, docker_configs, None)?;
        // 1.x may be a tag after all.
        if !range.contains(RANGE_SIGNS) && registry.manifest(&reference::Version::Tag(range.into())).await.is_ok() {
            return Ok(None);
        }
        let all = versions(&registry).await.map_err(|problem| problem.about(name))?;
        let newest = all.iter().find(|(version, _)| wanted.matches(version)).ok_or_else(|| {
            let some: Vec<&str> = all.iter().take(5).map(|(_, tag)| &**tag).collect();
            let known = if some.is_empty() { "no tag such as 1.2.3".into() } else { some.join(", ") };
            Problem::new(reason::NOT_FOUND, format!("{name} has no version in the range {range}; it has {known}"))
        })?;
        Ok(Some(format!("{name}:{}", newest.1)))
    }

    /// A pre-release counts only for a module that is one.
    pub async fn standing(
        &self,
        url: &str,
        own_version: &str,
        docker_configs: &[Vec<u8>],
    ) -> Result<Standing, Problem> {
        let Reference { repository, version: pinned } = Reference::url(url)?;
        let registry = Registry::reader(self, &repository, docker_configs, None)?;
        let all = versions(&registry).await?;
        let mut current = own_version;
        match &pinned {
            reference::Version::Tag(tag) if version_of(tag).is_some() => current = tag,
            reference::Version::Tag(_) => {}
            reference::Version::Digest(digest) => {
                for (_, tag) in all.iter().take(MOST_COMPARED) {
                    if Digest::of(&registry.manifest(&reference::Version::Tag(tag.clone())).await?) == *digest {
                        current = tag;
                        break;
                    }
                }
            }
        }
        let own = version_of(current).ok_or_else(|| {
            let message =
                format!("neither a tag of it nor its own version {current:?} is like 1.2.3; push it under such a tag");
            Problem::new(reason::INVALID_ARTIFACT, message)
        })?;
        let is_newer = |it: &Version| it.cmp_precedence(&own).is_gt() && (it.pre.is_empty() || !own.pre.is_empty());
        let newer = all.iter().find(|(version, _)| is_newer(version)).map(|(_, tag)| tag.clone());
        Ok(Standing { repository: format!("oci://{repository}"), current: current.to_owned(), newer })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_reads_as_people_write_it() {
        for text in ["^1.2", "^v1.2", ">=1.2 <2", ">= v1.2.0, < 2", "1.*", "1.x", "~1.3"] {
            let takes = |tag| parse_range(text).unwrap().matches(&version_of(tag).unwrap());
            assert_eq!(["v1.3.4_b1", "2.0.0", "0.9.0", "1.3.5-rc.1"].map(takes), [true, false, false, false], "{text}");
        }
        assert!(parse_range(">=one").unwrap_err().message.contains("^1.2"));
    }
}
