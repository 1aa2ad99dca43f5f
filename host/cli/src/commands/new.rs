//! `rehook new`

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rehook_kit::{Language, Project};
use rehook_sources::user_docker_configs;
use serde_json::json;
use tempfile::NamedTempFile;

use super::Global;
use crate::{cases::Case, console, module::LoaderArgs, progress::Spinner};

const NEXT: &str =
    "  rehook test    # build it, and run the cases in tests/\n  rehook dev     # run it on a local cluster";
const CHART_LAYER_TYPE: &str = "application/vnd.cncf.helm.chart.content.v1.tar+gzip";

#[derive(clap::Args)]
pub struct New {
    /// The folder to make. Its name, such as web-shop, also names the plugin and its kind
    #[arg(value_name = "NAME")]
    folder: PathBuf,
    /// The language of the hooks
    #[arg(long, default_value = "rust")]
    lang: Language,
    /// Make the plugin of a Helm chart: a folder, a .tgz, or oci://HOST/PATH[:VERSION]
    #[arg(long, value_name = "CHART", conflicts_with = "lang")]
    chart: Option<String>,
    #[command(flatten)]
    loading: LoaderArgs,
}

impl New {
    pub async fn execute(self, global: &Global) -> Result<()> {
        match &self.chart {
            Some(source) => self.wrap(source).await?,
            None => drop(Project::create(&self.folder, self.lang)?),
        }
        let folder = self.folder.display().to_string();
        global
            .console()
            .print_result(json!({ "folder": folder }), &format!("Made {folder}. Next:\n  cd {folder}\n{NEXT}"))
    }

    /// It builds the project, since the test expects what the chart renders.
    async fn wrap(&self, source: &str) -> Result<()> {
        let pulled = if source.starts_with("oci://") { Some(self.pull(source).await?) } else { None };
        let building = Spinner::start("Building");
        let project =
            Project::create_for_chart(&self.folder, pulled.as_ref().map_or(Path::new(source), |it| it.path()))?;
        let file = project.build()?;
        drop(building);
        let module = self.loading.open_for_author()?.file(&file).await?;
        module.describe(&Default::default(), &Default::default())?;
        let case = Case::all_at(&self.folder.join("tests"))?.pop().context("the template has no case")?;
        let result = case.play(&module.hooks, None)?.result();
        if let Some(cause) = result["failure"]["message"].as_str() {
            console::note(format!("warning: the chart's defaults are not enough: {cause}"));
            console::note(
                "Add values to examples/hello.yaml and tests/hello/parent.yaml, and run `rehook test --update`",
            );
        }
        if self.folder.join("tests/hello/config.yaml").exists() {
            console::note("note: the chart makes cluster-scoped objects, so install it with --set clusterScoped=true");
        }
        case.expect(result)
    }

    /// With no version, the newest.
    async fn pull(&self, url: &str) -> Result<NamedTempFile> {
        let (remote, logins) = (self.loading.open()?.remote()?, user_docker_configs()?);
        let has_version = url.rsplit('/').next().is_some_and(|last| last.contains([':', '@']));
        let url = if has_version { url.replace('+', "_") } else { format!("{url}:*") };
        let url = remote.choose_version(&url, &logins).await.map_err(console::failure)?.unwrap_or(url);
        let archive = NamedTempFile::with_suffix(".tgz")?;
        std::fs::write(&archive, remote.layer(&url, CHART_LAYER_TYPE, &logins).await.map_err(console::failure)?)?;
        Ok(archive)
    }
}
