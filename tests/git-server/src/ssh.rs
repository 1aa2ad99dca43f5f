//! OpenSSH's server, started for each connection as inetd would.

use std::{
    env,
    ffi::OsString,
    fs::{self, DirBuilder, File},
    io::Write,
    os::{fd::OwnedFd, unix::fs::DirBuilderExt},
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::Result;
use rehook_tools::OpenSsh;
use tempfile::TempDir;

use crate::{Repository, listener::Listener, run};

/// Lets the user who runs the tests log in, with a key from [`Self::authorize_new_key`]. Stops when dropped.
pub struct SshServer {
    listener: Listener,
    user: String,
    keygen: PathBuf,
    dir: TempDir,
}

impl SshServer {
    pub fn start() -> Result<Self> {
        let (openssh, dir) = (rehook_tools::openssh()?, tempfile::tempdir()?);
        let folder = dir.path().to_owned();
        generate_key(&openssh.keygen, &folder.join("host_key"), "")?;
        let config = format!(
            "HostKey \"{0}/host_key\"\nAuthorizedKeysFile \"{0}/authorized_keys\"\nAuthenticationMethods publickey\n\
             StrictModes no\nPermitUserRC no\nDisableForwarding yes\nAcceptEnv GIT_PROTOCOL\n\
             SetEnv \"HOME={0}\" \"PATH={1}\" GIT_CONFIG_NOSYSTEM=1\n",
            folder.display(),
            env::var("PATH")?
        );
        fs::write(folder.join("config"), config)?;
        let (keygen, environment) = (openssh.keygen.clone(), accounts(&openssh, &folder)?);
        let sshd = move || {
            let mut sshd = Command::new(&openssh.sshd);
            sshd.env_clear().envs(environment.clone()).arg("-f").arg(folder.join("config"));
            sshd.arg("-E").arg(folder.join("log"));
            sshd
        };
        check(&sshd, dir.path())?;
        let listener = Listener::start(move |socket| {
            let socket = OwnedFd::from(socket);
            Ok(sshd().arg("-i").stdin(socket.try_clone()?).stdout(socket).status().map(drop)?)
        })?;
        Ok(Self { listener, user: run(Command::new("id").arg("-un"))?, keygen, dir })
    }

    /// `127.0.0.1:port`.
    pub fn host(&self) -> String {
        self.listener.address.to_string()
    }

    pub fn url(&self, repository: &Repository) -> String {
        format!("ssh://{}@{}{}", self.user, self.host(), repository.path().display())
    }

    /// The line for its present host key.
    pub fn known_hosts(&self) -> Result<String> {
        let key = fs::read_to_string(self.dir.path().join("host_key.pub"))?;
        Ok(format!("[127.0.0.1]:{} {key}", self.listener.address.port()))
    }

    pub fn change_host_key(&self) -> Result<()> {
        let file = |name| self.dir.path().join(name);
        generate_key(&self.keygen, &file("next_key"), "")?;
        fs::rename(file("next_key"), file("host_key"))?;
        Ok(fs::rename(file("next_key.pub"), file("host_key.pub"))?)
    }

    /// A private key that may log in. An empty passphrase is none.
    pub fn authorize_new_key(&self, passphrase: &str) -> Result<String> {
        let scratch = tempfile::tempdir()?;
        let key = scratch.path().join("key");
        generate_key(&self.keygen, &key, passphrase)?;
        let mut authorized = File::options().append(true).create(true).open(self.dir.path().join("authorized_keys"))?;
        authorized.write_all(&fs::read(key.with_extension("pub"))?)?;
        Ok(fs::read_to_string(key)?)
    }

    /// No key that was given out so far logs in any more.
    pub fn revoke_keys(&self) -> Result<()> {
        Ok(fs::write(self.dir.path().join("authorized_keys"), "")?)
    }
}

fn generate_key(keygen: &Path, file: &Path, passphrase: &str) -> Result<()> {
    run(Command::new(keygen).args(["-q", "-t", "ed25519", "-a", "1", "-C", "", "-N", passphrase, "-f"]).arg(file))
        .map(drop)
}

/// The environment that gives sshd its unprivileged account, where it needs one that the machine lacks.
fn accounts(openssh: &OpenSsh, folder: &Path) -> Result<Vec<(&'static str, OsString)>> {
    let Some(library) = &openssh.nss_wrapper else { return Ok(Vec::new()) };
    let (passwd, group) = (folder.join("passwd"), folder.join("group"));
    fs::write(&passwd, "root:*:0:0::/:/bin/sh\nsshd:*:65534:65534::/:/bin/false\n")?;
    fs::write(&group, "root:*:0:\nsshd:*:65534:\n")?;
    Ok(vec![("LD_PRELOAD", library.into()), ("NSS_WRAPPER_PASSWD", passwd.into()), ("NSS_WRAPPER_GROUP", group.into())])
}

/// As root, sshd confines itself to an empty folder, which its service would have made.
fn check(sshd: &impl Fn() -> Command, folder: &Path) -> Result<()> {
    let test = || {
        let log = || fs::read_to_string(folder.join("log")).unwrap_or_default();
        run(sshd().arg("-t")).map(drop).map_err(|error| anyhow::anyhow!("{error}{}", log()))
    };
    let Err(error) = test() else { return Ok(()) };
    let text = error.to_string();
    let Some((_, empty)) = text.split_once("Missing privilege separation directory: ") else { return Err(error) };
    DirBuilder::new().recursive(true).mode(0o755).create(empty.lines().next().unwrap_or_default().trim())?;
    test()
}
