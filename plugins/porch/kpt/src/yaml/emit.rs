//! Writes a tree as YAML, with its comments.

use super::{
    Node, Style, Value,
    scalar::{can_be_plain, needs_escape},
};

/// YAML allows 1024 characters, unless a `?` announces the key.
const LONGEST_BARE_KEY: usize = 1000;

/// With `is_compact`, a list is not indented under its key.
pub fn emit(root: &Node, is_compact: bool) -> String {
    let mut writer = Writer { out: String::new(), is_compact };
    writer.comments(&root.above, 0);
    match one_line(root, false) {
        Some(text) => writer.end_line(&text, root.beside.as_deref()),
        None => writer.block(root, 0, false),
    }
    writer.comments(&root.below, 0);
    writer.out
}

struct Writer {
    out: String,
    is_compact: bool,
}

fn quoted(text: &str) -> String {
    let escape = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        '\n' => "\\n".to_owned(),
        '\t' => "\\t".to_owned(),
        _ if needs_escape(c) => format!("\\u{:04x}", u32::from(c)),
        _ => c.to_string(),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}

fn has_comments(node: &Node) -> bool {
    node.beside.is_some() || node.above.iter().any(|line| !line.is_empty())
}

/// `None` for a collection that needs several lines.
fn one_line(node: &Node, in_flow: bool) -> Option<String> {
    let child = |child: &Node| if has_comments(child) { None } else { one_line(child, true) };
    let text = match &node.value {
        Value::Scalar(text, Style::Plain) if text.is_empty() => if in_flow { "null" } else { "" }.to_owned(),
        Value::Scalar(text, Style::Plain)
            if can_be_plain(text) && !(in_flow && text.contains([',', '[', ']', '{', '}', '?'])) =>
        {
            text.clone()
        }
        Value::Scalar(text, Style::Single) if !text.contains(needs_escape) => format!("'{}'", text.replace('\'', "''")),
        Value::Scalar(text, _) => quoted(text),
        Value::List(items) if node.is_flow || items.is_empty() => {
            format!("[{}]", items.iter().map(child).collect::<Option<Vec<_>>>()?.join(", "))
        }
        Value::Map(entries) if node.is_flow || entries.is_empty() => {
            let short = |key| child(key).filter(|name| name.len() <= LONGEST_BARE_KEY);
            let entries = entries.iter().map(|(key, value)| Some(format!("{}: {}", short(key)?, child(value)?)));
            format!("{{{}}}", entries.collect::<Option<Vec<_>>>()?.join(", "))
        }
        _ => return None,
    };
    Some(node.tag.iter().map(|tag| format!("{tag} ")).chain([text]).collect())
}

/// The header and text of a scalar that can be written as a literal block.
fn literal(node: &Node) -> Option<(&'static str, &str)> {
    let Value::Scalar(text, Style::Block) = &node.value else { return None };
    let body = text.strip_suffix('\n').unwrap_or(text);
    let fits = node.tag.is_none()
        && !body.starts_with([' ', '\t', '\n'])
        && body.rsplit('\n').next().is_some_and(|last| !last.trim().is_empty())
        && !body.contains(|c| needs_escape(c) && c != '\n' && c != '\t');
    fits.then_some((if text.ends_with('\n') { "|" } else { "|-" }, body))
}

/// The key that shares a line with the `-` of this list item.
fn key_after_dash(item: &Node) -> Option<&Node> {
    let Value::Map(entries) = &item.value else { return None };
    let shares_line = item.tag.is_none() && item.beside.is_none() && one_line(item, false).is_none();
    entries.first().map(|(key, _)| key).filter(|_| shares_line)
}

impl Writer {
    fn start_line(&mut self, indent: usize, text: &str) {
        if !text.is_empty() {
            self.out.extend(std::iter::repeat_n(' ', indent));
        }
        self.out.push_str(text);
    }

    fn end_line(&mut self, text: &str, comment: Option<&str>) {
        for part in [text, comment.unwrap_or_default()].into_iter().filter(|part| !part.is_empty()) {
            if !self.out.is_empty() && !self.out.ends_with('\n') {
                self.out.push(' ');
            }
            self.out.push_str(part);
        }
        self.out.push('\n');
    }

    fn comments(&mut self, lines: &[String], indent: usize) {
        for line in lines {
            self.start_line(indent, line);
            self.out.push('\n');
        }
    }

    /// With `after_dash`, the first key goes on the line that a `-` has begun.
    fn block(&mut self, node: &Node, indent: usize, after_dash: bool) {
        for item in node.items() {
            self.comments(&item.above, indent);
            let first_key = key_after_dash(item);
            self.comments(first_key.map_or(&[], |key| &key.above), indent);
            if let Some((_, value)) = item.entries().next().filter(|_| first_key.is_some()) {
                self.comments(&value.above, indent);
            }
            self.start_line(indent, "-");
            if first_key.is_some() {
                self.block(item, indent + 2, true);
            } else {
                self.value(item, None, indent, indent + 2);
            }
        }
        let Value::Map(entries) = &node.value else { return };
        for (position, (key, value)) in entries.iter().enumerate() {
            let name = match one_line(key, false).filter(|name| !name.is_empty()).unwrap_or("~".to_owned()) {
                long if long.len() > LONGEST_BARE_KEY => format!("? {long}\n{:indent$}:", ""),
                name => format!("{name}:"),
            };
            if after_dash && position == 0 {
                self.start_line(1, &name);
            } else {
                self.comments(&key.above, indent);
                self.comments(&value.above, indent);
                self.start_line(indent, &name);
            }
            let inner = if self.is_compact && value.is_list() { indent } else { indent + 2 };
            self.value(value, key.beside.as_deref(), indent, inner);
        }
    }

    fn value(&mut self, node: &Node, key_comment: Option<&str>, indent: usize, inner: usize) {
        let comment = node.beside.as_deref().or(key_comment);
        if let Some((header, body)) = literal(node) {
            self.end_line(header, comment);
            for line in body.split('\n') {
                self.start_line(indent + 2, line);
                self.out.push('\n');
            }
        } else if let Some(text) = one_line(node, false) {
            self.end_line(&text, comment);
        } else {
            self.end_line(node.tag.as_deref().unwrap_or_default(), comment);
            self.block(node, inner, false);
        }
    }
}
