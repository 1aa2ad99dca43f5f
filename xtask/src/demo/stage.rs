//! What the chapters work with: commands that are shown, and checks that wait.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
    process::{Child, Command, Output, Stdio},
    sync::mpsc,
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail, ensure};
use rehook_test_registry::Registry;
use rehook_tools::ProcessGroup;
use serde_json::Value;

use super::cluster::Cluster;

const PATIENCE: Duration = Duration::from_secs(180);

pub struct Stage {
    // Dropped first, so that the host ends before its cluster.
    processes: ProcessGroup,
    host: Option<Child>,
    modules: PathBuf,
    pub rehook: PathBuf,
    pub registry: Registry,
    pub cluster: Cluster,
}

impl Stage {
    pub fn new(cluster: Cluster, rehook: PathBuf, modules: PathBuf) -> Result<Self> {
        Ok(Self { processes: ProcessGroup::new()?, host: None, modules, rehook, registry: Registry::start()?, cluster })
    }

    /// The path of a built plugin.
    pub fn module(&self, name: &str) -> String {
        self.modules.join(format!("{name}.wasm")).display().to_string()
    }

    /// A path for a file that goes with the cluster.
    pub fn scratch(&self, name: &str) -> String {
        self.cluster.folder.join(name).display().to_string()
    }

    /// Shows a command and its output. It must succeed.
    pub fn show(&self, words: &[&str]) -> Result<()> {
        println!("\n$ {}", shell_line(words));
        succeeded(words, &print(self.execute(words, "")?)?)
    }

    /// Shows a command that must fail for a reason other than its arguments.
    pub fn show_refusal(&self, words: &[&str]) -> Result<()> {
        println!("\n$ {}", shell_line(words));
        let output = print(self.execute(words, "")?)?;
        let is_misuse = String::from_utf8_lossy(&output.stderr).contains("Usage:");
        let is_refusal = matches!(output.status.code(), Some(1 | 2)) && !output.stderr.is_empty() && !is_misuse;
        ensure!(is_refusal, "`{}` should have refused, with a reason ({})", shell_line(words), output.status);
        println!("({})", output.status);
        Ok(())
    }

    /// Shows a command that must find differences, which it says by exiting with 1. Returns its stdout.
    pub fn show_difference(&self, words: &[&str]) -> Result<String> {
        println!("\n$ {}", shell_line(words));
        let output = print(self.execute(words, "")?)?;
        ensure!(
            output.status.code() == Some(1),
            "`{}` should have exited with 1 ({})",
            shell_line(words),
            output.status
        );
        Ok(String::from_utf8(output.stdout)?)
    }

    /// Shows a manifest being applied.
    pub fn apply(&self, manifest: &str) -> Result<()> {
        let words = ["kubectl", "apply", "-f", "-"];
        println!("\n$ {} <<EOF\n{manifest}EOF", shell_line(&words));
        succeeded(&words, &print(self.execute(&words, manifest)?)?)
    }

    /// Shows one command's output being piped to another.
    pub fn pipe(&self, from: &[&str], to: &[&str]) -> Result<()> {
        println!("\n$ {} | {}", shell_line(from), shell_line(to));
        succeeded(to, &print(self.execute(to, &self.read(from)?)?)?)
    }

    /// A command's stdout, with nothing shown.
    pub fn read(&self, words: &[&str]) -> Result<String> {
        let output = self.execute(words, "")?;
        let stderr = String::from_utf8_lossy(&output.stderr);
        succeeded(words, &output).with_context(|| stderr.trim().to_owned())?;
        Ok(String::from_utf8(output.stdout)?)
    }

    /// The object `KIND/NAME`, or null if there is none.
    pub fn get(&self, object: &str) -> Result<Value> {
        let json = self.read(&["kubectl", "get", object, "--ignore-not-found", "-o", "json"])?;
        Ok(if json.trim().is_empty() { Value::Null } else { serde_json::from_str(&json)? })
    }

    /// Waits until `claim` holds of the object, says so, and returns the object.
    pub fn expect(&mut self, claim: &str, object: &str, holds: impl Fn(&Value) -> bool) -> Result<Value> {
        let deadline = Instant::now() + PATIENCE;
        loop {
            self.check_host()?;
            match self.get(object) {
                Ok(seen) if holds(&seen) => {
                    println!("ok: {claim}");
                    return Ok(seen);
                }
                _ if Instant::now() < deadline => thread::sleep(Duration::from_millis(250)),
                Ok(seen) => bail!("after {PATIENCE:?} it is not true that {claim}; {object} is {seen:#}"),
                Err(error) => return Err(error.context(format!("cannot tell whether {claim}"))),
            }
        }
    }

    /// Shows a command, and leaves it running as the host.
    pub fn start_host(&mut self, words: &[&str], kubeconfig: &Path) -> Result<()> {
        println!("\n$ KUBECONFIG={} {} &", kubeconfig.display(), shell_line(words));
        let log = File::create(self.host_log())?;
        let mut command = self.command(words)?;
        command.env("KUBECONFIG", kubeconfig).stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log);
        self.host = Some(self.processes.spawn(&mut command)?);
        Ok(())
    }

    /// The id of the host's process, which must still run.
    pub fn host_id(&mut self) -> Result<u32> {
        self.check_host()?;
        Ok(self.host.as_ref().context("the host was never started")?.id())
    }

    pub fn check_host(&mut self) -> Result<()> {
        match self.host.as_mut().map(Child::try_wait).transpose()?.flatten() {
            Some(status) => bail!("the host stopped ({status})"),
            None => Ok(()),
        }
    }

    pub fn host_log(&self) -> PathBuf {
        self.cluster.folder.join("host.log")
    }

    pub fn print_host_log(&self) {
        let Ok(log) = fs::read_to_string(self.host_log()) else { return };
        let lines: Vec<_> = log.lines().collect();
        eprintln!("\nThe host's log ends:\n{}\n", lines[lines.len().saturating_sub(40)..].join("\n"));
    }

    fn command(&self, words: &[&str]) -> Result<Command> {
        let (program, arguments) = match words {
            ["kubectl", arguments @ ..] => (&self.cluster.kubectl, arguments),
            ["rehook", arguments @ ..] => (&self.rehook, arguments),
            _ => bail!("the demo runs only kubectl and rehook, not `{}`", shell_line(words)),
        };
        let mut command = Command::new(program);
        command.args(arguments).env("KUBECONFIG", &self.cluster.kubeconfig);
        // The user's own cache, preferences and proxy play no part.
        command.env("KUBECACHEDIR", self.scratch("kubectl-cache")).env("KUBERC", "off");
        command.env_remove("HTTPS_PROXY").env_remove("https_proxy");
        Ok(command)
    }

    fn execute(&self, words: &[&str], input: &str) -> Result<Output> {
        let mut command = self.command(words)?;
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = self.processes.spawn(&mut command)?;
        let (stdin, input) = (child.stdin.take(), input.to_owned());
        let (report, ended) = mpsc::channel();
        thread::spawn(move || stdin.map(|mut stdin| stdin.write_all(input.as_bytes())));
        thread::spawn(move || report.send(child.wait_with_output()).is_ok());
        let output = ended.recv_timeout(PATIENCE).with_context(|| format!("`{}` hangs", shell_line(words)))?;
        Ok(output?)
    }
}

/// Whether the object has a condition that is true.
pub fn has_condition(object: &Value, kind: &str) -> bool {
    let mut conditions = object["status"]["conditions"].as_array().into_iter().flatten();
    conditions.any(|condition| condition["type"] == kind && condition["status"] == "True")
}

fn print(output: Output) -> Result<Output> {
    io::stdout().write_all(&output.stdout)?;
    io::stdout().write_all(&output.stderr)?;
    if output.stderr.last().or(output.stdout.last()).is_some_and(|last| *last != b'\n') {
        println!();
    }
    Ok(output)
}

fn succeeded(words: &[&str], output: &Output) -> Result<()> {
    ensure!(output.status.success(), "`{}` failed ({})", shell_line(words), output.status);
    Ok(())
}

/// The command as one would type it.
fn shell_line(words: &[&str]) -> String {
    let is_plain = |word: &str| word.chars().all(|c| c.is_ascii_alphanumeric() || "-_./=,:@".contains(c));
    let quote =
        |word: &&str| if is_plain(word) { word.to_string() } else { format!("'{}'", word.replace('\'', r"'\''")) };
    words.iter().map(quote).collect::<Vec<_>>().join(" ")
}
