//! Keeps `docs/failures.md` true.

use std::fs;

use rehook_tests::*;

#[test]
fn each_test_that_the_docs_name_exists_and_is_not_ignored() {
    let read = |path| fs::read_to_string(path).unwrap();
    let folders = ["tests/failures", "host/sandbox/tests/sandbox"].map(|folder| workspace().join(folder));
    let files = folders.iter().flat_map(|folder| fs::read_dir(folder).unwrap());
    let code: String = files.map(|file| read(file.unwrap().path())).collect();
    let page = read(workspace().join("docs/failures.md"));
    let names: Vec<&str> = page.lines().filter_map(|row| row.strip_suffix("` |")?.rsplit('`').next()).collect();

    assert_eq!(names.len(), 40);
    for name in names {
        let (before, _) = code.split_once(&format!("fn {name}(")).unwrap_or_else(|| panic!("there is no test {name}"));
        assert!(before.trim_end().trim_end_matches("async").trim_end().ends_with("test]"), "{name} does not run");
    }
}
