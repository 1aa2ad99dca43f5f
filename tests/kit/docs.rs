//! Reads the manual, and checks its links.

use std::{
    fs,
    path::{Path, PathBuf},
};

use rehook_tests::*;

/// The fenced blocks of a page in `docs/`, each with its language.
pub fn blocks(page: &str) -> Vec<(String, String)> {
    let text = fs::read_to_string(workspace().join("docs").join(page)).unwrap();
    let fenced = text.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap());
    fenced.map(|(language, body)| (language.to_owned(), body.to_owned())).collect()
}

fn pages(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { pages(&path) } else { vec![path] }).collect()
}

fn prose(page: &Path) -> String {
    fs::read_to_string(page).unwrap().split("```").step_by(2).collect()
}

fn has_heading(page: &Path, anchor: &str) -> bool {
    let slug = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.replace(|c: char| !c.is_alphanumeric() && c != '-' && c != '_', "")
    };
    prose(page).lines().any(|line| line.starts_with('#') && slug(line) == anchor)
}

#[test]
fn each_link_leads_to_a_file_and_a_heading() {
    let mut all = pages(&workspace().join("docs"));
    all.retain(|path| path.extension().is_some_and(|extension| extension == "md"));
    all.extend(["README.md", "ARCHITECTURE.md", "CHANGELOG.md", "CONTRIBUTING.md"].map(|page| workspace().join(page)));
    let (mut count, mut broken) = (0, Vec::new());
    for page in all {
        let text: String = prose(&page).split('`').step_by(2).collect();
        for link in text.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0)) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            count += 1;
            if !(link.contains("://") || target.exists() && (anchor.is_empty() || has_heading(&target, anchor))) {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert!(count > 100 && broken.is_empty(), "of {count} links, these are broken: {broken:#?}");
}
