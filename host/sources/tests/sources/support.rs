use std::{fmt::Debug, fs, path::PathBuf, process::Command, time::Duration};

use rehook_capabilities::{
    git::{Git, GitOptions},
    oci::{ArtifactPart, ArtifactRequest, Oci},
};
use rehook_core::{Digest, Problem};
use rehook_engine::module::{ModuleRequest, ModuleSource};
use rehook_sources::{Options, Pinned, Remote};
use rehook_test_registry::{Layer, Registry};
use rehook_tools::Program;
use tempfile::TempDir;

/// One machine's settings and disk. Each client that is made from it is a restart.
pub struct Host {
    pub dir: TempDir,
    pub options: Options,
    pub git_options: GitOptions,
}

impl Host {
    pub fn new() -> Self {
        let dir = tempfile::tempdir().unwrap();
        let options = Options {
            cache_dir: dir.path().join("cache"),
            mirrors: Vec::new(),
            plain_http: vec!["127.0.0.1".into(), "localhost".into()],
            ca_file: None,
            allowed_sources: Vec::new(),
            cosign_keys: Vec::new(),
            timeout: Duration::from_secs(120),
        };
        Self { dir, options, git_options: GitOptions::default() }
    }

    /// Speaks only TLS, and trusts this CA.
    pub fn trusting(ca: &str) -> Self {
        let mut host = Self::new();
        host.options.plain_http.clear();
        host.options.ca_file = Some(host.write("ca.pem", ca));
        host
    }

    pub fn remote(&self) -> Remote {
        Remote::new(self.options.clone()).unwrap()
    }

    pub fn oci(&self) -> Oci {
        Oci::new(self.remote().into(), &self.options.cache_dir)
    }

    pub fn git(&self) -> Git {
        Git::new(&self.options, &self.git_options).unwrap()
    }

    pub fn write(&self, name: &str, content: &str) -> PathBuf {
        let path = self.dir.path().join(name);
        fs::write(&path, content).unwrap();
        path
    }

    pub async fn module(&self, url: &str, digest: &Digest) -> Result<Vec<u8>, Problem> {
        self.remote()
            .module(ModuleRequest { url: url.to_owned(), digest: digest.clone(), docker_configs: Vec::new() })
            .await
    }

    pub async fn text(&self, request: ArtifactRequest) -> Result<Option<String>, Problem> {
        Ok(self.oci().read(request).await?.map(|bytes| String::from_utf8(bytes).unwrap()))
    }

    /// Runs a real tool in this host's folder, and returns what it printed.
    pub fn run(&self, program: Program, arguments: &str) -> String {
        let output = Command::new(rehook_tools::program(program).unwrap())
            .args(arguments.split_whitespace())
            .current_dir(self.dir.path())
            .env_clear()
            .env("HOME", self.dir.path())
            .env("COSIGN_PASSWORD", "")
            .env("COSIGN_EXPERIMENTAL", "1")
            .output()
            .unwrap();
        assert!(output.status.success(), "{arguments}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }
}

/// An empty component with one custom section, named `name`.
pub fn component(name: &str) -> Vec<u8> {
    let length = name.len() as u8;
    [b"\0asm\x0d\0\x01\0", &[0, length + 1, length][..], name.as_bytes()].concat()
}

/// Pushes `component(name)` to `team/plugin:v1`, and returns that URL too.
pub async fn publish(registry: &Registry, name: &str) -> (String, Pinned) {
    let url = format!("oci://{}/team/plugin:v1", registry.host());
    let pinned = Host::new().remote().push(&url, component(name), &[]).await.unwrap();
    (url, pinned)
}

/// Pushes `app:v1`, whose file `greeting` holds `hello`. Returns the digests of the manifest and of the layer.
pub fn push_app(registry: &Registry) -> (Digest, Digest) {
    let layer = Layer::tar_gz(&[("greeting", b"hello")]).unwrap();
    (registry.push_image("app", "v1", std::slice::from_ref(&layer), &[]).unwrap(), layer.digest())
}

/// A request for `host/name` by a plugin that was granted `host`.
pub fn ask(host: &str, name: &str, part: ArtifactPart) -> ArtifactRequest {
    ArtifactRequest {
        plugin: "test".into(),
        reference: format!("{host}/{name}"),
        part,
        cached_only: false,
        docker_configs: Vec::new(),
        registries: vec![host.to_owned()],
        limit_mib: 1,
    }
}

pub fn file(path: &str) -> ArtifactPart {
    ArtifactPart::File { layer: None, path: path.to_owned() }
}

pub fn greeting(host: &str) -> ArtifactRequest {
    ask(host, "app:v1", file("greeting"))
}

#[track_caller]
pub fn refused<T: Debug>(result: Result<T, Problem>, reason: &str, words: &str) -> Problem {
    let problem = result.unwrap_err();
    assert!(problem.reason == reason && problem.message.contains(words), "{problem:?}");
    problem
}
