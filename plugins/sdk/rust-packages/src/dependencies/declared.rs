//! An entry of `dependsOn`.

use std::fmt;

use rehook_sdk::prelude::*;

use super::KINDS;
use crate::version;

/// A package that another one needs.
#[derive(Clone, Deserialize, Serialize, JsonSchema)]
#[serde(try_from = "Written")]
#[schemars(!try_from)]
pub struct Dependency {
    /// `Configuration`, `Function` or `Provider`.
    pub kind: String,
    /// Its image, with no tag.
    pub package: String,
    /// A constraint, or a digest. Empty stands for any.
    pub version: String,
}

/// Either `kind` and `package`, or the package under the name of its kind.
#[derive(Deserialize)]
struct Written {
    kind: Option<String>,
    package: Option<String>,
    configuration: Option<String>,
    function: Option<String>,
    provider: Option<String>,
    version: Option<String>,
}

impl TryFrom<Written> for Dependency {
    type Error = String;

    fn try_from(it: Written) -> Result<Self, String> {
        let mut by_kind = KINDS.into_iter().zip([it.configuration, it.function, it.provider]);
        let named =
            it.kind.zip(it.package).or_else(|| by_kind.find_map(|(kind, package)| Some((kind.into(), package?))));
        let (kind, package) = named.ok_or("a dependency needs `kind` and `package`")?;
        if !KINDS.contains(&&*kind) {
            return Err(format!("the dependency {package} is a {kind}, and must be one of {}", KINDS.join(", ")));
        }
        Ok(Self { kind, package, version: it.version.unwrap_or_default() })
    }
}

impl fmt::Display for Dependency {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(format!("{} {} {}", self.kind, self.package, self.version).trim_end())
    }
}

impl Dependency {
    pub fn digest(&self) -> Option<&str> {
        Some(self.version.as_str()).filter(|version| version.starts_with("sha256:"))
    }

    pub fn accepts(&self, tag: Option<&str>, digest: Option<&str>) -> Result<bool, String> {
        match self.digest() {
            _ if self.version.is_empty() => Ok(true),
            Some(wanted) => Ok(digest == Some(wanted)),
            None => version::satisfies(tag.ok_or("it has no tag to tell its version by")?, &self.version),
        }
    }
}
