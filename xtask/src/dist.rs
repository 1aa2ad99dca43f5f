//! The release: the optimised binary, the bundled plugins, and an archive of both.

use std::{
    env::consts::{ARCH, OS},
    fs::{self, File},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use flate2::{Compression, write::GzEncoder};

use crate::{
    plugins,
    workspace::{Profile, Workspace, announce},
};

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
    let release = format!("rehook-{}-{OS}-{ARCH}", env!("CARGO_PKG_VERSION"));
    let archive = pack(&files, &workspace.target.join("dist"), &release)?;
    eprintln!("{}", archive.display());
    Ok(())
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
        for copy in [dist.join("rehook"), unpacked.join("rehook-1/rehook")] {
            assert_eq!(fs::read_to_string(&copy).unwrap(), "program");
            assert_eq!(copy.metadata().unwrap().permissions().mode() & 0o777, 0o755);
        }
        assert!(!dist.join("plugins/stale.wasm").exists());
    }
}
