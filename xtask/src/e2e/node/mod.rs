//! A one-node cluster that runs real containers, with no Docker and no virtual machine.

pub mod names;
mod namespaces;
mod settings;
mod volumes;

use std::{
    env,
    ffi::OsString,
    fs::{self, File, Permissions},
    os::unix::fs::{PermissionsExt, chown},
    path::Path,
    process::Command,
};

use anyhow::{Context, Result};
use namespaces::{Namespaces, ROOT};
use rehook_tools::NodePrograms;

use super::{janitor::Folder, machine::output};
use crate::stage::{Stage, has_condition};

pub struct Node {
    // Dropped first, so that nothing writes to the folder as it goes.
    namespaces: Namespaces,
    folder: Folder,
}

impl Node {
    pub fn new(programs: &NodePrograms) -> Result<Self> {
        let folder = Folder::new("node")?;
        // The node's root cannot enter the user's cache folder.
        let bin = folder.path.join("bin");
        fs::create_dir(&bin)?;
        for program in programs.programs.iter().chain(&programs.network_plugins) {
            let copy = bin.join(program.file_name().context("a program has no name")?);
            fs::copy(program, &copy).with_context(|| format!("cannot copy {}", program.display()))?;
            fs::set_permissions(copy, Permissions::from_mode(0o755))?;
        }
        for path in [&bin, &folder.path] {
            chown(path, Some(ROOT), Some(ROOT))?;
        }
        Ok(Self { namespaces: Namespaces::new(&folder.path)?, folder })
    }

    pub fn network(&self) -> Vec<OsString> {
        self.namespaces.network()
    }

    /// Starts the servers in the stage's background, and waits until the node is ready.
    pub fn start(&self, stage: &mut Stage, kubeconfig: &Path, pause_image: &str) -> Result<()> {
        fs::write(kubeconfig, settings::kubeconfig(&self.folder.path).to_string())?;
        for (name, text) in settings::files(&self.folder.path, pause_image) {
            let path = self.folder.path.join(name);
            fs::write(&path, text)?;
            chown(path, Some(ROOT), Some(ROOT))?;
        }
        output(self.namespaces.command("openssl").args(["genrsa", "-out", "accounts.key", "2048"]))?;
        self.start_servers(stage).inspect_err(|_| stage.print_logs(10))?;
        volumes::provide(stage, &self.folder.path)
    }

    pub fn serve_names(&self, stage: &mut Stage, kubectl: &Path, kubeconfig: &Path) -> Result<()> {
        let network = self.network();
        let mut server = Command::new(&network[0]);
        server.args(&network[1..]).arg(env::current_exe()?).arg(names::TASK);
        server.args([kubectl, kubeconfig]).arg(stage.scratch("kubectl-cache"));
        stage.start("name server", &mut server).map(drop)
    }

    pub fn import(&self, archive: &Path) -> Result<()> {
        let import = ["--namespace=k8s.io", "images", "import", "-"];
        output(self.namespaces.command("ctr").args(import).stdin(File::open(archive)?)).map(drop)
    }

    fn start_servers(&self, stage: &mut Stage) -> Result<()> {
        self.spawn(stage, &settings::first_servers())?;
        stage.wait("the API server is ready", |stage| {
            // With no CA to read, kubectl would fail slowly.
            fs::metadata(self.folder.path.join(settings::CERTIFICATE))?;
            stage.read(&["kubectl", "get", "--raw=/readyz"])
        })?;
        self.spawn(stage, &settings::other_servers())?;
        stage.expect("the node is ready", "node/node", |node| has_condition(node, "Ready")).map(drop)
    }

    fn spawn(&self, stage: &mut Stage, lines: &[String]) -> Result<()> {
        for line in lines {
            let words: Vec<_> = line.split(' ').collect();
            stage.start(words[0], self.namespaces.command(words[0]).args(&words[1..]))?;
        }
        Ok(())
    }
}
