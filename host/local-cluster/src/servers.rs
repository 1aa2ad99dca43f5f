//! Starts the three servers and waits until they work.

use std::{
    fs::{self, File},
    net::TcpListener,
    path::{Path, PathBuf},
    process::{Child, Command},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail};
use k8s_openapi::api::core::v1::ServiceAccount;
use kube::{
    Api, Client, Config,
    config::{KubeConfigOptions, Kubeconfig},
    core::Request,
};
use parking_lot::Mutex;
use rehook_tools::{ControlPlane, ProcessGroup};
use serde_json::json;
use tokio::time::{sleep, timeout};

use crate::{
    credentials::{
        Credentials, PROXY_AUTHORITY, PROXY_CERTIFICATE, PROXY_KEY, PROXY_NAME, SERVING_CERTIFICATE, SERVING_KEY,
        SIGNING_KEY, TOKENS, VERIFYING_KEY,
    },
    folder::Folder,
};

/// The one user whose requests are logged, with those that it makes by impersonation.
pub const AUDITED_USER: &str = "system:serviceaccount:rehook-system:rehook";

const CONTROLLERS: &str = "clusterrole-aggregation,cronjob,daemonset,deployment,garbagecollector,job,namespace,podgc,\
    pv-protection,pvc-protection,replicaset,resourcequota,serviceaccount,statefulset,ttl-after-finished";
const AUDIT_POLICY: &str = "audit-policy.json";
const ATTEMPTS: u32 = 5;
const PATIENCE: Duration = Duration::from_secs(180);

/// Names and values of environment variables.
pub type Variables = &'static [(&'static str, &'static str)];

pub struct Servers {
    pub port: u16,
    pub etcd_port: u16,
    pub admin: Config,
    pub kubeconfig: PathBuf,
    pub audit_log: PathBuf,
    variables: Variables,
    running: Mutex<Vec<Server>>,
    group: ProcessGroup,
}

impl Servers {
    pub async fn start(
        programs: &ControlPlane,
        folder: &Folder,
        credentials: &Credentials,
        variables: Variables,
    ) -> Result<Self> {
        let mut attempt = 1;
        loop {
            match Self::start_on_free_ports(programs, folder, credentials, variables).await {
                // A port is free when it is chosen, but anyone may take it before the server binds it.
                Err(error) if attempt < ATTEMPTS && error.to_string().contains("address already in use") => {
                    attempt += 1
                }
                outcome => return outcome,
            }
        }
    }

    async fn start_on_free_ports(
        programs: &ControlPlane,
        folder: &Folder,
        credentials: &Credentials,
        variables: Variables,
    ) -> Result<Self> {
        let [port, etcd_port, peer_port] = free_ports()?;
        let kubeconfig = folder.path().join("kubeconfig");
        fs::write(&kubeconfig, credentials.kubeconfig(port, &credentials.admin_token))?;
        fs::write(folder.path().join(AUDIT_POLICY), audit_policy())?;
        let mut admin =
            Config::from_custom_kubeconfig(Kubeconfig::read_from(&kubeconfig)?, &KubeConfigOptions::default()).await?;
        admin.proxy_url = None;
        let client = Client::try_from(admin.clone())?;
        let audit_log = folder.path().join("audit.log");
        let servers = Self {
            port,
            etcd_port,
            admin,
            kubeconfig,
            audit_log,
            variables,
            running: Mutex::default(),
            group: ProcessGroup::new()?,
        };

        servers.spawn("etcd", etcd(&programs.etcd, etcd_port, peer_port), folder)?;
        let command = api_server(&programs.kube_apiserver, port, etcd_port, &servers.audit_log);
        servers.spawn("kube-apiserver", command, folder)?;
        servers.wait_for(|| is_ready(&client)).await?;
        Ok(servers)
    }

    pub async fn start_controllers(&self, programs: &ControlPlane, folder: &Folder) -> Result<()> {
        let command = controller_manager(&programs.kube_controller_manager, &self.kubeconfig);
        self.spawn("kube-controller-manager", command, folder)?;
        let accounts = Api::<ServiceAccount>::namespaced(Client::try_from(self.admin.clone())?, "default");
        self.wait_for(|| async { Ok(accounts.get("default").await.map(drop)?) }).await
    }

    /// Kills a server, and starts it again on the same data once `outage` has passed.
    pub async fn restart(&self, name: &str, outage: impl Future<Output = ()>) -> Result<()> {
        let with_server = |act: &dyn Fn(&mut Server) -> Result<()>| {
            let mut running = self.running.lock();
            act(running
                .iter_mut()
                .find(|server| server.name == name)
                .with_context(|| format!("{name} is no server"))?)
        };
        with_server(&|server| Ok(server.process.kill().and_then(|()| server.process.wait().map(drop))?))?;
        outage.await;
        with_server(&|server| self.group.spawn(&mut server.command).map(|process| server.process = process))?;
        let client = Client::try_from(self.admin.clone())?;
        self.wait_for(|| is_ready(&client)).await
    }

    fn spawn(&self, name: &'static str, mut command: Command, folder: &Folder) -> Result<()> {
        let log = folder.path().join(format!("{name}.log"));
        let output = File::create(&log)?;
        command.current_dir(folder.path()).stdin(folder.lease()?).stdout(output.try_clone()?).stderr(output);
        let process = self.group.spawn(command.envs(self.variables.iter().copied()))?;
        self.running.lock().push(Server { name, log, command, process });
        Ok(())
    }

    /// Waits until the newest server passes `probe`, and fails at once if any server exits.
    async fn wait_for<F: Future<Output = Result<()>>>(&self, probe: impl Fn() -> F) -> Result<()> {
        let deadline = Instant::now() + PATIENCE;
        loop {
            let outcome = timeout(Duration::from_secs(5), probe()).await.unwrap_or_else(|late| Err(late.into()));
            for server in self.running.lock().iter_mut() {
                if let Some(status) = server.process.try_wait()? {
                    bail!("{} stopped ({status}). {}", server.name, server.log_tail());
                }
            }
            match (outcome, self.running.lock().last()) {
                (Ok(()), _) => return Ok(()),
                (Err(error), Some(server)) if Instant::now() > deadline => {
                    bail!("{} is not ready after {PATIENCE:?}: {error:#}. {}", server.name, server.log_tail())
                }
                _ => {}
            }
            sleep(Duration::from_millis(100)).await;
        }
    }
}

async fn is_ready(client: &Client) -> Result<()> {
    client.request_text(Request::new("").get("readyz", &Default::default())?).await?;
    Ok(())
}

struct Server {
    name: &'static str,
    log: PathBuf,
    command: Command,
    process: Child,
}

impl Server {
    fn log_tail(&self) -> String {
        let log = fs::read_to_string(&self.log).unwrap_or_default();
        let lines: Vec<_> = log.lines().collect();
        format!("Its log ends:\n{}", lines[lines.len().saturating_sub(15)..].join("\n"))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // Its data is about to be removed, so a graceful stop would only take time.
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

fn free_ports() -> Result<[u16; 3]> {
    let bind = || TcpListener::bind("127.0.0.1:0");
    let [a, b, c] = [bind()?, bind()?, bind()?];
    Ok([a.local_addr()?.port(), b.local_addr()?.port(), c.local_addr()?.port()])
}

fn audit_policy() -> String {
    json!({
        "apiVersion": "audit.k8s.io/v1",
        "kind": "Policy",
        "omitStages": ["RequestReceived"],
        "rules": [{"level": "Metadata", "users": [AUDITED_USER]}],
    })
    .to_string()
}

/// The user's proxies, `KUBECONFIG` and `ETCD_*` settings must not steer the servers.
fn isolated(program: &Path) -> Command {
    let mut command = Command::new(program);
    command.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
    command
}

fn etcd(program: &Path, port: u16, peer_port: u16) -> Command {
    let (url, peer_url) = (format!("http://127.0.0.1:{port}"), format!("http://127.0.0.1:{peer_port}"));
    let mut command = isolated(program);
    // As variables, since a version that does not know them ignores them, and would refuse a flag.
    command.env("ETCD_UNSAFE_NO_FSYNC", "true").env("ETCD_UNSUPPORTED_ARCH", "arm64");
    command.args([
        format!("--data-dir=etcd-{port}-{peer_port}"),
        format!("--listen-client-urls={url}"),
        format!("--advertise-client-urls={url}"),
        format!("--listen-peer-urls={peer_url}"),
        format!("--initial-advertise-peer-urls={peer_url}"),
        format!("--initial-cluster=default={peer_url}"),
    ]);
    command
}

fn api_server(program: &Path, port: u16, etcd_port: u16, audit_log: &Path) -> Command {
    let mut command = isolated(program);
    command.args([
        format!("--secure-port={port}"),
        format!("--etcd-servers=http://127.0.0.1:{etcd_port}"),
        format!("--tls-cert-file={SERVING_CERTIFICATE}"),
        format!("--tls-private-key-file={SERVING_KEY}"),
        format!("--token-auth-file={TOKENS}"),
        format!("--service-account-key-file={VERIFYING_KEY}"),
        format!("--service-account-signing-key-file={SIGNING_KEY}"),
        format!("--requestheader-client-ca-file={PROXY_AUTHORITY}"),
        format!("--requestheader-allowed-names={PROXY_NAME}"),
        format!("--proxy-client-cert-file={PROXY_CERTIFICATE}"),
        format!("--proxy-client-key-file={PROXY_KEY}"),
        format!("--audit-policy-file={AUDIT_POLICY}"),
        format!("--audit-log-path={}", audit_log.display()),
    ]);
    command.args([
        "--bind-address=127.0.0.1",
        "--advertise-address=127.0.0.1",
        "--endpoint-reconciler-type=none",
        "--authorization-mode=RBAC",
        "--requestheader-username-headers=X-Remote-User",
        "--requestheader-group-headers=X-Remote-Group",
        "--requestheader-extra-headers-prefix=X-Remote-Extra-",
        "--service-account-issuer=https://kubernetes.default.svc",
        "--service-cluster-ip-range=10.96.0.0/12",
        "--allow-privileged=true",
        // No container needs a token, and a Pod in a new namespace would race with its default account.
        "--disable-admission-plugins=ServiceAccount",
        "--audit-log-mode=blocking",
        // In megabytes. A rotation would hide requests from whoever counts them.
        "--audit-log-maxsize=100000",
        "--profiling=false",
    ]);
    command
}

fn controller_manager(program: &Path, kubeconfig: &Path) -> Command {
    let mut command = isolated(program);
    command.arg("--kubeconfig").arg(kubeconfig).arg(format!("--controllers={CONTROLLERS}"));
    command.args(["--leader-elect=false", "--secure-port=0", "--kube-api-qps=1000", "--kube-api-burst=2000"]);
    command
}
