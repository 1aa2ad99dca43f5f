//! Version constraints as packages write them, in terms of Cargo's.

use semver::{Version, VersionReq};

/// A version, which may start with `v` and leave out its later numbers.
pub fn parse(text: &str) -> Result<Version, String> {
    let bare = text.trim_start_matches('v');
    let (numbers, rest) = bare.split_at(bare.find(['-', '+']).unwrap_or(bare.len()));
    let padding = ".0".repeat(2usize.saturating_sub(numbers.matches('.').count()));
    Version::parse(&format!("{numbers}{padding}{rest}")).map_err(|_| format!("{text:?} is not a semantic version"))
}

pub fn satisfies(version: &str, constraint: &str) -> Result<bool, String> {
    let version = parse(version)?;
    let mut any = false;
    for alternative in constraint.split("||") {
        any |= meets_all(&version, alternative)
            .map_err(|error| format!("{constraint:?} is not a version constraint: {error}"))?;
    }
    Ok(any)
}

fn meets_all(version: &Version, terms: &str) -> Result<bool, semver::Error> {
    let terms = terms.split_once(" - ").map_or_else(|| terms.to_owned(), |(low, high)| format!(">={low} <={high}"));
    let (mut required, mut excluded, mut operator) = (Vec::new(), false, "");
    for word in terms.split([' ', ',']).filter(|word| !word.is_empty()) {
        let number = word.trim_start_matches(['<', '>', '=', '!', '~', '^']);
        if number.len() < word.len() {
            operator = &word[..word.len() - number.len()];
        }
        match (operator, number.trim_start_matches('v')) {
            (_, "") => continue,
            (_, "*" | "x" | "X") => required.push(">=0.0.0".into()),
            ("!=", number) => excluded |= VersionReq::parse(&format!("={number}"))?.matches(version),
            // To Cargo, a bare version would be a caret range.
            ("", number) => required.push(format!("={number}")),
            (_, number) => required.push(format!("{operator}{number}")),
        }
        operator = "";
    }
    let required = if required.is_empty() { VersionReq::STAR } else { VersionReq::parse(&required.join(","))? };
    Ok(!excluded && required.matches(version))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn constraints_are_read_as_packages_write_them() {
        for met in
            [">=v1.14.0-0", ">= 1.2, <2", ">1 || ~1.16", "v1.16.0", "1.x", "*", "", "!=1.2.0", "1.2 - 1.16", "^v1"]
        {
            assert_eq!(satisfies("v1.16", met), Ok(true), "{met}");
        }
        for unmet in [">=v2.0.0", "1.2.0", ">=1.0 <1.16", "!= v1.16.0", "0.1 - 0.9 || 2.x"] {
            assert_eq!(satisfies("v1.16", unmet), Ok(false), "{unmet}");
        }
        assert!(satisfies("latest", "*").unwrap_err().contains("\"latest\" is not a semantic version"));
        assert!(satisfies("1", "newish").unwrap_err().contains("not a version constraint"));
    }
}
