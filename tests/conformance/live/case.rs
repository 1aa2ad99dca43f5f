//! A case's files.

use std::{fs, path::Path};

use rehook_tests::*;

use crate::servers::Servers;

pub struct Case {
    pub name: String,
    pub config: Value,
    pub parent: Value,
    /// As a recording has them: each an `object`, and perhaps its `createdAtGeneration`.
    pub children: Vec<Value>,
    pub lookups: Vec<Value>,
    expected: Value,
}

impl Case {
    /// Only registries have mirrors, so the other servers take the place of their names in every file.
    pub fn all(servers: &Servers) -> Vec<Self> {
        let folders = fs::read_dir(workspace().join("tests/conformance/cases")).unwrap();
        let mut cases: Vec<Self> = folders.map(|entry| Self::read(&entry.unwrap().path(), servers)).collect();
        cases.sort_by(|a, b| a.name.cmp(&b.name));
        cases
    }

    fn read(folder: &Path, Servers { git, web, .. }: &Servers) -> Self {
        let all = |stem: &str| {
            let text = fs::read_to_string(folder.join(stem).with_extension("yaml")).unwrap_or_default();
            let text = text.replace("git.example", &git.host()).replace("https://http.example", &web.url(""));
            documents(&text.replace("http.example", &web.host))
        };
        let recorded = all("recording").into_iter().filter_map(|it| it["children"].as_array().cloned()).flatten();
        Self {
            name: folder.file_name().unwrap().display().to_string(),
            config: all("config").pop().unwrap_or(json!({})),
            parent: all("parent").remove(0),
            children: recorded.chain(all("children").into_iter().map(|object| json!({ "object": object }))).collect(),
            lookups: all("lookups"),
            expected: all("expected").remove(0),
        }
    }

    pub fn is_deleting(&self) -> bool {
        !self.parent["metadata"]["deletionTimestamp"].is_null()
    }

    /// The expected result, with the live value in each field that no real server can give as the case has it.
    pub fn expected_live(&self) -> Value {
        let mut expected = self.expected.clone();
        let mut put = |pointer: &str, live: Value| *expected.pointer_mut(pointer).expect(pointer) = live;
        match &*self.name {
            "observed" => put("/status/serverVersion", cluster().admin.get("/version").ok()["gitVersion"].take()),
            // The case has a file of 5 GB, to see that each SDK takes a size over 32 bits.
            "git" => put("/status/tree/1/2", json!(0)),
            // Its first stage is never ready, so nothing is performed.
            "actions" => put("/status/outcomes", json!([])),
            "lookups" => {
                let mut hidden = Object::new("v1", "Secret", "default", "closed").get();
                rehook_core::object::secret::redact(&mut hidden);
                put("/status/hidden", hidden["data"].take());
            }
            _ => {}
        }
        expected
    }

    /// The same, for a recording, which masks what the hook has read from a Secret.
    pub fn expected_recorded(&self) -> Value {
        let mut expected = self.expected_live();
        if self.name == "lookups" {
            expected["status"]["revealed"]["key"] = rehook_core::object::secret::encode("masked-1");
        } else if self.name == "http" {
            expected["children"][0]["apply"]["data"] = json!({ "part": "(masked)", "whole": "(masked)" });
        }
        expected
    }
}
