//! Runs commands side by side, so that one has the cores while another waits for its servers.

use std::{
    fs::{self, File},
    path::Path,
    process::{Command, Stdio},
    sync::Mutex,
    thread,
    time::Instant,
};

use anyhow::{Context, Result, ensure};

use crate::workspace::{Workspace, announce};

/// Each may have a control plane, and several hosts.
const MOST_AT_ONCE: usize = 4;

pub struct Job {
    pub name: String,
    pub command: Command,
}

/// Starts them in order, and runs all even if some fail.
pub fn run(workspace: &Workspace, jobs: Vec<Job>) -> Result<()> {
    let logs = workspace.target.join("test-logs");
    let at_once = thread::available_parallelism().map_or(2, |cores| cores.get().clamp(2, MOST_AT_ONCE));
    announce(&format!("Running {} suites, {at_once} at a time; follow them in {}", jobs.len(), logs.display()));
    run_all(jobs, at_once, &logs)
}

fn run_all(jobs: Vec<Job>, at_once: usize, logs: &Path) -> Result<()> {
    fs::create_dir_all(logs)?;
    let (waiting, failures) = (Mutex::new(jobs.into_iter()), Mutex::new(Vec::new()));
    let next = || waiting.lock().unwrap().next();
    thread::scope(|scope| {
        for _ in 0..at_once {
            scope.spawn(|| {
                while let Some(mut job) = next() {
                    if let Err(error) = job.run(logs) {
                        failures.lock().unwrap().push(format!("{}: {error:#}", job.name));
                    }
                }
            });
        }
    });
    let failures = failures.into_inner()?;
    ensure!(failures.is_empty(), "these suites failed:\n  {}", failures.join("\n  "));
    Ok(())
}

impl Job {
    /// Prints its output in one piece, when it ends.
    fn run(&mut self, logs: &Path) -> Result<()> {
        let (path, began) = (logs.join(format!("{}.log", self.name)), Instant::now());
        let log = File::create(&path)?;
        let status = self.command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log).status();
        let status = status.context("it does not start")?;
        let output = fs::read(&path)?;
        println!("==> {} ({} s)\n{}", self.name, began.elapsed().as_secs(), String::from_utf8_lossy(&output));
        ensure!(status.success(), "{status}; see {}", path.display());
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_is_named_and_stops_no_other_job() {
        let logs = tempfile::tempdir().unwrap();
        let job = |name: &str, program: &str| Job { name: name.to_owned(), command: Command::new(program) };
        let jobs = vec![job("failing", "false"), job("absent", "/no/such/program"), job("last", "true")];

        let error = run_all(jobs, 1, logs.path()).unwrap_err().to_string();

        assert!(error.contains("failing: ") && error.contains("absent: ") && !error.contains("last: "), "{error}");
        assert!(logs.path().join("last.log").exists());
    }
}
