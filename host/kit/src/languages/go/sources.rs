//! What only a project's source files can tell.

use std::{fs, path::Path};

use anyhow::Result;

use super::GO;

/// The markers that controller-gen turns into rules and defaults of a schema.
const MARKERS: [&str; 3] = ["+kubebuilder:validation:", "+kubebuilder:default", "+kubebuilder:pruning:"];
/// What `k8s.io/api` brings along. These use `math/rand` only for fuzzing, sockets and shuffled keys.
const DRAW_LATER: [&str; 4] = [
    "github.com/fxamacker/cbor/",
    "golang.org/x/net/http2",
    "k8s.io/apimachinery/pkg/apis/meta/v1",
    "sigs.k8s.io/randfill",
];
const FORMAT: &str =
    r#"{{if not .Standard}}{{.Name}}|{{.ImportPath}}|{{join .Imports ","}}|{{join .GoFiles ","}}|{{.Dir}}{{end}}"#;

#[derive(Default)]
pub struct Survey {
    /// `PACKAGE=FILE:LINE` for the first kubebuilder marker of each package.
    pub marked: Vec<String>,
    /// A package that may draw from the runtime's generator while the plugin starts, which a snapshot cannot see.
    pub draws: Option<String>,
}

pub fn survey(project: &Path) -> Result<Survey> {
    let mut go = GO.command();
    go.current_dir(project).envs(super::TARGET).args(["list", "-e", "-deps", "-f", FORMAT]);
    let mut survey = Survey::default();
    for line in GO.output(&mut go)?.lines() {
        let [name, path, imports, files, folder] = line.splitn(5, '|').collect::<Vec<_>>()[..] else {
            continue;
        };
        let package = if name == "main" { name } else { path };
        if !DRAW_LATER.iter().any(|it| path.starts_with(it))
            && imports.split(',').any(|import| import.starts_with("math/rand"))
        {
            survey.draws = Some(package.to_owned());
        }
        // Kubernetes' own types are checked again when they reach a child.
        if !path.starts_with("k8s.io/") {
            let place = |file| Some(format!("{package}={file}:{}", first_marker(&Path::new(folder).join(file))?));
            survey.marked.extend(files.split(',').find_map(place));
        }
    }
    Ok(survey)
}

fn first_marker(file: &Path) -> Option<usize> {
    let is_marker = |comment: &str| MARKERS.iter().any(|marker| comment.trim_start().starts_with(marker));
    let text = fs::read_to_string(file).ok()?;
    Some(text.lines().position(|line| line.trim_start().strip_prefix("//").is_some_and(is_marker))? + 1)
}
