//! A file as a series of documents, each with its text, so that only changed ones are written anew.

use super::{
    Node, emit,
    parse::{ALIAS_BUDGET, parse_document},
};

const BOM: char = '\u{feff}';

#[derive(Default)]
pub struct Stream {
    pub documents: Vec<Document>,
    has_bom: bool,
    has_crlf: bool,
    /// Lists are not indented under their key.
    is_compact: bool,
}

pub struct Document {
    /// With its `---` line, if it has one.
    pub text: String,
    pub node: Option<Node>,
}

fn is_marker(line: &str) -> bool {
    line.strip_prefix("---").is_some_and(|rest| rest.is_empty() || rest.starts_with([' ', '\t', '\r', '\n']))
}

fn has_compact_list(text: &str) -> bool {
    let indent = |line: &str| line.len() - line.trim_start_matches([' ', '-']).len();
    let mut pairs = text.lines().zip(text.lines().skip(1));
    let first = pairs.find(|(key, item)| key.ends_with(':') && item.trim_start().starts_with("- "));
    first.is_some_and(|(key, item)| item.find('-') == Some(indent(key)))
}

impl Stream {
    pub fn alias_budget() -> usize {
        ALIAS_BUDGET
    }

    pub fn parse(file: &str, alias_budget: &mut usize) -> Result<Self, String> {
        let text = file.strip_prefix(BOM).unwrap_or(file);
        let mut chunks = vec![(0, String::new())];
        let (mut has_content, mut has_directive) = (false, false);
        for (number, line) in text.split_inclusive('\n').enumerate() {
            if line.contains('\0') {
                return Err(format!("line {}: YAML cannot hold a NUL character", number + 1));
            }
            if is_marker(line) && number > 0 && !has_directive {
                chunks.push((number, String::new()));
            }
            has_directive = !is_marker(line) && (has_directive || (!has_content && line.starts_with('%')));
            has_content |= !line.trim().is_empty() && !line.starts_with(['#', '%']);
            if let Some((_, chunk)) = chunks.last_mut() {
                chunk.push_str(line);
            }
        }
        let documents = chunks.into_iter().map(|(lines_before, text)| {
            // To YAML a lone CR ends a line too, and with it a comment.
            let lines = text.replace("\r\n", "\n").replace('\r', "\n");
            Ok(Document { node: parse_document(&lines, lines_before, alias_budget)?, text })
        });
        Ok(Self {
            documents: documents.collect::<Result<_, String>>()?,
            has_bom: file.starts_with(BOM),
            has_crlf: text.split_inclusive('\n').next().is_some_and(|line| line.ends_with("\r\n")),
            is_compact: has_compact_list(text),
        })
    }

    fn line_end(&self) -> &'static str {
        if self.has_crlf { "\r\n" } else { "\n" }
    }

    /// The text of `node` in this file's manner; that of `original` if nothing differs.
    pub fn write(&self, node: &Node, original: Option<&Document>) -> String {
        let text = emit(node, self.is_compact);
        match original {
            Some(old) if old.node.as_ref().is_some_and(|old| emit(old, self.is_compact) == text) => old.text.clone(),
            Some(old) if is_marker(&old.text) => format!("---\n{text}").replace('\n', self.line_end()),
            _ => text.replace('\n', self.line_end()),
        }
    }

    /// Makes a file of the texts of documents.
    pub fn join(&self, documents: impl IntoIterator<Item = String>) -> String {
        let mut file = String::new();
        for text in documents {
            if !file.is_empty() && !file.ends_with('\n') {
                file.push_str(self.line_end());
            }
            if !file.is_empty() && !is_marker(&text) {
                file.push_str("---");
                file.push_str(self.line_end());
            }
            file.push_str(&text);
        }
        if !self.documents.first().is_some_and(|first| is_marker(&first.text)) {
            let marker = format!("---{}", self.line_end());
            file = file.strip_prefix(&marker).unwrap_or(&file).to_owned();
        }
        if self.has_bom { format!("{BOM}{file}") } else { file }
    }
}
