//! Reads one HTTP request, and has `git http-backend` answer it.

use std::{
    collections::HashMap,
    io::{BufRead, Read, Seek, Write},
    path::Path,
};

use anyhow::{Context, Result, ensure};

use crate::repository::git;

pub struct Request {
    method: String,
    pub target: String,
    /// By lower-case name.
    pub headers: HashMap<String, String>,
    body: Vec<u8>,
}

impl Request {
    pub fn read(stream: &mut impl BufRead) -> Result<Self> {
        let start = line(stream)?;
        let (method, rest) = start.split_once(' ').context("no method")?;
        let (target, _) = rest.split_once(' ').context("no target")?;
        let mut headers = HashMap::new();
        while let Some((name, value)) = line(stream)?.split_once(':') {
            headers.insert(name.to_ascii_lowercase(), value.trim().to_owned());
        }
        let mut body = Vec::new();
        if headers.contains_key("transfer-encoding") {
            loop {
                let length = u64::from_str_radix(&line(stream)?, 16)?;
                stream.take(length).read_to_end(&mut body)?;
                line(stream)?;
                if length == 0 {
                    break;
                }
            }
        } else if let Some(length) = headers.get("content-length") {
            stream.take(length.parse()?).read_to_end(&mut body)?;
        }
        Ok(Self { method: method.to_owned(), target: target.to_owned(), headers, body })
    }

    /// The whole response.
    pub fn answer(&self, root: &Path) -> Result<Vec<u8>> {
        let (path, query) = self.target.split_once('?').unwrap_or((&self.target, ""));
        let mut body = tempfile::tempfile()?;
        body.write_all(&self.body)?;
        body.rewind()?;
        let mut backend = git();
        backend.arg("http-backend").stdin(body).env("GIT_PROJECT_ROOT", root).env("GIT_HTTP_EXPORT_ALL", "1");
        backend.env("REQUEST_METHOD", &self.method).env("PATH_INFO", path).env("QUERY_STRING", query);
        for (header, variable) in [
            ("content-type", "CONTENT_TYPE"),
            ("content-encoding", "HTTP_CONTENT_ENCODING"),
            ("git-protocol", "HTTP_GIT_PROTOCOL"),
        ] {
            backend.envs(self.headers.get(header).map(|value| (variable, value)));
        }
        let output = backend.output()?.stdout;
        let end = output.windows(4).position(|bytes| bytes == b"\r\n\r\n").context("git printed no headers")?;
        let headers = str::from_utf8(&output[..end + 2])?;
        let status = headers.lines().find_map(|line| line.strip_prefix("Status: ")).unwrap_or("200 OK");
        let headers = headers.split_inclusive('\n').filter(|line| !line.starts_with("Content-Length"));
        Ok(response(status, &headers.collect::<String>(), &output[end + 4..]))
    }
}

/// Each of `headers` ends with CRLF.
pub fn response(status: &str, headers: &str, body: &[u8]) -> Vec<u8> {
    let head = format!("HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {}\r\n{headers}\r\n", body.len());
    [head.as_bytes(), body].concat()
}

fn line(stream: &mut impl BufRead) -> Result<String> {
    let mut line = String::new();
    ensure!(stream.read_line(&mut line)? > 0, "the client hung up");
    Ok(line.trim_end().to_owned())
}
