//! Two real clusters, one after the other: the program until Ctrl-C, and the library until SIGKILL.

use std::{
    env, fs,
    io::{self, BufRead, BufReader},
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::Mutex,
    thread,
    time::{Duration, Instant},
};

use k8s_openapi::api::core::v1::Namespace;
use kube::Api;
use rehook_local_cluster::{AUDITED_USER, LocalCluster, PODS_ANNOTATION};
use serde_json::Value;

static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());

/// Set when this test binary runs itself, to own a cluster and be killed.
const AS_OWNER: &str = "REHOOK_TEST_AS_OWNER";
const FOLDER_LINE: &str = "folder: ";

struct Kubectl<'a> {
    program: &'a Path,
    kubeconfig: &'a Path,
}

impl Kubectl<'_> {
    /// Returns stdout, or stderr on failure.
    fn try_run(&self, line: &str) -> Result<String, String> {
        let output = Command::new(self.program)
            .args(line.split(' '))
            .env_clear()
            .env("KUBECONFIG", self.kubeconfig)
            .env("HOME", self.kubeconfig.parent().unwrap())
            .output()
            .unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
    }

    fn run(&self, line: &str) -> String {
        self.try_run(line).unwrap_or_else(|error| panic!("kubectl {line}: {error}"))
    }

    fn expect(&self, object: &str, path: &str, expected: &str) {
        let line = format!("get {object} -o=jsonpath={path}");
        eventually(&format!("kubectl {line} prints {expected:?}"), || self.run(&line) == expected);
    }
}

fn eventually(claim: &str, holds: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(120);
    while !holds() {
        assert!(Instant::now() < deadline, "it never became true that {claim}");
        thread::sleep(Duration::from_millis(200));
    }
}

/// The ids of the live processes, each with its parent's.
fn processes() -> Vec<(u32, u32)> {
    let parse = |entry: fs::DirEntry| {
        let id = entry.file_name().to_str()?.parse().ok()?;
        let stat = fs::read_to_string(entry.path().join("stat")).ok()?;
        let mut fields = stat.rsplit_once(") ")?.1.split(' ');
        let (state, parent) = (fields.next()?, fields.next()?.parse().ok()?);
        (state != "Z").then_some((id, parent))
    };
    fs::read_dir("/proc").unwrap().flatten().filter_map(parse).collect()
}

fn children(owner: u32) -> Vec<u32> {
    let children: Vec<_> = processes().into_iter().filter(|(_, parent)| *parent == owner).map(|(id, _)| id).collect();
    assert_eq!(children.len(), 5, "three servers, and two shells that clean up");
    children
}

fn are_gone(ids: &[u32]) -> bool {
    processes().iter().all(|(id, _)| !ids.contains(id))
}

#[test]
fn the_program_runs_workloads_and_leaves_nothing_after_ctrl_c() {
    let _turn = ONE_AT_A_TIME.lock();
    let mut command = Command::new(env!("CARGO_BIN_EXE_rehook-local-cluster"));
    let mut owner = command.process_group(0).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let _open_stdin = owner.stdin.take();
    let line = BufReader::new(owner.stdout.take().unwrap()).lines().next().expect("the cluster starts").unwrap();
    let paths: Value = serde_json::from_str(&line).unwrap();
    let path = |key: &str| Path::new(paths[key].as_str().unwrap());

    check_workloads(&Kubectl { program: path("kubectl"), kubeconfig: path("kubeconfig") });

    let children = children(owner.id());
    let ctrl_c = format!("kill -s INT -- -{}", owner.id());
    assert!(Command::new("/bin/sh").args(["-c", &ctrl_c]).status().unwrap().success());
    assert!(owner.wait().unwrap().success());
    assert!(are_gone(&children));
    assert!(!path("folder").exists());
}

fn check_workloads(kubectl: &Kubectl) {
    kubectl.run("create namespace by-hand");
    kubectl.run(&format!("annotate namespace by-hand {PODS_ANNOTATION}=manual"));
    kubectl.run("run untouched -n by-hand --image=web");
    kubectl.run("create deployment web --image=web --replicas=3");
    kubectl.run("create job once --image=task");
    let mut job: Value =
        serde_json::from_str(&kubectl.run("create job bad --image=fails --dry-run=client -o=json")).unwrap();
    job["spec"]["backoffLimit"] = 0.into();
    let manifest = kubectl.kubeconfig.with_file_name("job.json");
    fs::write(&manifest, job.to_string()).unwrap();
    kubectl.run(&format!("create -f {}", manifest.display()));
    for image in ["never-ready", "crash-loop", "missing-image", "manual"] {
        kubectl.run(&format!("run {image} --image={image}"));
    }

    let condition = |kind| format!(r#"{{.status.conditions[?(@.type=="{kind}")].status}}"#);
    kubectl.expect("deployment/web", &condition("Available"), "True");
    kubectl.expect("job/once", &condition("Complete"), "True");
    kubectl.expect("job/bad", &condition("Failed"), "True");
    let state = format!("{{.status.phase}}/{}/{{..waiting.reason}}", condition("Ready"));
    kubectl.expect("pod/never-ready", &state, "Running/False/");
    kubectl.expect("pod/crash-loop", &state, "Running/False/CrashLoopBackOff");
    kubectl.expect("pod/missing-image", &state, "Pending/False/ImagePullBackOff");

    kubectl.run("delete deployment/web");
    kubectl.expect("pods -l app=web", "{.items[*].metadata.name}", "");
    kubectl.expect("pod/manual", &state, "Pending//");
    kubectl.expect("pod/untouched -n by-hand", &state, "Pending//");
    kubectl.run("delete namespace by-hand --timeout=120s");
}

#[test]
fn the_library_outlives_its_thread_and_leaves_nothing_after_sigkill() {
    if env::var_os(AS_OWNER).is_some() {
        return own_a_cluster();
    }
    let _turn = ONE_AT_A_TIME.lock();
    let mut owner = Command::new(env::current_exe().unwrap())
        .args(["the_library_outlives_its_thread", "--nocapture"])
        .env(AS_OWNER, "1")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(owner.stdout.take().unwrap()).lines().map(Result::unwrap);
    let folder = lines.find_map(|line| Some(PathBuf::from(line.split_once(FOLDER_LINE)?.1)));
    let folder = folder.expect("the owner's checks pass");
    let children = children(owner.id());
    assert!(folder.exists());

    owner.kill().unwrap();
    owner.wait().unwrap();
    eventually("the processes and the folder are gone", || are_gone(&children) && !folder.exists());
}

fn own_a_cluster() {
    let runtime = || tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let cluster = thread::spawn(move || runtime().block_on(LocalCluster::start())).join().unwrap().unwrap();
    let admin = Kubectl { program: cluster.kubectl(), kubeconfig: cluster.kubeconfig() };
    admin.run("run web --image=web");
    admin.expect("pod/web", "{.status.phase}", "Running");

    admin.run("create namespace rehook-system");
    admin.run("create serviceaccount rehook -n rehook-system");
    let kubeconfig = runtime().block_on(async {
        Api::<Namespace>::all(cluster.client()).get("rehook-system").await.unwrap();
        let error = cluster.service_account_kubeconfig("default", "absent").await.unwrap_err();
        assert!(error.to_string().contains("default/absent"), "{error}");
        cluster.service_account_kubeconfig("rehook-system", "rehook").await.unwrap()
    });
    let refusal = Kubectl { kubeconfig: &kubeconfig, ..admin }.try_run("create configmap denied").unwrap_err();
    assert!(refusal.contains("forbidden") && refusal.contains(AUDITED_USER), "{refusal}");

    let log = || fs::read_to_string(cluster.audit_log()).unwrap();
    eventually("the refused write is logged", || log().contains(r#""verb":"create""#) && log().ends_with('\n'));
    let events: Vec<Value> = log().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(events.iter().all(|event| event["user"]["username"] == AUDITED_USER));
    assert_eq!(events.iter().filter(|event| event["verb"] == "create").count(), 1);

    println!("{FOLDER_LINE}{}", cluster.folder().display());
    io::copy(&mut io::stdin(), &mut io::sink()).unwrap();
}
