//! Runs the distribution project's registry on loopback, over plain HTTP, and pushes images to it with `curl`.

mod layer;
mod push;

use std::{
    fs::{self, File},
    io,
    net::{TcpListener, TcpStream},
    path::PathBuf,
    process::{Child, Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
pub use layer::Layer;
use rehook_core::Digest;
use rehook_tools::Program;
use serde_json::json;
use tempfile::TempDir;

pub const USER: &str = "tester";
pub const PASSWORD: &str = "open-sesame";
/// [`PASSWORD`] under bcrypt, the only hash that the registry reads.
const PASSWORD_HASH: &str = "$2b$04$GBkDFo7YOwBWm3MdN4rEu.xMcxPvmRDSbhv2BCnzHA6/90GsYIu0e";
const START_TIMEOUT: Duration = Duration::from_secs(60);

/// Stops when dropped.
pub struct Registry {
    process: Child,
    host: String,
    dir: TempDir,
    reserved_port: Option<[TcpStream; 2]>,
}

impl Registry {
    /// Open to all.
    pub fn start() -> Result<Self> {
        Self::launch(false)
    }

    /// Open only to [`USER`] with [`PASSWORD`].
    pub fn start_with_login() -> Result<Self> {
        Self::launch(true)
    }

    fn launch(needs_login: bool) -> Result<Self> {
        let dir = tempfile::tempdir()?;
        let mut config = json!({
            "version": "0.1",
            "storage": { "filesystem": { "rootdirectory": dir.path() } },
            "http": { "addr": "127.0.0.1:0", "relativeurls": true },
        });
        if needs_login {
            let users = dir.path().join("htpasswd");
            fs::write(&users, format!("{USER}:{PASSWORD_HASH}\n"))?;
            config["auth"] = json!({ "htpasswd": { "realm": "test", "path": users } });
        }
        let (config_path, log_path) = (dir.path().join("config.yml"), dir.path().join("log"));
        fs::write(&config_path, config.to_string())?;
        let process = Command::new(rehook_tools::program(Program::Registry)?)
            .arg("serve")
            .arg(config_path)
            .env_clear()
            // Newer versions send traces unless told not to.
            .env("OTEL_TRACES_EXPORTER", "none")
            .stdout(Stdio::null())
            .stderr(File::create(&log_path)?)
            .spawn()
            .context("cannot start the registry")?;
        let mut registry = Self { process, host: String::new(), dir, reserved_port: None };
        let started = Instant::now();
        loop {
            let log = fs::read_to_string(&log_path)?;
            if let Some((host, _)) = log.split_once("listening on ").and_then(|(_, rest)| rest.split_once('"')) {
                registry.host = host.to_owned();
                return Ok(registry);
            }
            let starting = registry.process.try_wait()?.is_none() && started.elapsed() < START_TIMEOUT;
            ensure!(starting, "the registry did not start:\n{log}");
            thread::sleep(Duration::from_millis(10));
        }
    }

    /// `127.0.0.1:port`.
    pub fn host(&self) -> &str {
        &self.host
    }

    /// A `.dockerconfigjson` that logs in here as [`USER`].
    pub fn docker_config(&self, password: &str) -> Vec<u8> {
        json!({ "auths": { &self.host: { "username": USER, "password": password } } }).to_string().into_bytes()
    }

    /// Where the registry keeps a layer or manifest, for tests that damage it.
    pub fn stored_file(&self, digest: &Digest) -> PathBuf {
        let hex = digest.hex();
        self.dir.path().join(format!("docker/registry/v2/blobs/sha256/{}/{hex}/data", &hex[..2]))
    }

    /// Once this returns, connections are refused.
    pub fn stop(&mut self) {
        self.end_process();
        if self.reserved_port.is_none() {
            self.reserved_port = reserve(&self.host).ok();
        }
    }

    fn end_process(&mut self) {
        // Both fail only if it has ended already.
        self.process.kill().ok();
        self.process.wait().ok();
    }
}

impl Drop for Registry {
    fn drop(&mut self) {
        self.end_process();
    }
}

/// Holds a port by a connection with nothing listening, so that no other test's server is given it.
fn reserve(host: &str) -> io::Result<[TcpStream; 2]> {
    let listener = TcpListener::bind(host)?;
    Ok([TcpStream::connect(host)?, listener.accept()?.0])
}
