//! Reads objects from a local copy through one `git cat-file`, which stays for a moment. To start a process for each read
//! would cost a hundred times as much as the read.

use std::{collections::HashMap, io, path::PathBuf, process::Stdio, time::Duration};

use parking_lot::Mutex;
use rehook_core::{Problem, reason};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    process::{Child, ChildStdin, ChildStdout},
    sync::{mpsc, oneshot},
    time::timeout,
};

use super::{
    copy::{LocalCopy, local_git},
    process::{MAX_OUTPUT_MIB, too_large},
};

const IDLE: Duration = Duration::from_secs(1);

pub struct Object {
    pub kind: String,
    pub size: u64,
    /// Empty unless it was asked for.
    pub content: Vec<u8>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Command {
    Info,
    Contents,
}

type Found = Result<Vec<Option<Object>>, Problem>;
type Job = (Command, Vec<String>, oneshot::Sender<Found>);

/// By the path of the copy.
#[derive(Default)]
pub struct Batches(Mutex<HashMap<PathBuf, mpsc::UnboundedSender<Job>>>);

impl Batches {
    /// One answer for each id, absent if the copy lacks it.
    pub async fn read(&self, copy: &LocalCopy, command: Command, ids: Vec<String>) -> Found {
        // With nothing to answer, a process that has died on an empty folder would pass for a live one.
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let (reply, found) = oneshot::channel();
        let mut job = (command, ids, reply);
        loop {
            let mut all = self.0.lock();
            all.retain(|_, jobs| !jobs.is_closed());
            let jobs = all.entry(copy.path().into()).or_insert_with(|| {
                let (jobs, queue) = mpsc::unbounded_channel();
                tokio::spawn(work(copy.path().into(), queue));
                jobs
            });
            match jobs.send(job) {
                Ok(()) => break,
                Err(closed) => job = closed.0,
            }
        }
        found.await.unwrap_or_else(|_| Err(failed(io::ErrorKind::BrokenPipe.into())))
    }
}

fn failed(error: io::Error) -> Problem {
    match error.kind() {
        io::ErrorKind::FileTooLarge => too_large(),
        _ => Problem::new(
            reason::UNAVAILABLE,
            format!("cannot read the local copy of the repository: {error}; check --cache-dir"),
        ),
    }
}

async fn work(copy: PathBuf, mut queue: mpsc::UnboundedReceiver<Job>) {
    let mut running = None;
    loop {
        let (command, ids, reply) = match timeout(IDLE, queue.recv()).await {
            Ok(Some(job)) => job,
            Ok(None) => return,
            // Whatever was sent in this very moment is still answered.
            Err(_) => {
                queue.close();
                continue;
            }
        };
        let found = async {
            let mut process = running.take().map_or_else(|| CatFile::start(&copy), Ok)?;
            let found = process.ask(command, &ids).await.map_err(failed)?;
            running = Some(process);
            Ok(found)
        };
        drop(reply.send(found.await));
    }
}

struct CatFile {
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    _process: Child,
}

impl CatFile {
    fn start(copy: &std::path::Path) -> Result<Self, Problem> {
        let mut git = local_git(copy)?;
        git.args(["cat-file", "--buffer", "--batch-command=%(objecttype) %(objectsize)"]);
        let mut process = git.stderr(Stdio::null()).kill_on_drop(true).spawn().map_err(failed)?;
        let (input, output) =
            process.stdin.take().zip(process.stdout.take()).ok_or_else(|| failed(io::ErrorKind::BrokenPipe.into()))?;
        Ok(Self { input, output: BufReader::new(output), _process: process })
    }

    /// Git answers only at `flush`, so no pipe fills up while it is being asked.
    async fn ask(&mut self, command: Command, ids: &[String]) -> io::Result<Vec<Option<Object>>> {
        let word = if command == Command::Info { "info" } else { "contents" };
        let asked: String = ids.iter().map(|id| format!("{word} {id}\n")).chain(["flush\n".into()]).collect();
        self.input.write_all(asked.as_bytes()).await?;
        let (mut found, mut room) = (Vec::new(), (MAX_OUTPUT_MIB as u64) << 20);
        for _ in ids {
            let mut line = String::new();
            self.output.read_line(&mut line).await?;
            let (kind, size) = line.trim_end().split_once(' ').ok_or(io::ErrorKind::UnexpectedEof)?;
            let object =
                found.push_mut(size.parse().ok().map(|size| Object { kind: kind.into(), size, content: Vec::new() }));
            if let Some(Object { size, content, .. }) = object.as_mut().filter(|_| command == Command::Contents) {
                room = room.checked_sub(*size).ok_or(io::ErrorKind::FileTooLarge)?;
                *content = vec![0; *size as usize + 1];
                self.output.read_exact(content).await?;
                content.pop();
            }
        }
        Ok(found)
    }
}
