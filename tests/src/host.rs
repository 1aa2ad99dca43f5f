//! A `rehook run` process under the host's own ServiceAccount.

use std::{
    path::{Path, PathBuf},
    process::ExitStatus,
    thread,
};

use parking_lot::Mutex;

use crate::{
    Object, Proxy, Run, cluster,
    command::{Process, read, rehook_binary},
    ensure, eventually,
};

pub struct Host {
    args: Vec<String>,
    log: PathBuf,
    process: Mutex<Option<Process>>,
    proxy: Option<Proxy>,
}

impl Host {
    /// A host that has not started yet.
    pub(crate) fn new(shard: &str, identity: &str, flags: &[&str], folder: &Path) -> Self {
        let cache = cluster::caches().join("rehook").display().to_string();
        let mut args = vec!["run", "--shard", shard, "--identity", identity];
        if !flags.contains(&"--lease-time") {
            // A busy machine must not cost a host its Lease.
            args.extend(["--lease-time", "600"]);
        }
        if !flags.contains(&"--cache-dir") {
            args.extend(["--cache-dir", &cache]);
        }
        let args = args.iter().chain(flags).map(|&arg| arg.to_owned()).collect();
        Self { args, log: folder.join(format!("{identity}.log")), process: Mutex::default(), proxy: None }
    }

    /// From its next start, it reaches the API server through a proxy of its own.
    pub(crate) fn put_behind_proxy(&mut self) {
        self.proxy = Some(Proxy::start(self.log.with_extension("kubeconfig")));
    }

    #[track_caller]
    pub fn proxy(&self) -> &Proxy {
        self.proxy.as_ref().expect("a host from `Test::behind_proxy`")
    }

    /// Starts a new process with an empty log.
    pub fn start(&self) {
        self.start_as(|run| run);
    }

    /// As [`Self::start`], with a change to the command.
    pub fn start_as(&self, change: impl FnOnce(Run) -> Run) {
        let mut process = self.process.lock();
        assert!(process.is_none(), "the host is running already");
        std::fs::write(&self.log, "").expect("a writable log");
        let kubeconfig = self.proxy.as_ref().map_or(&*cluster().host_kubeconfig, Proxy::kubeconfig);
        let run = change(Run::new(&rehook_binary(), kubeconfig).args(&self.args));
        *process = Some(run.env("REHOOK_LOG", "info,rehook_controller=debug").spawn(&self.log, &self.log));
    }

    /// Sends SIGTERM, and waits for the exit.
    #[track_caller]
    pub fn stop(&self) -> ExitStatus {
        self.stop_with(libc::SIGTERM)
    }

    #[track_caller]
    pub fn stop_with(&self, signal: i32) -> ExitStatus {
        let pid = self.pid().try_into().expect("a process id");
        let mut process = self.process.lock().take().expect("a running host");
        // SAFETY: the process is our child and has not been reaped, so the id is still its own.
        unsafe { libc::kill(pid, signal) };
        eventually("the host exits", || process.child.try_wait().expect("a child process").ok_or("it runs".into()))
    }

    /// Ends it with no chance to clean up.
    pub fn kill(&self) {
        self.process.lock().take();
    }

    #[track_caller]
    pub fn restart(&self) {
        self.stop();
        self.start();
    }

    /// Panics unless it is running.
    #[track_caller]
    pub fn pid(&self) -> u32 {
        let mut process = self.process.lock();
        let child = &mut process.as_mut().expect("a started host").child;
        assert_eq!(child.try_wait().expect("a child process"), None, "the host has exited");
        child.id()
    }

    /// What the latest process has printed.
    pub fn log(&self) -> String {
        read(&self.log)
    }

    /// Waits for a line that has all these parts, and returns it.
    #[track_caller]
    pub fn wait_log(&self, parts: &[&str]) -> String {
        eventually(&format!("the host logs {parts:?}"), || {
            let log = self.log();
            let line = log.lines().find(|line| parts.iter().all(|part| line.contains(part)));
            line.map(str::to_owned).ok_or("no such line".into())
        })
    }

    /// Where it serves HTTP, if it was started with `--http-address`.
    #[track_caller]
    pub fn address(&self) -> String {
        let line = self.wait_log(&["serving HTTP"]);
        let port = line.split("127.0.0.1:").nth(1).expect("a loopback address");
        format!("127.0.0.1:{}", port.chars().take_while(char::is_ascii_digit).collect::<String>())
    }

    #[track_caller]
    pub fn http_get(&self, path: &str) -> (u16, String) {
        crate::http_get(&self.address(), path)
    }

    /// How many passes over a parent the latest process has finished.
    pub fn passes(&self, parent: &Object) -> usize {
        let name = parent.to_string();
        let names_it =
            |line: &str| line.split(&name).skip(1).any(|rest| rest.is_empty() || rest.starts_with([' ', '"']));
        self.log().lines().filter(|line| line.contains("reconciled") && names_it(line)).count()
    }

    #[track_caller]
    pub fn wait_passes(&self, parent: &Object, count: usize) {
        eventually(&format!("the host has finished pass {count} over {parent}"), || {
            self.pid();
            let passes = self.passes(parent);
            ensure(passes >= count, format!("{passes} passes"))
        });
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        const SHOWN_LINES: usize = 60;
        if thread::panicking() && self.log.exists() {
            let log = self.log();
            let tail: Vec<&str> = log.lines().skip(log.lines().count().saturating_sub(SHOWN_LINES)).collect();
            eprintln!("--- the end of the host's log ---\n{}", tail.join("\n"));
        }
    }
}
