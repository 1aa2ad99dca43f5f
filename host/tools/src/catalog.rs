//! The pinned version of each program, and where it comes from.

use std::env::consts::{ARCH, OS};

/// The newest and the oldest Kubernetes that rehook supports.
pub const NEWEST_KUBERNETES: &str = "1.34.3";
pub const OLDEST_KUBERNETES: &str = "1.30.3";
const ETCD_PACKAGE: &str = "3.4.16";
const ETCD_RELEASE: &str = "3.6.5";
const REGISTRY: &str = "2.8.3";
const ORAS: &str = "1.2.3";
const COSIGN: &str = "3.0.4";
const HELM: &str = "4.2.0";
const GUEST_RUST: &str = "1.96.0";

pub struct Tool {
    pub name: &'static str,
    pub package: Package,
    pub release: Release,
}

pub enum Package {
    Conda(CondaPackages),
    /// A Debian package that holds a program of the package's name.
    Debian(&'static str),
}

/// conda-forge packages that share a version and a folder.
pub struct CondaPackages {
    pub names: &'static [&'static str],
    pub version: &'static str,
}

pub struct Release {
    pub version: &'static str,
    /// The host and path that hold `file` and `checksums`.
    pub location: String,
    /// The program itself, or a `.tar.gz` that holds it.
    pub file: String,
    pub checksums: String,
}

pub const GUEST_TOOLCHAIN: CondaPackages =
    CondaPackages { names: &["rust", "rust-std-wasm32-unknown-unknown"], version: GUEST_RUST };

pub const OPENSSH: CondaPackages = CondaPackages { names: &["openssh"], version: "10.5p1" };

pub const VAULT: CondaPackages = CondaPackages { names: &["vault"], version: "2.0.1" };

pub const PROMETHEUS: CondaPackages = CondaPackages { names: &["prometheus"], version: "2.34.0" };

pub fn kubernetes(name: &'static str, version: &'static str) -> Tool {
    let (os, arch) = platform();
    Tool {
        name,
        package: conda(&["kubernetes-server", "kubernetes-client"], version),
        release: Release {
            version,
            location: format!("dl.k8s.io/release/v{version}/bin/{os}/{arch}"),
            file: name.to_owned(),
            checksums: format!("{name}.sha256"),
        },
    }
}

pub fn etcd() -> Tool {
    let (os, arch) = platform();
    let file = format!("etcd-v{ETCD_RELEASE}-{os}-{arch}.tar.gz");
    let release = github("etcd-io/etcd", ETCD_RELEASE, file, "SHA256SUMS".to_owned());
    Tool { name: "etcd", package: conda(&["etcd"], ETCD_PACKAGE), release }
}

pub fn registry() -> Tool {
    let (os, arch) = platform();
    let file = format!("registry_{REGISTRY}_{os}_{arch}.tar.gz");
    let checksums = format!("{file}.sha256");
    let release = github("distribution/distribution", REGISTRY, file, checksums);
    Tool { name: "registry", package: Package::Debian("docker-registry"), release }
}

pub fn oras() -> Tool {
    let (os, arch) = platform();
    let file = format!("oras_{ORAS}_{os}_{arch}.tar.gz");
    let release = github("oras-project/oras", ORAS, file, format!("oras_{ORAS}_checksums.txt"));
    Tool { name: "oras", package: conda(&["oras"], ORAS), release }
}

pub fn cosign() -> Tool {
    let (os, arch) = platform();
    let release = github("sigstore/cosign", COSIGN, format!("cosign-{os}-{arch}"), "cosign_checksums.txt".to_owned());
    Tool { name: "cosign", package: conda(&["cosign"], COSIGN), release }
}

pub fn helm() -> Tool {
    let (os, arch) = platform();
    let file = format!("helm-v{HELM}-{os}-{arch}.tar.gz");
    let checksums = format!("{file}.sha256sum");
    let release = Release { version: HELM, location: "get.helm.sh".to_owned(), file, checksums };
    Tool { name: "helm", package: conda(&["kubernetes-helm"], HELM), release }
}

fn conda(names: &'static [&'static str], version: &'static str) -> Package {
    Package::Conda(CondaPackages { names, version })
}

fn github(repository: &str, version: &'static str, file: String, checksums: String) -> Release {
    Release { version, location: format!("github.com/{repository}/releases/download/v{version}"), file, checksums }
}

/// This machine in Go's words, which name all these releases.
fn platform() -> (&'static str, &'static str) {
    let os = if OS == "macos" { "darwin" } else { OS };
    let arch = match ARCH {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        other => other,
    };
    (os, arch)
}
