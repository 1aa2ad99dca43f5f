//! A plugin's folder.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use clap::ValueEnum;

use crate::{Language, carried, chart, languages::wraps_chart, replace_file, template::Names};

pub struct Project {
    folder: PathBuf,
    language: Language,
}

impl Project {
    /// The folder may exist if it is empty, but for what git keeps there.
    pub fn create(folder: &Path, language: Language) -> Result<Self> {
        Self::from_templates(folder, language, &["common", language.name()])
    }

    /// `source` is a chart's folder or archive. If it is refused, the folder is left as it was.
    pub fn create_for_chart(folder: &Path, source: &Path) -> Result<Self> {
        let existed = folder.exists();
        let project = Self::from_templates(folder, Language::Go, &["helm"])?;
        let config = chart::pack(folder, Some(source)).inspect_err(|_| {
            for entry in fs::read_dir(folder).into_iter().flatten().flatten().filter(|it| it.file_name() != ".git") {
                let _ = fs::remove_file(entry.path()).or_else(|_| fs::remove_dir_all(entry.path()));
            }
            let _ = (!existed).then(|| fs::remove_dir(folder));
        })?;
        if !config.is_empty() {
            replace_file(&folder.join("tests/hello/config.yaml"), config.as_bytes())?;
        }
        Ok(project)
    }

    fn from_templates(folder: &Path, language: Language, templates: &[&str]) -> Result<Self> {
        let whole_path = folder.canonicalize().or_else(|_| std::path::absolute(folder)).unwrap_or_default();
        let names = Names::new(&whole_path.file_name().unwrap_or_default().to_string_lossy())?;
        let is_in_use = |mut entries: fs::ReadDir| entries.any(|entry| entry.is_ok_and(|it| it.file_name() != ".git"));
        let is_taken = folder.is_file() || fs::read_dir(folder).is_ok_and(is_in_use);
        ensure!(!is_taken, "{} exists, and is no empty folder; choose another name", folder.display());
        for template in templates {
            for (path, text) in carried::below(&format!("plugins/templates/{template}")) {
                replace_file(&folder.join(path), names.fill(text).as_bytes())?;
            }
        }
        let project = Self { folder: folder.to_owned(), language };
        project.unpack_sdk()?;
        Ok(project)
    }

    pub fn open(folder: &Path) -> Result<Self> {
        let all = Language::value_variants();
        let found: Vec<Language> = all.iter().copied().filter(|it| folder.join(it.manifest()).is_file()).collect();
        let manifests =
            |languages: &[Language]| languages.iter().map(|it| it.manifest()).collect::<Vec<_>>().join(", ");
        let place = std::path::absolute(folder).unwrap_or_default();
        match found[..] {
            [language] => Ok(Self { folder: folder.to_owned(), language }),
            [] => bail!("{} holds none of {}; start a project with `rehook new`", place.display(), manifests(all)),
            _ => bail!("{} holds {}, so its language is unclear; keep one of them", place.display(), manifests(&found)),
        }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Whether its build tool draws a progress bar of its own.
    pub fn shows_progress(&self) -> bool {
        matches!(self.language, Language::Rust)
    }

    /// Gives the path of the component. The tools print to stderr, and a failure leaves the last component as it is.
    pub fn build(&self) -> Result<PathBuf> {
        self.unpack_sdk()?;
        let folder = self.folder.canonicalize().with_context(|| format!("cannot read {}", self.folder.display()))?;
        if wraps_chart(&folder) {
            chart::pack(&folder, None)?;
        }
        let component = self.folder.join("plugin.wasm");
        replace_file(&component, &rehook_sandbox::componentize(&self.language.build(&folder)?)?)?;
        Ok(component)
    }

    fn unpack_sdk(&self) -> Result<()> {
        carried::unpack_sdk(self.language.name(), &self.folder.join(".rehook/sdk"))
    }
}
