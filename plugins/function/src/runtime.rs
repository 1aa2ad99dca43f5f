//! The languages that functions are written in.

use crate::config::Config;

pub struct Language {
    pub handler_file: &'static str,
    pub dependencies_file: &'static str,
    /// Stands in for blank dependencies.
    pub no_dependencies: &'static str,
    pub dockerfile: &'static str,
    pub env: &'static [(&'static str, &'static str)],
}

const NODE: Language = Language {
    handler_file: "handler.js",
    dependencies_file: "package.json",
    no_dependencies: "{}",
    dockerfile: include_str!("../files/nodejs.Dockerfile"),
    env: &[("NODE_PATH", "/usr/src/app/function/node_modules")],
};

const PYTHON: Language = Language {
    handler_file: "handler.py",
    dependencies_file: "requirements.txt",
    no_dependencies: "",
    dockerfile: include_str!("../files/python.Dockerfile"),
    env: &[("PYTHONPATH", "/kubeless"), ("PYTHONUNBUFFERED", "TRUE")],
};

#[derive(Clone, Copy)]
pub struct Runtime {
    pub name: &'static str,
    pub language: &'static Language,
}

const RUNTIMES: [Runtime; 4] = [
    Runtime { name: "nodejs14", language: &NODE },
    Runtime { name: "nodejs16", language: &NODE },
    Runtime { name: "nodejs18", language: &NODE },
    Runtime { name: "python39", language: &PYTHON },
];

impl Runtime {
    pub fn named(name: &str) -> Result<Self, String> {
        RUNTIMES.into_iter().find(|runtime| runtime.name == name).ok_or_else(|| {
            format!("the runtime {name:?} is unknown; use one of {}", RUNTIMES.map(|runtime| runtime.name).join(", "))
        })
    }

    pub fn base_image(self, config: &Config) -> String {
        let built_in = || format!("europe-docker.pkg.dev/kyma-project/prod/function-runtime-{}:main", self.name);
        config.runtime_images.get(self.name).cloned().unwrap_or_else(built_in)
    }
}
