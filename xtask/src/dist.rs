//! The release: the optimised binary, the bundled plugins, the chart, and an archive of all.

use std::{
    env::consts::{ARCH, OS},
    fs::{self, File},
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, ensure};
use flate2::{Compression, write::GzEncoder};
use rehook_tools::Program;

use crate::{
    plugins,
    workspace::{Profile, Workspace, announce},
};

const KUBECTL_PLUGIN: &str = "kubectl-rehook";

pub fn run(workspace: &Workspace) -> Result<()> {
    let [rehook] = workspace.build(Profile::Release, ["rehook"])?;
    let bundled: Vec<_> = workspace.guests.iter().filter(|guest| guest.is_bundled).collect();
    plugins::build(workspace, Profile::Release, &rehook, &bundled)?;
    plugins::build_go(workspace, Profile::Release, &rehook)?;

    announce("Packing the release");
    let mut files = vec![(rehook, PathBuf::from("rehook"))];
    files.extend(["LICENSE", "README.md"].map(|name| (workspace.root.join(name), name.into())));
    for name in bundled.iter().map(|guest| guest.file_name()).chain(plugins::IN_GO.map(|name| format!("{name}.wasm"))) {
        files.push((plugins::folder(workspace, Profile::Release).join(&name), Path::new("plugins").join(name)));
    }
    let chart = pack_chart(&workspace.root, &workspace.target.join("chart"))?;
    files.push((chart.clone(), chart.file_name().unwrap_or_default().into()));
    let release = format!("rehook-{}-{OS}-{ARCH}", env!("CARGO_PKG_VERSION"));
    let archive = pack(&files, &workspace.target.join("dist"), &release)?;
    eprintln!("{}", archive.display());
    Ok(())
}

fn pack_chart(root: &Path, folder: &Path) -> Result<PathBuf> {
    let mut helm = Command::new(rehook_tools::program(Program::Helm)?);
    let output = helm.arg("package").arg(root.join("deploy/chart")).arg("--destination").arg(folder).output()?;
    ensure!(output.status.success(), "`helm package` failed:\n{}", String::from_utf8_lossy(&output.stderr));
    Ok(folder.join(format!("rehook-{}.tgz", env!("CARGO_PKG_VERSION"))))
}

/// Replaces `dist` with copies of the files, each under its new name, and an archive of them.
fn pack(files: &[(PathBuf, PathBuf)], dist: &Path, release: &str) -> Result<PathBuf> {
    if dist.exists() {
        fs::remove_dir_all(dist)?;
    }
    fs::create_dir_all(dist.join("plugins"))?;
    let path = dist.join(format!("{release}.tar.gz"));
    let mut archive = tar::Builder::new(GzEncoder::new(File::create(&path)?, Compression::default()));
    archive.mode(tar::HeaderMode::Deterministic);
    for (source, name) in files {
        fs::copy(source, dist.join(name)).with_context(|| format!("cannot copy {}", source.display()))?;
        archive.append_path_with_name(source, Path::new(release).join(name))?;
    }
    // On the PATH, this makes `kubectl rehook` work.
    symlink("rehook", dist.join(KUBECTL_PLUGIN))?;
    archive.follow_symlinks(false);
    archive.append_path_with_name(dist.join(KUBECTL_PLUGIN), Path::new(release).join(KUBECTL_PLUGIN))?;
    archive.into_inner()?.finish()?;
    Ok(path)
}

#[cfg(test)]
mod tests {
    use std::{fs::Permissions, os::unix::fs::PermissionsExt};

    use flate2::read::GzDecoder;

    use super::*;

    #[test]
    fn the_archive_and_the_folder_hold_the_same_program() {
        let scratch = tempfile::tempdir().unwrap();
        let [program, dist, unpacked] = ["built", "dist", "unpacked"].map(|name| scratch.path().join(name));
        fs::write(&program, "program").unwrap();
        fs::set_permissions(&program, Permissions::from_mode(0o755)).unwrap();
        pack(&[(program.clone(), "plugins/stale.wasm".into())], &dist, "rehook-0").unwrap();

        let archive = pack(&[(program, "rehook".into())], &dist, "rehook-1").unwrap();

        tar::Archive::new(GzDecoder::new(File::open(archive).unwrap())).unpack(&unpacked).unwrap();
        for copy in [dist.join("rehook"), unpacked.join("rehook-1/rehook"), unpacked.join("rehook-1/kubectl-rehook")] {
            assert_eq!(fs::read_to_string(&copy).unwrap(), "program");
            assert_eq!(copy.metadata().unwrap().permissions().mode() & 0o777, 0o755);
        }
        assert!(!dist.join("plugins/stale.wasm").exists());
    }

    #[test]
    fn the_packed_chart_has_the_crd() {
        let (root, scratch) = (Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap(), tempfile::tempdir().unwrap());
        let chart = File::open(pack_chart(root, scratch.path()).unwrap()).unwrap();
        tar::Archive::new(GzDecoder::new(chart)).unpack(scratch.path()).unwrap();
        let packed = fs::read(scratch.path().join("rehook/files/plugins.yaml")).unwrap();
        assert_eq!(packed, fs::read(root.join("crds/plugins.yaml")).unwrap());
    }
}
