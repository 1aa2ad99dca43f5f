//! All that the commands print or ask. Unlike `println!`, nothing here panics on a closed pipe.

use std::{
    fmt,
    io::{self, IsTerminal, Write},
};

use anyhow::{Context, Result, bail};
use rehook_core::{Problem, text::is_unprintable};
use serde_json::{Value, json};

use crate::{page::Page, progress, yaml};

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Json,
    Yaml,
}

/// The reader of stdout has gone, as `head` does. That needs no message.
#[derive(Debug)]
pub struct ClosedPipe;

impl fmt::Display for ClosedPipe {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("stdout was closed")
    }
}

#[derive(Clone, Copy)]
pub struct Console {
    pub format: Option<Format>,
}

impl Console {
    /// Reports progress. Work goes on if nobody is reading.
    pub fn say(self, text: impl AsRef<str>) {
        match self.format {
            Some(_) => note(text),
            None => drop(progress::aside(|| writeln!(io::stdout(), "{}", printable(text.as_ref())))),
        }
    }

    /// Prints a command's result: as an object under `-o`, and otherwise as text.
    pub fn print_result(self, object: Value, text: &str) -> Result<()> {
        match self.format {
            Some(_) => self.print_objects(&[object]),
            None => print(&format!("{}\n", printable(text))),
        }
    }

    /// As [`Self::print_result`], in colour on a terminal.
    pub fn print_page(self, object: Value, page: &Page) -> Result<()> {
        match self.format {
            Some(_) => self.print_objects(&[object]),
            None => print(&page.text(io::stdout().is_terminal() && wants_colour())),
        }
    }

    /// Prints as [`Self::print_list`] does, but a lone object needs no `List`.
    pub fn print_objects(self, objects: &[Value]) -> Result<()> {
        match (self.format, objects) {
            (Some(Format::Json), [object]) => print(&json_text(object)),
            _ => self.print_list(objects),
        }
    }

    /// Prints YAML documents, or a JSON `List`.
    pub fn print_list(self, objects: &[Value]) -> Result<()> {
        print(&match self.format {
            Some(Format::Json) => json_text(&json!({"apiVersion": "v1", "kind": "List", "items": objects})),
            _ => objects.iter().map(yaml::to_string).collect::<Vec<_>>().join("---\n"),
        })
    }
}

fn json_text(value: &Value) -> String {
    rehook_core::json::escaped(format!("{value:#}\n"))
}

pub fn wants_colour() -> bool {
    std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

/// Prints a unified diff, in colour on a terminal.
pub fn print_diff(text: &str) -> Result<()> {
    let is_plain = !io::stdout().is_terminal() || !wants_colour();
    let text = printable(text);
    print(&if is_plain { text + "\n" } else { painted(&text) })
}

fn painted(diff: &str) -> String {
    let paint = |line: &str| match colour(line) {
        Some(code) => format!("\x1b[{code}m{line}\x1b[0m\n"),
        None => format!("{line}\n"),
    };
    diff.lines().map(paint).collect()
}

fn colour(line: &str) -> Option<&'static str> {
    let starts = [("--- ", "1"), ("+++ ", "1"), ("== ", "1;33"), ("@@", "36"), ("+", "32"), ("-", "31"), ("!", "1;31")];
    starts.into_iter().find(|(start, _)| line.starts_with(start)).map(|(_, code)| code)
}

pub fn print(text: &str) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => bail!(ClosedPipe),
        result => result.context("cannot write to stdout"),
    }
}

/// Writes a line to stderr.
pub fn note(text: impl AsRef<str>) {
    drop(progress::aside(|| writeln!(io::stderr(), "{}", printable(text.as_ref()))));
}

/// Modules write part of what is shown, and an escape sequence of theirs could hide a right from the operator.
fn printable(text: &str) -> String {
    text.replace(|c: char| is_unprintable(c) && c != '\n' && c != '\t', "\u{fffd}")
}

pub fn explain(problem: &Problem) -> String {
    problem.explain()
}

pub fn failure(problem: Problem) -> anyhow::Error {
    anyhow::Error::msg(explain(&problem))
}

/// Succeeds only if the user answers yes.
pub fn confirm(question: &str) -> Result<()> {
    if !io::stdin().is_terminal() {
        bail!("there is no terminal to ask on, so nothing was changed; pass --yes to go ahead");
    }
    write!(io::stderr(), "{question} [y/N] ")?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer).context("cannot read the answer")?;
    if !matches!(answer.trim().to_lowercase().as_str(), "y" | "yes") {
        bail!("declined; nothing was changed");
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_the_mark_in_the_first_column_chooses_a_colour() {
        assert_eq!(super::painted("-a\n+- b\n - c"), "\x1b[31m-a\x1b[0m\n\x1b[32m+- b\x1b[0m\n - c\n");
    }
}
