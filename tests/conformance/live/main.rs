//! Plays each conformance case on the real control plane, with real servers in place of its canned answers.
//!
//! The kit's tests hold `rehook test` to each case's `expected.yaml`. This holds the live paths to the same file: the
//! call that `rehook record` makes, and the first pass of the running host. [`case`] and [`pass`] say
//! what cannot be compared as it is.
//!
//! The cases have fixed names and list whole namespaces, so they take turns on a control plane of their own.

mod case;
mod pass;
mod servers;
mod stage;

use case::Case;
use servers::Servers;
use stage::Stage;

#[test]
fn every_case_gives_its_offline_result_on_the_real_control_plane() {
    let servers = Servers::start();
    let mut cases = Case::all(&servers);
    cases.sort_by_key(|case| case.config.to_string());
    let mut differences = Vec::new();
    for alike in cases.chunk_by(|a, b| a.config == b.config) {
        let stage = Stage::new(&servers, &alike[0].config);
        for case in alike {
            eprintln!("playing {}", case.name);
            let parent = stage.set(case);
            let recorded = (case.expected_recorded(), stage.record(&parent)["result"].take());
            let served = pass::compare(&stage, &servers, &parent, case);
            for (path, (offline, live)) in [("`rehook record`", recorded), ("the host", served)] {
                if offline != live {
                    differences
                        .push(format!("{}, through {path}:\n  offline: {offline}\n  live:    {live}", case.name));
                }
            }
            stage.clear(case, &parent);
        }
    }
    assert!(cases.len() > 1 && differences.is_empty(), "{}", differences.join("\n"));
}
