//! What the chapters of the demo and of the end-to-end test work with: commands that are shown, and checks that wait.

use std::{
    env,
    ffi::OsString,
    fs::{self, File},
    io::{self, Write},
    path::PathBuf,
    process::{Child, Command, Output, Stdio},
    sync::mpsc,
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail, ensure};
use rehook_tools::ProcessGroup;
use serde_json::Value;

/// Where a stage finds things.
pub struct Setting {
    /// Each program that a chapter may run, and the words that start it.
    pub programs: Vec<(&'static str, Vec<OsString>)>,
    pub kubeconfig: PathBuf,
    pub modules: PathBuf,
    pub scratch: PathBuf,
    /// How long one command or one check may take.
    pub patience: Duration,
    /// Whether the cluster is on this machine, where the user's proxy plays no part.
    pub is_local: bool,
}

pub struct Stage {
    processes: ProcessGroup,
    /// What must keep running, by name.
    background: Vec<(String, Child)>,
    setting: Setting,
}

impl Stage {
    pub fn new(setting: Setting) -> Result<Self> {
        Ok(Self { processes: ProcessGroup::new()?, background: Vec::new(), setting })
    }

    /// The path of a built plugin.
    pub fn module(&self, name: &str) -> String {
        self.setting.modules.join(format!("{name}.wasm")).display().to_string()
    }

    /// A path for a file that goes with the cluster.
    pub fn scratch(&self, name: &str) -> String {
        self.setting.scratch.join(name).display().to_string()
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
        self.feed(words, "")
    }

    /// The same, for a command that reads its stdin.
    pub fn feed(&self, words: &[&str], input: &str) -> Result<String> {
        let output = self.execute(words, input)?;
        let stderr = String::from_utf8_lossy(&output.stderr);
        succeeded(words, &output).with_context(|| stderr.trim().to_owned())?;
        Ok(String::from_utf8(output.stdout)?)
    }

    /// What `kubectl get` finds for these words, such as `KIND/NAME`, or null if there is nothing.
    pub fn get(&self, object: &str) -> Result<Value> {
        let words = ["kubectl", "get", "--ignore-not-found", "-o", "json"].into_iter().chain(object.split(' '));
        let json = self.read(&words.collect::<Vec<_>>())?;
        Ok(if json.trim().is_empty() { Value::Null } else { serde_json::from_str(&json)? })
    }

    /// Waits until `claim` holds of the object, says so, and returns the object.
    pub fn expect(&mut self, claim: &str, object: &str, holds: impl Fn(&Value) -> bool) -> Result<Value> {
        self.wait(claim, |stage| {
            let seen = stage.get(object)?;
            ensure!(holds(&seen), "{object} is {seen:#}");
            Ok(seen)
        })
    }

    /// Waits until `attempt` succeeds, and says that `claim` holds.
    pub fn wait<T>(&mut self, claim: &str, mut attempt: impl FnMut(&Self) -> Result<T>) -> Result<T> {
        let patience = self.setting.patience;
        let deadline = Instant::now() + patience;
        loop {
            self.check_background()?;
            match attempt(self) {
                Ok(found) => {
                    println!("ok: {claim}");
                    return Ok(found);
                }
                Err(_) if Instant::now() < deadline => thread::sleep(Duration::from_millis(250)),
                Err(error) => return Err(error.context(format!("after {patience:?} it is not true that {claim}"))),
            }
        }
    }

    /// Leaves a command running, with its output in a log. If it stops, every later check fails.
    pub fn start(&mut self, name: &str, command: &mut Command) -> Result<u32> {
        let log = File::create(self.log(name))?;
        let child = self.processes.spawn(command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log))?;
        let id = child.id();
        self.background.push((name.to_owned(), child));
        Ok(id)
    }

    /// Ends a command in the background, and returns its log.
    pub fn stop(&mut self, name: &str) -> Result<String> {
        for (_, mut child) in self.background.extract_if(.., |(known, _)| known == name) {
            child.kill()?;
            child.wait()?;
        }
        Ok(fs::read_to_string(self.log(name))?)
    }

    pub fn check_background(&mut self) -> Result<()> {
        for (name, child) in &mut self.background {
            if let Some(status) = child.try_wait()? {
                bail!("the {name} stopped ({status})");
            }
        }
        Ok(())
    }

    pub fn log(&self, name: &str) -> PathBuf {
        self.setting.scratch.join(format!("{name}.log"))
    }

    /// Prints how the log of each command in the background ends.
    pub fn print_logs(&self, most: usize) {
        for (name, _) in &self.background {
            let Ok(log) = fs::read_to_string(self.log(name)) else { continue };
            let lines: Vec<_> = log.lines().collect();
            eprintln!("\nThe {name}'s log ends:\n{}\n", lines[lines.len().saturating_sub(most)..].join("\n"));
        }
    }

    pub fn command(&self, words: &[&str]) -> Result<Command> {
        let known = self.setting.programs.iter().find(|(name, _)| words.first() == Some(name));
        let (_, start) = known.with_context(|| format!("`{}` names no program of this stage", shell_line(words)))?;
        let mut command = Command::new(&start[0]);
        command.args(&start[1..]).args(&words[1..]).env("KUBECONFIG", &self.setting.kubeconfig);
        // The user's own cache and preferences play no part.
        command.env("KUBECACHEDIR", self.scratch("kubectl-cache")).env("KUBERC", "off");
        // Helm's would win over the kubeconfig, and so could name another cluster.
        for (name, _) in env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"HELM_")) {
            command.env_remove(name);
        }
        if self.setting.is_local {
            command.env_remove("HTTPS_PROXY").env_remove("https_proxy");
        }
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
        let output =
            ended.recv_timeout(self.setting.patience).with_context(|| format!("`{}` hangs", shell_line(words)))?;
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
pub fn shell_line(words: &[&str]) -> String {
    let is_plain = |word: &str| word.chars().all(|c| c.is_ascii_alphanumeric() || "-_./=,:@".contains(c));
    let quote =
        |word: &&str| if is_plain(word) { word.to_string() } else { format!("'{}'", word.replace('\'', r"'\''")) };
    words.iter().map(quote).collect::<Vec<_>>().join(" ")
}
