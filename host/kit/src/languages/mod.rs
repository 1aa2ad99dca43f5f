//! How each language is recognised and built.

mod go;
mod python;
mod rust;
mod typescript;

use std::path::Path;

use anyhow::Result;
pub(crate) use go::{GO, HELM_SDK, wraps_chart};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Language {
    Rust,
    Go,
    #[value(name = "typescript")]
    TypeScript,
    Python,
}

impl Language {
    /// Also names its SDK and its template.
    pub fn name(self) -> &'static str {
        match self {
            Self::Rust => "rust",
            Self::Go => "go",
            Self::TypeScript => "typescript",
            Self::Python => "python",
        }
    }

    /// The file by which its projects are known.
    pub(crate) fn manifest(self) -> &'static str {
        match self {
            Self::Rust => "Cargo.toml",
            Self::Go => "go.mod",
            Self::TypeScript => "package.json",
            Self::Python => "pyproject.toml",
        }
    }

    /// Gives a component, or a core module that carries its WIT metadata. `project` is absolute, and has its SDK.
    pub(crate) fn build(self, project: &Path) -> Result<Vec<u8>> {
        match self {
            Self::Rust => rust::build(project),
            Self::Go => go::build(project),
            Self::TypeScript => typescript::build(project),
            Self::Python => python::build(project),
        }
    }
}
