//! What only a project's source files can tell.

use std::{fs, path::Path};

use anyhow::Result;

use super::GO;

/// The markers that change the CRD that controller-gen writes.
const MARKERS: &str = "+kubebuilder:validation: +kubebuilder:default +kubebuilder:pruning: +kubebuilder:resource \
    +kubebuilder:printcolumn +kubebuilder:subresource:scale +kubebuilder:selectablefield +default +nullable +listType \
    +listMapKey +mapType +structType +k8s:min +k8s:max +k8s:enum +k8s:format";
/// What makes the SDK take a field as optional.
const OPTIONAL: [&str; 4] = ["omitempty", "omitzero", "default:\"", " *"];
/// These draw from the runtime's generator.
const DRAWING: [&str; 3] = ["math/rand", "math/rand/v2", "hash/maphash"];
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
    /// A package that may draw while the plugin starts, which a snapshot cannot see, and the import that shows it.
    pub draws: Option<(String, String)>,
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
            && let Some(import) = imports.split(',').find(|import| DRAWING.contains(import))
        {
            survey.draws = Some((package.to_owned(), import.to_owned()));
        }
        // Kubernetes' own types are checked again when they reach a child.
        if !path.starts_with("k8s.io/") {
            let read = |file| fs::read_to_string(Path::new(folder).join(file)).ok();
            let place = |file| Some(format!("{package}={file}:{}", first_marker(&read(file)?)?));
            survey.marked.extend(files.split(',').find_map(place));
        }
    }
    Ok(survey)
}

/// The line of the first marker that a derived schema would go against. `+optional` and `+required` often agree with it.
fn first_marker(source: &str) -> Option<usize> {
    let lines: Vec<&str> = source.lines().map(str::trim_start).collect();
    let is_ignored = |at: usize, comment: &str| {
        let is_optional = || {
            let field = lines[at..].iter().find(|line| !line.starts_with("//")).unwrap_or(&"");
            OPTIONAL.iter().any(|sign| field.contains(sign))
        };
        match comment.trim() {
            "+optional" => !is_optional(),
            "+required" => is_optional(),
            comment => MARKERS.split(' ').any(|marker| comment.starts_with(marker)),
        }
    };
    (0..lines.len()).find(|&at| lines[at].strip_prefix("//").is_some_and(|it| is_ignored(at, it))).map(|at| at + 1)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_marker_counts_only_if_the_derived_schema_would_differ() {
        for (marker, field, counts) in [
            ("+optional", r#"Name string `json:"name"`"#, true),
            ("+optional", r#"Name *string `json:"name"`"#, false),
            ("+optional", r#"Name string `json:"name,omitempty"`"#, false),
            ("+required", r#"Name string `json:"name,omitempty"`"#, true),
            ("+required", r#"Name string `json:"name"`"#, false),
            ("+default=1", "Size int", true),
            ("+listType=map", "Ports []Port", true),
            ("+kubebuilder:resource:scope=Cluster", "type Shop struct {", true),
            ("+kubebuilder:object:root=true", "type Shop struct {", false),
            ("+k8s:deepcopy-gen=package", "package v1", false),
        ] {
            let source = format!("\n\t// {marker}\n\t// More words.\n\t{field}\n");
            assert_eq!(super::first_marker(&source), counts.then_some(2), "{source}");
        }
    }
}
