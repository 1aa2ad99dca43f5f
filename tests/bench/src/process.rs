//! A contender's process, and what it has used.

use std::{
    fs::{self, File},
    path::Path,
    process::{Child, Command},
    thread,
    time::Duration,
};

use anyhow::{Context, Result};
use rehook_tools::ProcessGroup;

/// Of a core. Renewing a Lease takes less.
const IDLE_SHARE: f64 = 0.025;

pub struct Process {
    child: Child,
    _group: ProcessGroup,
}

impl Process {
    pub fn start(command: &mut Command, log: &Path) -> Result<Self> {
        fs::create_dir_all(log.parent().context("the log has no folder")?)?;
        let (log, group) = (File::create(log)?, ProcessGroup::new()?);
        Ok(Self { child: group.spawn(command.stdout(log.try_clone()?).stderr(log))?, _group: group })
    }

    /// Asks it to stop, and waits for that.
    pub fn stop(mut self) -> Result<()> {
        // SAFETY: the process is our child and has not been reaped, so the id is still its own.
        unsafe { libc::kill(self.child.id().cast_signed(), libc::SIGTERM) };
        Ok(self.child.wait().map(drop)?)
    }

    /// User and system time, with that of the children that it has waited for.
    pub fn cpu_seconds(&self) -> Result<f64> {
        let stat = self.read("stat")?;
        let fields = stat.rsplit(')').next().unwrap_or_default().split_whitespace();
        let ticks = fields.skip(11).take(4).map(str::parse::<f64>).sum::<Result<f64, _>>()?;
        // SAFETY: it takes no pointer.
        Ok(ticks / unsafe { libc::sysconf(libc::_SC_CLK_TCK) } as f64)
    }

    /// For work that makes no request, and so shows in no audit log.
    pub async fn cpu_seconds_once_idle(&self) -> Result<f64> {
        loop {
            let before = self.cpu_seconds()?;
            tokio::time::sleep(Duration::from_secs(1)).await;
            if self.cpu_seconds()? - before < IDLE_SHARE {
                return Ok(before);
            }
        }
    }

    pub fn peak_mib(&self) -> Result<f64> {
        mib(&self.read("status")?, "VmHWM:")
    }

    pub fn resident_mib(&self) -> Result<f64> {
        mib(&self.read("smaps_rollup")?, "Rss:")
    }

    /// What it has written to. Pages of its program are left out, whether or not another process maps them.
    pub fn private_mib(&self) -> Result<f64> {
        mib(&self.read("smaps_rollup")?, "Anonymous:")
    }

    fn read(&self, file: &str) -> Result<String> {
        fs::read_to_string(format!("/proc/{}/{file}", self.child.id())).context("the contender has exited")
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // These fail only if it has ended already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn mib(text: &str, label: &str) -> Result<f64> {
    let kib = text.lines().find_map(|line| line.strip_prefix(label)?.split_whitespace().next()?.parse::<f64>().ok());
    kib.map(|kib| kib / 1024.0).with_context(|| format!("the kernel reports no {label} Has the contender exited?"))
}

pub fn hardware() -> Result<String> {
    let cpus = fs::read_to_string("/proc/cpuinfo")?;
    let model = cpus.lines().find_map(|line| line.strip_prefix("model name")?.split_once(": ")).map(|(_, name)| name);
    let (cores, memory) = (thread::available_parallelism()?, mib(&fs::read_to_string("/proc/meminfo")?, "MemTotal:")?);
    Ok(format!("{cores} cores of {}, {:.0} GiB", model.unwrap_or("an unknown processor"), memory / 1024.0))
}
