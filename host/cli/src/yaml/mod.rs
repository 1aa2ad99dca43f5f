//! Every YAML or JSON file that the CLI reads, and all YAML that it prints.
//!
//! kubectl speaks a dialect of YAML 1.1, in which `yes` is true and `0644` is 420. A file must mean the same here as
//! it does there, so the library only parses, and [`scalar`] decides what a value means, in both directions.

mod parse;
mod scalar;
#[cfg(test)]
mod tests;
mod write;

use std::{borrow::Cow, fs::File, io::Read, path::Path};

use anyhow::{Context, Result, anyhow, bail};
use parse::Repeats;
use rehook_core::{json, object::text_at};
use serde_json::Value;
pub use write::to_string;

const MAX_FILE_BYTES: usize = 64 << 20;

#[derive(Debug)]
pub struct Document {
    /// Where it starts, from 1.
    pub line: usize,
    pub value: Value,
}

/// How messages name a file.
pub fn source_name(path: &Path) -> String {
    if path == "-" { "stdin".to_owned() } else { path.display().to_string() }
}

/// The documents of a file, or of stdin for `-`, without the empty ones.
pub fn read(path: &Path) -> Result<Vec<Document>> {
    let source = source_name(path);
    let unreadable = || format!("cannot read {source}");
    let input: Box<dyn Read> =
        if path == "-" { Box::new(std::io::stdin()) } else { Box::new(File::open(path).with_context(unreadable)?) };
    let mut bytes = Vec::new();
    input.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes).with_context(unreadable)?;
    check_size(bytes.len(), &source)?;
    documents(&bytes).map_err(|fault| anyhow!("{source}:{}: {}", fault.line, fault.message))
}

pub fn check_size(bytes: usize, source: &str) -> Result<()> {
    if bytes > MAX_FILE_BYTES {
        bail!("{source} is larger than {} MiB; split it", MAX_FILE_BYTES >> 20);
    }
    Ok(())
}

/// The only document of a file, unless it is empty.
pub fn read_one(path: &Path) -> Result<Option<Document>> {
    let mut documents = read(path)?.into_iter();
    match (documents.next(), documents.next()) {
        (_, Some(second)) => {
            bail!("{}:{}: this file takes one document; remove the others", source_name(path), second.line)
        }
        (first, None) => Ok(first),
    }
}

/// The lines that differ between two labelled values.
pub fn diff([(old_label, old), (new_label, new)]: [(&str, &Value); 2]) -> String {
    let (old, new) = (to_string(old), to_string(new));
    similar::TextDiff::from_lines(&old, &new)
        .unified_diff()
        .header(old_label, new_label)
        .to_string()
        .trim_end()
        .to_owned()
}

/// The Kubernetes objects of a file, with each `List` replaced by its items.
pub fn read_objects(path: &Path) -> Result<Vec<Document>> {
    objects(read(path)?).map_err(|fault| anyhow!("{}:{}: {}", source_name(path), fault.line, fault.message))
}

/// The documents of a text that Helm has accepted, in which a key may be given twice.
pub fn parse_as_helm(text: &str) -> Result<Vec<Value>> {
    let documents = parse::yaml(text, Repeats::LastWins).map_err(|it| anyhow!("line {}: {}", it.line, it.message))?;
    Ok(documents.into_iter().map(|document| document.value).filter(|value| !value.is_null()).collect())
}

/// A value from the command line. Only quotes and brackets are syntax, so `a: b` and `#1` are text.
pub fn parse_value(text: &str) -> Result<Value> {
    if text.is_empty() {
        return Ok("".into());
    }
    if !text.starts_with(['"', '\'', '[', '{']) {
        return scalar::resolve(text).map_err(|message| anyhow!(message));
    }
    let mut documents = parse::yaml(text, Repeats::Refused).map_err(|fault| anyhow!(fault.message))?;
    Ok(documents.pop().map(|document| document.value).unwrap_or_default())
}

#[derive(Debug)]
struct Fault {
    line: usize,
    message: String,
}

impl Fault {
    fn new(line: usize, message: impl Into<String>) -> Self {
        Self { line, message: message.into() }
    }
}

fn line_after(bytes: &[u8]) -> usize {
    1 + bytes.iter().filter(|&&byte| byte == b'\n').count()
}

fn documents(bytes: &[u8]) -> Result<Vec<Document>, Fault> {
    let text = &*decode(bytes)?;
    let mut documents =
        parse::yaml(text, Repeats::Refused).or_else(|fault| json_stream(text).ok_or_else(|| with_hint(fault, text)))?;
    documents.retain(|document| !document.value.is_null());
    Ok(documents)
}

/// Text that was copied from a web page often has no-break spaces, which no editor shows.
fn with_hint(mut fault: Fault, text: &str) -> Fault {
    if let Some(index) = text.lines().take(fault.line).position(|line| line.contains('\u{a0}')) {
        fault.message += &format!(" (line {} has a no-break space; retype it as a plain one)", index + 1);
    }
    fault
}

/// JSON that is not YAML: objects that follow one another as `jq` prints them, or raw characters that YAML forbids.
fn json_stream(text: &str) -> Option<Vec<Document>> {
    if json::structure_bytes(text) > parse::MAX_PARSED_BYTES {
        return None;
    }
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<serde_json::Map<String, Value>>();
    let mut documents = Vec::new();
    let (mut line, mut counted) = (1, 0);
    loop {
        let start = text.len() - text[values.byte_offset()..].trim_start().len();
        line += line_after(&text.as_bytes()[counted..start]) - 1;
        counted = start;
        let Some(value) = values.next() else {
            let is_not_yaml = text.contains(|c| matches!(c, '\u{7f}'..='\u{9f}' | '\u{fffe}' | '\u{ffff}'));
            return (documents.len() > 1 || is_not_yaml).then_some(documents);
        };
        documents.push(Document { line, value: value.ok()?.into() });
    }
}

/// UTF-8, or the UTF-16 that a byte order mark announces. The mark is dropped.
fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, Fault> {
    let (text, encoding, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    if is_malformed {
        let valid = text.split(char::REPLACEMENT_CHARACTER).next().unwrap_or_default();
        let message = format!("this is not {}; save the file as UTF-8", encoding.name());
        return Err(Fault::new(line_after(valid.as_bytes()), message));
    }
    // Neither YAML nor JSON may have a NUL, and a syntax error would not point at the encoding.
    if let Some((before, _)) = text.split_once('\0') {
        return Err(Fault::new(line_after(before.as_bytes()), "this has a NUL character; save the file as UTF-8"));
    }
    Ok(text)
}

fn objects(documents: Vec<Document>) -> Result<Vec<Document>, Fault> {
    let mut found = Vec::new();
    for Document { line, mut value } in documents {
        if text_at(&value, "/apiVersion").is_empty() || text_at(&value, "/kind").is_empty() {
            return Err(Fault::new(line, "this is no Kubernetes object: it needs an apiVersion and a kind"));
        }
        let is_list = text_at(&value, "/kind").ends_with("List");
        match value.get_mut("items").filter(|_| is_list) {
            Some(Value::Array(items)) => {
                found.extend(objects(items.drain(..).map(|value| Document { line, value }).collect())?);
            }
            _ => found.push(Document { line, value }),
        }
    }
    Ok(found)
}
