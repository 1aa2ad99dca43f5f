//! `rehook test`

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Result, bail, ensure};
use rehook_core::json::same;
use rehook_engine::hooks::Hooks;
use rehook_kit::Project;
use rehook_offline::Reviewed;
use serde_json::json;

use super::Global;
use crate::{cases::Case, console, module::LoaderArgs, yaml};

#[derive(clap::Args)]
pub struct Test {
    /// Cases, or folders of them
    #[arg(value_name = "PATH", default_value = "tests")]
    paths: Vec<PathBuf>,
    /// Test this Wasm file [default: build the project in this folder]
    #[arg(long, value_name = "FILE")]
    module: Option<PathBuf>,
    /// Take each result as the expected one
    #[arg(long)]
    update: bool,
    #[command(flatten)]
    loading: LoaderArgs,
}

enum Verdict {
    Passed,
    Updated,
    /// Why, and perhaps a diff.
    Failed(String, String),
}

impl Test {
    pub async fn execute(self, global: &Global) -> Result<()> {
        let mut cases = Vec::new();
        for path in &self.paths {
            let found = Case::all_at(path)?;
            ensure!(!found.is_empty(), "{} holds no case; make a folder in it with a parent.yaml", path.display());
            cases.extend(found);
        }
        let file = match &self.module {
            Some(file) => file.clone(),
            None => Project::open(Path::new("."))?.build()?,
        };
        let (module, console) = (self.loading.open_for_author()?.file(&file).await?, global.console());

        let (mut entries, mut failed) = (Vec::new(), 0);
        for case in &cases {
            let verdict = self.check(case, &module.hooks, global.namespace.as_deref());
            let name = case.path.display().to_string();
            let (word, why, diff) = match verdict {
                Ok(Verdict::Passed) => ("ok", String::new(), String::new()),
                Ok(Verdict::Updated) => ("updated", String::new(), String::new()),
                Ok(Verdict::Failed(why, diff)) => ("FAILED", why, diff),
                Err(error) => ("FAILED", format!("{error:#}"), String::new()),
            };
            failed += usize::from(!why.is_empty());
            console.say(format!("{word:<8}{name}{}{why}", if why.is_empty() { "" } else { ": " }));
            if !diff.is_empty() && console.format.is_none() {
                console::print_diff(&diff)?;
            }
            entries.push(json!({ "case": name, "verdict": word.to_lowercase(), "message": why, "diff": diff }));
        }
        console
            .print_result(json!({ "cases": entries }), &format!("{} passed, {failed} failed", cases.len() - failed))?;
        if failed > 0 {
            bail!("not every case passed; if a new result is right, take it with --update");
        }
        Ok(())
    }

    fn check(&self, case: &Case, hooks: &Arc<dyn Hooks>, namespace: Option<&str>) -> Result<Verdict> {
        let played = case.play(hooks, namespace)?;
        let (result, scene) = (played.result(), &played.scene);
        let expected = if self.update { case.expected(scene).unwrap_or_default() } else { case.expected(scene)? };
        let is_expected = expected.as_ref().is_some_and(|expected| same(expected, &result));
        if !is_expected {
            played.note_unanswered();
        }
        if let Some(fault) = played.reviewed.iter().flat_map(Reviewed::faults).next() {
            return Ok(Verdict::Failed(format!("`convert` loses something: {fault}"), String::new()));
        }
        if let Some([one, next]) =
            tokio::task::block_in_place(|| played.offline.never_settles(scene, played.evaluation?))
        {
            let why = "the hook never settles: given its own result, it returns another each time";
            return Ok(Verdict::Failed(why.into(), yaml::diff([("one round", &one), ("the next", &next)])));
        }
        let failed = |why: &str, expected| {
            Verdict::Failed(why.into(), yaml::diff([("expected", expected), ("actual", &result)]))
        };
        Ok(match expected {
            _ if is_expected => Verdict::Passed,
            _ if self.update => case.expect(result.clone()).map(|()| Verdict::Updated)?,
            Some(expected) => failed("the result differs", &expected),
            None => failed("it has no expected.yaml", &json!({})),
        })
    }
}
