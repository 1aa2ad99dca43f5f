//! A machine with no package manager, and a loopback mirror of the upstream releases.

use std::{
    collections::HashMap,
    fs::{self, Permissions},
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    os::unix::{fs::PermissionsExt, process::ExitStatusExt},
    path::{Path, PathBuf},
    process::Command,
    sync::{Arc, Mutex},
    thread,
};

use flate2::{Compression, write::GzEncoder};
use sha2::{Digest, Sha256};
use tempfile::TempDir;

use crate::{
    ProcessGroup,
    cache::Cache,
    catalog::{self, Tool},
    machine::Machine,
    process::run,
};

#[derive(Default)]
struct Mirror {
    files: HashMap<String, Vec<u8>>,
    requests: Vec<String>,
}

struct Fixture {
    machine: Machine,
    mirror: Arc<Mutex<Mirror>>,
    _folder: TempDir,
}

impl Fixture {
    fn new() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let folder = TempDir::new().unwrap();
        let machine = Machine {
            folders: vec![folder.path().join("assets"), folder.path().join("bin")],
            cache: Cache::new(folder.path().join("cache")),
            mirror: Some(format!("http://{}", listener.local_addr().unwrap())),
            use_packages: true,
            kubernetes: catalog::NEWEST_KUBERNETES,
        };
        let mirror = Arc::<Mutex<Mirror>>::default();
        let served = mirror.clone();
        thread::spawn(move || serve(&listener, &served));
        Self { machine, mirror, _folder: folder }
    }

    fn put(&self, tool: &Tool, file: &str, body: impl Into<Vec<u8>>) {
        self.mirror.lock().unwrap().files.insert(format!("/{}/{file}", tool.release.location), body.into());
    }

    /// Publishes a script that prints the tool's name, laid out as the tool's real release is.
    fn publish(&self, tool: &Tool) {
        let release = &tool.release;
        let script = format!("echo {}\n", tool.name).into_bytes();
        let body = if release.file.ends_with(".tar.gz") { archive(tool.name, &script) } else { script };
        let digest = hex::encode(Sha256::digest(&body));
        let listing = match release.checksums.ends_with(".sha256") {
            true => digest,
            false => format!("{}  {}.sbom\n{digest}  {}\n", "0".repeat(64), release.file, release.file),
        };
        self.put(tool, &release.checksums, listing);
        self.put(tool, &release.file, body);
    }

    fn place(&self, folder: usize, name: &str, mode: u32) -> PathBuf {
        let path = self.machine.folders[folder].join(name);
        fs::create_dir_all(&self.machine.folders[folder]).unwrap();
        fs::write(&path, "").unwrap();
        fs::set_permissions(&path, Permissions::from_mode(mode)).unwrap();
        path
    }

    fn requests(&self) -> usize {
        self.mirror.lock().unwrap().requests.len()
    }

    fn failure(&self, tool: &Tool) -> String {
        format!("{:#}", self.machine.provide(tool).unwrap_err())
    }
}

fn serve(listener: &TcpListener, mirror: &Mutex<Mirror>) {
    for mut stream in listener.incoming().map(Result::unwrap) {
        let head: Vec<_> = BufReader::new(&stream).lines().map(Result::unwrap).take_while(|l| !l.is_empty()).collect();
        let path = head[0].split(' ').nth(1).unwrap();
        let mut mirror = mirror.lock().unwrap();
        mirror.requests.push(path.to_owned());
        let (status, body) = mirror.files.get(path).map_or(("404 Not Found", &[][..]), |body| ("200 OK", body));
        write!(stream, "HTTP/1.1 {status}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n", body.len()).unwrap();
        stream.write_all(body).unwrap();
    }
}

fn archive(name: &str, content: &[u8]) -> Vec<u8> {
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
    for (path, content) in [(format!("release/not-{name}"), &b"exit 1"[..]), (format!("release/{name}"), content)] {
        let mut header = tar::Header::new_gnu();
        header.set_size(content.len() as u64);
        archive.append_data(&mut header, path, content).unwrap();
    }
    archive.into_inner().unwrap().finish().unwrap()
}

fn assert_installed(program: &Path, name: &str) {
    assert_eq!(program.metadata().unwrap().permissions().mode() & 0o777, 0o755);
    assert_eq!(run(Command::new("/bin/sh").arg(program)).unwrap().trim(), name);
}

#[test]
fn downloads_every_release_once() {
    let fixture = Fixture::new();
    let mut tools = vec![catalog::etcd(), catalog::registry(), catalog::oras(), catalog::cosign(), catalog::helm()];
    tools.extend(
        ["kube-apiserver", "kube-controller-manager", "kubectl"]
            .map(|name| catalog::kubernetes(name, catalog::NEWEST_KUBERNETES)),
    );
    for tool in &tools {
        fixture.publish(tool);
        assert_installed(&fixture.machine.provide(tool).unwrap(), tool.name);
    }
    assert_installed(&fixture.machine.control_plane().unwrap().kubectl, "kubectl");
    assert_eq!(fixture.requests(), 2 * tools.len());
}

#[test]
fn concurrent_installs_share_one_download() {
    let fixture = Fixture::new();
    fixture.publish(&catalog::etcd());
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert_installed(&fixture.machine.provide(&catalog::etcd()).unwrap(), "etcd"));
        }
    });
    assert_eq!(fixture.requests(), 2);
}

#[test]
fn refuses_what_it_cannot_verify_and_then_recovers() {
    let (fixture, tool) = (Fixture::new(), catalog::cosign());
    assert!(fixture.failure(&tool).contains("could not fetch"));

    fixture.put(&tool, &tool.release.checksums, "<html>Sign in</html>");
    assert!(fixture.failure(&tool).contains("has no SHA-256 for cosign-"));

    fixture.publish(&tool);
    fixture.put(&tool, &tool.release.file, "echo cos");
    assert!(fixture.failure(&tool).contains("is published"));

    fixture.publish(&tool);
    assert_installed(&fixture.machine.provide(&tool).unwrap(), "cosign");
}

#[test]
fn prefers_programs_that_are_there() {
    let fixture = Fixture::new();
    fixture.place(0, "etcd", 0o644);
    fixture.place(0, "kubectl", 0o755);
    let [etcd, _, _, kubectl, registry] =
        ["etcd", "kube-apiserver", "kube-controller-manager", "kubectl", "docker-registry"]
            .map(|name| fixture.place(1, name, 0o755));

    let found = fixture.machine.control_plane().unwrap();
    assert_eq!(found.etcd, etcd, "a file that is not executable is passed over");
    assert_eq!(found.kubectl, kubectl, "the kubectl beside the server wins");
    assert_eq!(fixture.machine.provide(&catalog::registry()).unwrap(), registry);
    assert_eq!(fixture.requests(), 0);
}

#[test]
fn a_dropped_group_kills_its_members() {
    let group = ProcessGroup::new().unwrap();
    let mut member = group.spawn(Command::new("sleep").arg("60")).unwrap();
    drop(group);
    assert_eq!(member.wait().unwrap().signal(), Some(9));
}
