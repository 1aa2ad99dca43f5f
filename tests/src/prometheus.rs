//! A real Prometheus that scrapes hosts every second.

use std::fs;

use rehook_tools::Program;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{Background, Run, http_get};

pub struct Prometheus {
    address: String,
    _process: Background,
    _folder: TempDir,
}

impl Prometheus {
    /// `groups` are its rules.
    pub fn start(targets: &[String], groups: &Value) -> Self {
        let folder = tempfile::tempdir().expect("a temporary folder");
        let path = |name: &str| folder.path().join(name).display().to_string();
        let config = json!({
            "global": { "scrape_interval": "1s", "evaluation_interval": "1s" },
            "rule_files": [path("rules.yaml")],
            "scrape_configs": [{ "job_name": "rehook", "static_configs": [{ "targets": targets }] }],
        });
        for (name, content) in [("rules.yaml", json!({ "groups": groups })), ("config.yaml", config)] {
            fs::write(path(name), content.to_string()).expect("a writable file");
        }
        // It does not tell which port it was given, so it gets an address that nothing else uses.
        let address = format!("127.9.{}.{}:9090", std::process::id() >> 8 & 255, std::process::id() & 255);
        let program = rehook_tools::program(Program::Prometheus).expect("prometheus");
        let flags = [
            ("config.file", path("config.yaml")),
            ("storage.tsdb.path", path("data")),
            ("web.listen-address", address.clone()),
        ];
        let run = Run::program(&program.to_string_lossy()).args(flags.map(|(name, value)| format!("--{name}={value}")));
        let mut process = run.background();
        process.until("Server is ready");
        Self { address, _process: process, _folder: folder }
    }

    /// The series that an expression gives now.
    #[track_caller]
    pub fn query(&self, expression: &str) -> Vec<Value> {
        let escaped: String = expression.bytes().map(|byte| format!("%{byte:02x}")).collect();
        let (code, text) = http_get(&self.address, &format!("/api/v1/query?query={escaped}"));
        assert_eq!(code, 200, "{expression}: {text}");
        let reply: Value = serde_json::from_str(&text).expect("JSON");
        reply["data"]["result"].as_array().expect("a vector").clone()
    }
}
