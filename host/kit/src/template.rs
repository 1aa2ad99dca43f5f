//! Fills in a template. Each is a working project named `my-plugin`, so that it can be linted as it is.

use anyhow::{Result, ensure};
use rehook_core::object::{labels::is_dns_label, usual_plural};

/// As a kind these would be read as no string in YAML, or as a package they clash with an SDK.
const RESERVED: [&str; 12] =
    ["y", "n", "yes", "no", "on", "off", "true", "false", "null", "rehook", "rehook-sdk", "serde"];

pub struct Names([(&'static str, String); 4]);

impl Names {
    pub fn new(name: &str) -> Result<Self> {
        let is_fit = is_dns_label(name) && name.starts_with(|c: char| c.is_ascii_lowercase()) && name.len() <= 50;
        ensure!(
            is_fit,
            "{name:?} cannot name a plugin; use up to 50 lowercase letters, digits and inner hyphens, with a letter first"
        );
        ensure!(
            !RESERVED.contains(&name),
            "{name:?} means something else in YAML or in a language; choose another name"
        );
        let capitalised =
            |word: &str| word.get(..1).unwrap_or_default().to_uppercase() + word.get(1..).unwrap_or_default();
        let kind: String = name.split('-').map(capitalised).collect();
        Ok(Self([
            ("myplugins", usual_plural(&kind)),
            ("myplugin", kind.to_lowercase()),
            ("my-plugin", name.to_owned()),
            ("MyPlugin", kind),
        ]))
    }

    /// In one sweep, since a name may hold a placeholder.
    pub fn fill(&self, mut text: &str) -> String {
        let mut filled = String::new();
        while let Some((at, (placeholder, name))) =
            self.0.iter().filter_map(|pair| Some((text.find(pair.0)?, pair))).min_by_key(|(at, _)| *at)
        {
            filled.extend([&text[..at], name]);
            text = &text[at + placeholder.len()..];
        }
        filled + text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_gives_its_kind_and_plural() {
        let fill = |name| Names::new(name).unwrap().fill("my-plugin MyPlugin myplugins myplugin");
        assert_eq!(fill("edge-proxy"), "edge-proxy EdgeProxy edgeproxies edgeproxy");
        assert_eq!(fill("my-plugin2"), "my-plugin2 MyPlugin2 myplugin2s myplugin2");
        for bad in ["", "Shop", "1st", "a_b", "no", "é"] {
            assert!(Names::new(bad).is_err(), "{bad}");
        }
    }
}
