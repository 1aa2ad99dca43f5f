//! Kubeconfigs that kubectl can use. Each test shows that it can, and then that rehook can.

use std::{
    fs,
    io::{self, BufRead, BufReader, Write},
    net::{TcpListener, TcpStream},
    os::unix::fs::PermissionsExt,
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    thread,
};

use rehook_core::object::secret::encode;
use rehook_tests::*;

/// Lets `me:p@ss-word` through to loopback, by HTTP's CONNECT.
struct ForwardProxy {
    address: String,
    tunnels: Arc<AtomicUsize>,
}

impl ForwardProxy {
    fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let proxy = Self { address: listener.local_addr().unwrap().to_string(), tunnels: Arc::default() };
        let tunnels = proxy.tunnels.clone();
        thread::spawn(move || {
            for (client, tunnels) in listener.incoming().flatten().map(|client| (client, tunnels.clone())) {
                thread::spawn(move || tunnel(client, &tunnels));
            }
        });
        proxy
    }

    /// Whether the command, which must succeed, went through it.
    fn carries(&self, run: Run) -> bool {
        let before = self.tunnels.load(Ordering::SeqCst);
        run.ok();
        self.tunnels.load(Ordering::SeqCst) > before
    }
}

fn tunnel(mut client: TcpStream, tunnels: &AtomicUsize) -> io::Result<u64> {
    let head: Vec<String> =
        BufReader::new(&client).lines().map_while(Result::ok).take_while(|it| !it.is_empty()).collect();
    if !head.iter().any(|line| line.ends_with(encode("me:p@ss-word").as_str().unwrap())) {
        return client.write_all(b"HTTP/1.1 407 Who?\r\n\r\n").map(|()| 0);
    }
    let port = head[0].split([' ', ':']).nth(2).unwrap();
    let mut server = TcpStream::connect(format!("127.0.0.1:{port}"))?;
    tunnels.fetch_add(1, Ordering::SeqCst);
    client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
    let (mut from, mut to) = (client.try_clone()?, server.try_clone()?);
    thread::spawn(move || io::copy(&mut from, &mut to));
    io::copy(&mut server, &mut client)
}

/// A kubeconfig with a change to its cluster and its user.
fn changed(kubeconfig: &Path, change: impl FnOnce(&mut Value, &mut Value)) -> String {
    let mut config: Value = serde_json::from_str(&fs::read_to_string(kubeconfig).unwrap()).unwrap();
    let mut user = config["users"][0]["user"].take();
    change(&mut config["clusters"][0]["cluster"], &mut user);
    config["users"][0]["user"] = user;
    config.to_string()
}

/// kubectl and rehook, each listing the Plugins.
fn both(t: &Test, kubeconfig: &str) -> [Run; 2] {
    let path = t.file("kubeconfig", kubeconfig);
    [t.kubectl(&["get", "plugins"]), t.rehook(&["status"])].map(|run| run.env("KUBECONFIG", &path))
}

/// Other tests' Plugins would make `status` fail, so it has a cluster to itself.
fn with_crds() -> OwnCluster {
    let own = OwnCluster::start();
    own.add_crds();
    own
}

#[test]
fn proxies_token_files_and_a_self_signed_certificate_work_as_in_kubectl() {
    let (t, own, proxy) = (Test::without_host(), with_crds(), ForwardProxy::start());
    let admin = own.local.kubeconfig();
    let url = format!("http://me:p%40ss-word@{}", proxy.address);
    // This address leads to loopback too, but is not spared the proxy as that is.
    let remote = changed(admin, |cluster, _| {
        cluster["server"] = cluster["server"].as_str().unwrap().replace("127.0.0.1", "0.0.0.0").into();
        cluster["tls-server-name"] = json!("localhost");
    });
    let named = changed(admin, |cluster, _| cluster["proxy-url"] = json!(url));
    for (kubeconfig, variable, no_proxy, is_used) in [
        (&remote, &*url, "", true),
        (&remote, url.trim_start_matches("http://"), "", true),
        (&remote, &url, "a.example, .svc,0.0.0.0/8", false),
        (&changed(admin, |_, _| {}), &url, "", false),
        (&named, "", "127.0.0.1", true),
    ] {
        let runs = both(&t, kubeconfig)
            .map(|run| run.env("HTTPS_PROXY", variable).env("NO_PROXY", no_proxy).env("no_proxy", ""));
        assert_eq!(runs.map(|run| proxy.carries(run)), [is_used; 2], "{variable} {no_proxy}");
    }
    for wrong in [url.replace("word", "wrong"), url.replace("http", "ftp")] {
        let [_, rehook] = both(&t, &changed(admin, |cluster, _| cluster["proxy-url"] = json!(wrong)));
        let refusal = rehook.fails();
        assert!(refusal.contains("the proxy") && !refusal.contains("ss-w"), "{refusal}");
    }

    let with_file = changed(admin, |_, user| {
        *user = json!({ "tokenFile": t.file("token", format!("{}\r\n", user["token"].as_str().unwrap())) });
    });
    both(&t, &with_file).into_iter().for_each(|run| drop(run.ok()));

    let with_both = changed(admin, |_, user| {
        *user = json!({ "token": "stale", "tokenFile": t.file("token", user["token"].as_str().unwrap()) });
    });
    both(&t, &with_both).into_iter().for_each(|run| drop(run.env("HTTPS_PROXY", "http://a:b c@127.0.0.1:1").ok()));
    let exec = json!({ "apiVersion": "client.authentication.k8s.io/v1", "interactiveMode": "Never", "command": "no-such-login", "installHint": "ask the help desk" });
    for run in both(&t, &changed(admin, |_, user| *user = json!({ "exec": exec }))) {
        assert_mentions(&run.fails(), &["no-such-login", "ask the help desk"]);
    }

    // The API server reloads its certificate.
    let [certificate, key] =
        ["serving.crt", "serving.key"].map(|name| own.local.folder().join(name).display().to_string());
    let request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=api -addext subjectAltName=IP:127.0.0.1".split(' ');
    Run::program("openssl").args(request).args(["-keyout", &key, "-out", &certificate]).ok();
    let trusting = |name: Option<&str>| {
        changed(admin, |cluster, _| {
            (cluster["certificate-authority-data"], cluster["tls-server-name"]) =
                (encode(fs::read(&certificate).unwrap()), json!(name));
        })
    };
    eventually("kubectl gets through", || {
        let [kubectl, _] = both(&t, &trusting(None));
        ensure(kubectl.output().code == Some(0), "it does not")
    });
    both(&t, &trusting(None)).into_iter().for_each(|run| drop(run.ok()));
    for refused in [trusting(Some("other.example")), changed(admin, |_, _| {})] {
        both(&t, &refused).into_iter().for_each(|run| assert_mentions(&run.fails(), &["certificate"]));
    }
}

#[test]
fn a_login_command_runs_again_once_its_token_is_refused() {
    let t = Test::without_host();
    let credential = |token: &Value| {
        let api_version = "client.authentication.k8s.io/v1";
        t.file(
            "credential",
            json!({ "apiVersion": api_version, "kind": "ExecCredential", "status": { "token": token } }).to_string(),
        )
    };
    let command = t.file("log-in", format!("#!/bin/sh\ncat {}\n", credential(&json!("replaced"))));
    fs::set_permissions(&command, fs::Permissions::from_mode(0o755)).unwrap();
    let mut token = Value::Null;
    let kubeconfig = changed(&cluster().host_kubeconfig, |_, user| {
        token = user["token"].take();
        *user = json!({ "exec": { "apiVersion": "client.authentication.k8s.io/v1", "command": command, "interactiveMode": "Never" } });
    });
    t.host.start_as(|run| run.env("KUBECONFIG", t.file("kubeconfig", &kubeconfig)));
    t.host.wait_log(&["Unauthorized"]);
    credential(&token);
    let [kubectl, _] = both(&t, &kubeconfig);
    kubectl.ok();
    t.serving("p");

    for script in ["echo hunter2; exit 3", "echo '{hunter2'"] {
        t.file("log-in", format!("#!/bin/sh\n{script}\n"));
        let [_, rehook] = both(&t, &kubeconfig);
        let refusal = rehook.fails();
        assert!(refusal.contains("the login command") && !refusal.contains("hunter2"), "{refusal}");
    }
}
