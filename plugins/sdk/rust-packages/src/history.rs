//! Names, numbers and prunes a package's revisions.

/// `identifier` is a digest's hex or, for a package that is never pulled, its image.
pub fn revision_name(package: &str, identifier: &str) -> String {
    let joined = package.chars().take(50).chain(['-']).chain(identifier.chars().take(12));
    let label: String = joined
        .map(|c| if matches!(c, '.' | '/' | ':') { '-' } else { c })
        .filter(|c| matches!(c, 'a'..='z' | '0'..='9' | '-'))
        .collect();
    label.trim_matches('-').to_owned()
}

/// The current revision's number, given the one that it has and the highest of the others'.
pub fn number(own: Option<i64>, highest_other: Option<i64>) -> i64 {
    own.unwrap_or(1).max(highest_other.map_or(1, |highest| highest.saturating_add(1)))
}

/// How many of the revisions other than the current one are past the limit.
pub fn excess(others: usize, limit: u32) -> usize {
    if limit == 0 { 0 } else { others.saturating_sub(limit as usize) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_dns_labels() {
        assert_eq!(revision_name("provider-aws", "1234567891234567"), "provider-aws-123456789123");
        assert_eq!(revision_name("a.b", "r.io/X_y:v1/more"), "a-b-r-io-y-v1");
        assert_eq!(revision_name(&"a".repeat(60), &"b".repeat(64)).len(), 63);
    }

    #[test]
    fn the_current_revision_has_the_highest_number() {
        assert_eq!(number(None, None), 1);
        assert_eq!(number(None, Some(2)), 3);
        assert_eq!(number(Some(1), Some(2)), 3);
        assert_eq!(number(Some(5), Some(2)), 5);
    }

    #[test]
    fn a_limit_of_zero_keeps_everything() {
        assert_eq!([excess(2, 1), excess(1, 1), excess(5, 2), excess(9, 0)], [1, 0, 3, 0]);
    }
}
