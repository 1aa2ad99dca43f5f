//! The top-level modules of a crate import each other in no circle, however long.

use std::collections::{BTreeMap, BTreeSet};

use crate::source::{File, host_files, paths};

/// For each top-level module, those that it imports.
fn imports(files: &[&File]) -> BTreeMap<String, BTreeSet<String>> {
    let modules: BTreeSet<String> = files.iter().filter_map(|file| file.module().into_iter().next()).collect();
    // What the root imports can be reached as `crate::Name` too.
    let mut homes: BTreeMap<String, String> = modules.iter().map(|module| (module.clone(), module.clone())).collect();
    for path in files.iter().filter(|file| file.module().is_empty()).flat_map(|root| paths(&root.tokens)) {
        let path: Vec<_> = path.into_iter().skip_while(|part| part == "crate" || part == "self").collect();
        if let [module, .., name] = &path[..]
            && modules.contains(module)
        {
            homes.entry(name.clone()).or_insert(module.clone());
        }
    }

    let mut imports: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for file in files {
        let module = file.module();
        let Some(own) = module.first() else { continue };
        for path in paths(&file.tokens) {
            let supers = path.iter().take_while(|part| *part == "super").count();
            let in_root =
                if path[0] == "crate" { path.get(1) } else { path.get(supers).filter(|_| supers == module.len()) };
            let home = in_root.and_then(|name| homes.get(name)).filter(|home| *home != own);
            imports.entry(own.clone()).or_default().extend(home.cloned());
        }
    }
    imports
}

/// The imports that lie on a circle.
fn circular(files: &[&File]) -> Vec<String> {
    let imports = imports(files);
    let leads = |from: &String, to: &String| {
        let (mut reached, mut left) = (BTreeSet::new(), vec![from]);
        while let Some(module) = left.pop() {
            left.extend(imports.get(module).into_iter().flatten().filter(|next| reached.insert(*next)));
        }
        reached.contains(to)
    };
    let all = imports.iter().flat_map(|(from, all)| all.iter().map(move |to| (from, to)));
    all.filter(|(from, to)| leads(to, from)).map(|(from, to)| format!("{from} imports {to}")).collect()
}

#[test]
fn no_modules_of_a_host_crate_import_each_other() {
    let files = host_files();
    let mut packages: BTreeMap<&str, Vec<&File>> = BTreeMap::new();
    files.iter().for_each(|file| packages.entry(file.package()).or_default().push(file));
    assert!(imports(&packages["controller"])["triggers"].contains("runtime"));

    let circles = packages.iter().map(|(package, files)| (package, circular(files)));
    let circles: Vec<_> = circles.filter(|(_, circle)| !circle.is_empty()).collect();
    assert!(circles.is_empty(), "move what both sides need into a module below them: {circles:#?}");
}

#[test]
fn a_circle_is_found_however_its_imports_are_written() {
    for (closing, is_circle) in [
        ("use crate::{other::X, a::{self, A}};", true),
        ("use crate::A;", true),
        ("fn f() { println!(\"{}\", super::super::a::A); }", true),
        ("use super::a;", false),
        ("#[cfg(test)] mod tests { use crate::a::A; }", false),
    ] {
        let files = [
            File::new("x/src/lib.rs", "pub use a::A;"),
            File::new("x/src/a.rs", "use crate::b::B;"),
            File::new("x/src/b/mod.rs", "use super::c::inner;"),
            File::new("x/src/c/inner.rs", closing),
        ];
        assert_eq!(circular(&files.each_ref()).len(), if is_circle { 3 } else { 0 }, "{closing}");
    }
}
