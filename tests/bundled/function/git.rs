use std::{fs, process::Command};

use rehook_core::object::secret::encode;
use rehook_test_git::{Behaviour, HttpServer, PASSWORD, Repositories, Repository, SshServer, USER};

use super::*;

const WRONG_PASSWORD: &str = "not-the-password";
const PASSPHRASE: &str = "unlock-the-key";

struct Setting {
    t: Functions,
    repository: Repository,
    https: HttpServer,
    /// Speaks no TLS, so that one CA will do.
    other: HttpServer,
    ssh: SshServer,
    ca_file: String,
}

#[test]
fn functions_follow_their_repositories_and_outlast_their_faults() {
    let repositories = Repositories::new().unwrap();
    let (https, other) = (HttpServer::start(&repositories).unwrap(), HttpServer::start_plain(&repositories).unwrap());
    let (ssh, folder) = (SshServer::start().unwrap(), tempfile::tempdir().unwrap());
    let ca_file = folder.path().join("ca.pem").display().to_string();
    fs::write(&ca_file, https.ca().unwrap()).unwrap();
    let config = json!({
        "gitHosts": [https.host(), other.host(), ssh.host()], "defaultRegistry": "registry.test",
        "continuousGitPollSeconds": 1, "gitRetrySeconds": 1,
    });
    let t = Functions::installed(
        &["--ca-file", &ca_file, "--plain-http", &other.host(), "--fetch-timeout", "3600"],
        config,
    );
    let setting = Setting { t, repository: repositories.create("app").unwrap(), https, other, ssh, ca_file };

    let function = setting.over_https();
    setting.faults_leave_it_running(&function);
    let key = setting.over_ssh();
    setting.a_hanging_remote_delays_no_one(&function);

    let t = &setting.t;
    let told = format!("{}{}{}", json!(t.list(API_VERSION, "Function")), json!(t.list("v1", "Event")), t.host.log());
    for secret in [PASSWORD, WRONG_PASSWORD, PASSPHRASE, key.lines().nth(2).unwrap(), &format!("{USER}:{PASSWORD}")] {
        assert!(!told.contains(secret) && !told.contains(&text(&json!(encode(secret)))), "{secret} was told");
    }
}

#[track_caller]
fn wait_fault(function: &Object, part: &str) {
    wait_condition(function, "ConfigurationReady", "False", "SourceUpdateFailed", part);
}

fn change(function: &Object, repository: Value) {
    function.patch(json!({ "spec": { "source": { "gitRepository": repository } } }));
}

impl Setting {
    fn function(&self, name: &str, url: String, auth: Value) -> Object {
        let mut repository = json!({ "url": url, "reference": "feature/x", "baseDir": "/fn/" });
        if !auth.is_null() {
            repository["auth"] = auth;
        }
        let function =
            self.t.function(name, json!({ "runtime": "nodejs18", "source": { "gitRepository": repository } }));
        function.patch(
            json!({ "metadata": { "annotations": { "serverless.kyma-project.io/continuousGitCheckout": "True" } } }),
        );
        function
    }

    fn push(&self, code: &str) -> String {
        self.repository.commit("feature/x", &[("fn/handler.js", code)]).unwrap()
    }

    /// Runs a Job's init container as a local process, and gives the handler that it fetched.
    fn fetch(&self, job: &Value, login: &Value) -> Option<String> {
        let (fetcher, folder) = (&job["spec"]["template"]["spec"]["initContainers"][0], tempfile::tempdir().unwrap());
        login
            .as_object()
            .unwrap()
            .iter()
            .for_each(|(key, value)| fs::write(folder.path().join(key), text(value)).unwrap());
        let mut command = Command::new("sh");
        command.args(["-c", &text(&fetcher["command"][2])]).env_clear().env("PATH", std::env::var_os("PATH").unwrap());
        command.envs(fetcher["env"].as_array().unwrap().iter().map(|it| (text(&it["name"]), text(&it["value"]))));
        command.env("LOGIN", folder.path()).env("APP_MOUNT_PATH", folder.path().join("out"));
        let output = command.env("GIT_SSL_CAINFO", &self.ca_file).env("GIT_CONFIG_NOSYSTEM", "1").output().unwrap();
        eprintln!("{}", String::from_utf8_lossy(&output.stderr));
        output.status.success().then(|| fs::read_to_string(folder.path().join("out/fn/handler.js")).unwrap())
    }

    fn over_https(&self) -> Object {
        let (t, first) = (&self.t, self.push("one"));
        self.https.behave(Behaviour::NeedsLogin);
        let function =
            self.function("web", self.https.url(&self.repository), json!({ "type": "basic", "secretName": "login" }));
        wait_fault(&function, "login does not exist");
        t.secret("login", json!({ "username": USER, "password": WRONG_PASSWORD }));
        wait_fault(&function, "HTTP 401");
        let login = json!({ "username": USER, "password": PASSWORD });
        t.secret("login", login.clone());
        assert_eq!(function.wait_ready()["status"]["commit"], first);
        let (job, image) = (t.next_job(&function, &Value::Null), t.deployment("web").at(IMAGE));

        let second = self.push("two");
        t.deployment("web").wait("has a new image", |it| it.pointer(IMAGE) != Some(&image));
        function.wait_for("/status/commit", second);
        t.wait_events(&function, &["DeploymentReady", "DeploymentUpdated", "DeploymentReady"]);
        assert_eq!(self.fetch(&job, &login).as_deref(), Some("one"));

        t.pass(&function);
        let writes = t.writes_during(|| {
            let polls = self.https.polls();
            eventually("the repository is polled again", || {
                ensure(self.https.polls() >= polls + 6, self.https.polls())
            });
            t.pass(&function);
        });
        assert_eq!(writes, NO_WRITES);
        assert_eq!(t.events(&function).iter().filter(|reason| *reason == "JobCreated").count(), 2);
        function
    }

    fn faults_leave_it_running(&self, function: &Object) {
        let (t, url) = (&self.t, self.https.url(&self.repository));
        let running =
            || (t.deployment("web").at("/metadata/generation"), t.jobs(function)[0]["metadata"]["uid"].take());
        let before = running();
        change(function, json!({ "reference": "absent" }));
        wait_fault(function, "no branch or tag \"absent\"");
        let absent = url.replace("app.git", "absent.git");
        change(function, json!({ "reference": "feature/x", "url": absent }));
        wait_fault(function, "no such repository");

        // While a refused Function is tried again and again, one whose repository is missing is not.
        self.other.behave(Behaviour::Status(403));
        let refused = self.function("refused", self.other.url(&self.repository), Value::Null);
        wait_fault(&refused, "authorization failed");
        t.pass(function);
        let (asked, retried) = (self.https.polls(), self.other.polls());
        eventually("it is tried again", || ensure(self.other.polls() >= retried + 2, self.other.polls()));
        assert_eq!(self.https.polls(), asked);
        self.other.behave(Behaviour::Open);
        refused.wait_ready();

        assert_eq!(function.condition("Running")["status"], "True");
        change(function, json!({ "url": url }));
        function.wait_ready();
        assert_eq!(running(), before);
    }

    fn over_ssh(&self) -> String {
        let (t, key) = (&self.t, self.ssh.authorize_new_key(PASSPHRASE).unwrap());
        let login = json!({ "key": key, "password": PASSPHRASE, "known_hosts": self.ssh.known_hosts().unwrap() });
        t.secret("key", login.clone());
        let function =
            self.function("shell", self.ssh.url(&self.repository), json!({ "type": "key", "secretName": "key" }));
        function.wait_ready();
        let (job, generation) = (t.next_job(&function, &Value::Null), t.deployment("shell").at("/metadata/generation"));
        assert_eq!(self.fetch(&job, &login).as_deref(), Some("two"));

        self.ssh.change_host_key().unwrap();
        wait_fault(&function, "has changed");
        assert_eq!(self.fetch(&job, &login), None);
        assert_eq!(t.deployment("shell").at("/metadata/generation"), generation);
        key
    }

    fn a_hanging_remote_delays_no_one(&self, function: &Object) {
        self.other.behave(Behaviour::Hang);
        self.function("stuck", self.other.url(&self.repository), Value::Null);
        eventually("the remote hangs", || ensure(self.other.hanging() > 0, "no client"));
        function.wait_for("/status/commit", self.push("three"));
        function.wait_ready();
        assert!(self.other.hanging() > 0);
    }
}

#[test]
fn a_remote_that_hangs_is_reported_once_time_is_up() {
    let repositories = Repositories::new().unwrap();
    let (server, repository) = (HttpServer::start_plain(&repositories).unwrap(), repositories.create("app").unwrap());
    server.behave(Behaviour::Hang);
    let config = json!({ "gitHosts": [server.host()], "defaultRegistry": "registry.test" });
    let t = Functions::installed(&["--plain-http", &server.host(), "--fetch-timeout", "1"], config);

    // A full commit id needs no remote.
    let source = json!({ "gitRepository": { "url": server.url(&repository), "reference": "a".repeat(40) } });
    let function = t.function("app", json!({ "runtime": "python39", "source": source }));
    function.wait_ready();
    assert_eq!(server.polls(), 0);
    let generation = t.deployment("app").at("/metadata/generation");
    change(&function, json!({ "reference": "main" }));
    wait_fault(&function, "timed out");
    assert_eq!(t.deployment("app").at("/metadata/generation"), generation);
}
