//! Image references.

/// The reference, in the default registry unless it names one.
pub fn qualified(reference: &str, default_registry: &str) -> String {
    match reference.split_once('/') {
        Some((host, _)) if host.contains(['.', ':']) || host == "localhost" => reference.to_owned(),
        _ => format!("{default_registry}/{reference}"),
    }
}

/// The repository, and the tag if there is one.
pub fn split(reference: &str) -> (&str, Option<&str>) {
    let name = reference.split_once('@').map_or(reference, |(name, _)| name);
    match name.rsplit_once(':') {
        Some((repository, tag)) if !tag.contains('/') => (repository, Some(tag)),
        _ => (name, None),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_reference_without_a_registry_gets_the_default() {
        let qualified = |reference| qualified(reference, "registry.default.io");
        assert_eq!(qualified("crossplane/func-bar:v1.2.3"), "registry.default.io/crossplane/func-bar:v1.2.3");
        assert_eq!(qualified("bar:v1.2"), "registry.default.io/bar:v1.2");
        for whole in ["r.example/bar", "localhost/bar:1", "registry:5000/a/bar@sha256:ab"] {
            assert_eq!(qualified(whole), whole);
        }
    }

    #[test]
    fn ports_and_digests_are_not_tags() {
        assert_eq!(split("r:5000/a"), ("r:5000/a", None));
        assert_eq!(split("r:5000/a@sha256:ab"), ("r:5000/a", None));
        assert_eq!(split("r:5000/a:v1@sha256:ab"), ("r:5000/a", Some("v1")));
    }
}
