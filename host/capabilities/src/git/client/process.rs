//! Runs git and its kin with none of this process's environment, and leaves nothing of them behind.

use std::{
    env,
    ffi::OsStr,
    io,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::Stdio,
};

use rehook_core::{Problem, reason};
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWriteExt},
    process::Command,
};

pub const MAX_OUTPUT_MIB: usize = 8;
/// Git holds all that a server advertises in memory before it prints any of it.
pub const MAX_MEMORY_MIB: libc::rlim_t = 512;

pub struct Output {
    pub success: bool,
    pub stdout: Vec<u8>,
    /// Partly the server's words, which may repeat a login or differ each time. Match it, and never show it.
    pub stderr: String,
}

pub fn locate(program: &str) -> Result<PathBuf, Problem> {
    locate_in(program, &env::var_os("PATH").unwrap_or_default())
}

fn locate_in(program: &str, path: &OsStr) -> Result<PathBuf, Problem> {
    let runs = |file: &PathBuf| file.metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0);
    let folders = env::split_paths(path).filter(|folder| folder.is_absolute());
    folders.map(|folder| folder.join(program)).find(runs).ok_or_else(|| {
        Problem::new(reason::UNAVAILABLE, format!("`{program}` is not on the PATH; install it where rehook runs"))
    })
}

/// `folder` is its home and working folder.
pub fn command(program: &str, folder: &Path) -> Result<Command, Problem> {
    let mut command = Command::new(locate(program)?);
    command.env_clear().envs(env::var_os("PATH").map(|path| ("PATH", path))).env("LC_ALL", "C");
    command.env("HOME", folder).env("TMPDIR", folder).current_dir(folder);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    // SAFETY: the closure makes only system calls, and allocates nothing.
    unsafe { command.pre_exec(confine) };
    Ok(command)
}

/// A session of its own is a process group to kill, and has no terminal to prompt on.
fn confine() -> io::Result<()> {
    let memory = libc::rlimit { rlim_cur: MAX_MEMORY_MIB << 20, rlim_max: MAX_MEMORY_MIB << 20 };
    // SAFETY: the pointer is to a live value. The call fails only under a lower limit, which then holds.
    unsafe { libc::setrlimit(libc::RLIMIT_DATA, &raw const memory) };
    // SAFETY: it takes no argument.
    if unsafe { libc::setsid() } < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// Dropping the future kills the program and all that it started.
pub async fn run(command: &mut Command, input: &[u8]) -> Result<Output, Problem> {
    let program = command.as_std().get_program().display().to_string();
    let failed = |error: io::Error| Problem::new(reason::UNAVAILABLE, format!("cannot run {program}: {error}"));
    let mut child = command.spawn().map_err(failed)?;
    let _group = child.id().map(|leader| Group(leader.cast_signed()));
    let stdin = child.stdin.take();
    let feed = async {
        if let Some(mut stdin) = stdin {
            // A program need not read its input.
            stdin.write_all(input).await.ok();
        }
        Ok(())
    };
    let ((), stdout, stderr) = tokio::try_join!(feed, read(child.stdout.take()), read(child.stderr.take()))?;
    let success = child.wait().await.map_err(failed)?.success();
    Ok(Output { success, stdout, stderr: String::from_utf8_lossy(&stderr).into_owned() })
}

async fn read(pipe: Option<impl AsyncRead + Unpin>) -> Result<Vec<u8>, Problem> {
    let (mut bytes, limit) = (Vec::new(), MAX_OUTPUT_MIB << 20);
    if let Some(pipe) = pipe {
        let read = pipe.take(limit as u64 + 1).read_to_end(&mut bytes).await;
        read.map_err(|error| Problem::new(reason::UNAVAILABLE, format!("cannot read from git: {error}")))?;
    }
    if bytes.len() > limit { Err(too_large()) } else { Ok(bytes) }
}

pub fn too_large() -> Problem {
    let message = format!("the answer is over the limit of {MAX_OUTPUT_MIB} MiB; read less, or delete old refs");
    Problem::new(reason::LIMIT_EXCEEDED, message)
}

struct Group(libc::pid_t);

impl Drop for Group {
    fn drop(&mut self) {
        // SAFETY: it takes no pointer. It fails only if the group has ended.
        unsafe { libc::killpg(self.0, libc::SIGKILL) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_program_is_named() {
        let empty = tempfile::tempdir().unwrap();
        assert!(locate_in("ssh", empty.path().as_os_str()).unwrap_err().message.starts_with("`ssh` is not on the"));
    }

    #[tokio::test]
    async fn a_program_inherits_only_the_path_and_has_a_memory_limit() {
        let folder = tempfile::tempdir().unwrap();
        let printed = run(&mut command("env", folder.path()).unwrap(), b"").await.unwrap().stdout;
        let printed = String::from_utf8(printed).unwrap();
        let names: Vec<_> = printed.lines().map(|line| line.split_once('=').unwrap().0).collect();
        assert_eq!(names, ["HOME", "LC_ALL", "PATH", "TMPDIR"]);
        let limit = run(command("sh", folder.path()).unwrap().args(["-c", "ulimit -d"]), b"").await.unwrap();
        assert_eq!(limit.stdout, b"524288\n");
    }
}
