//! Builds the tree of one document. Comments are read from the gaps between the parser's spans.

use std::{
    collections::{BTreeMap, BTreeSet},
    mem::take,
    ops::Range,
};

use serde_saphyr::granit_parser::{Event, Parser, ScalarStyle, Span, StructureStyle};

use super::{Node, Stream, Style, Value};

pub const MAX_DEPTH: usize = 100;

/// The memory that the aliases of one package, or of one function's output, may expand to.
pub const ALIAS_BUDGET: usize = 16 << 20;

/// Parses a text that holds one document. An error starts with the line.
pub fn parse_one(text: &str) -> Result<Node, String> {
    let mut nodes = Stream::parse(text, &mut Stream::alias_budget())?.documents.into_iter().filter_map(|it| it.node);
    match (nodes.next(), nodes.next()) {
        (Some(node), None) => Ok(node),
        (None, _) => Err("line 1: there is no YAML document".to_owned()),
        (_, Some(second)) => Err(format!("line {}: a second YAML document starts, but only one may", second.line)),
    }
}

struct Builder<'a> {
    text: &'a str,
    parser: Box<dyn Iterator<Item = Result<(Event<'a>, Span), String>> + 'a>,
    lines_before: usize,
    /// Comments before this offset have been given to a node.
    cursor: usize,
    anchors: BTreeMap<usize, Node>,
    budget: &'a mut usize,
}

/// `None` if the text holds only comments.
pub fn parse_document(text: &str, lines_before: usize, budget: &mut usize) -> Result<Option<Node>, String> {
    let events = Parser::new_from_str(text).map(move |event| {
        event.map_err(|error| format!("line {}: {}", lines_before + error.marker().line(), error.kind()))
    });
    let mut builder =
        Builder { text, parser: Box::new(events), lines_before, cursor: 0, anchors: BTreeMap::new(), budget };
    let mut root = None;
    while let Some((event, span)) = builder.next()? {
        let node = builder.node(event, span, 0)?;
        if root.is_some() {
            return Err(format!("line {}: start this document with a `---` line", node.line));
        }
        root = Some(node);
    }
    Ok(root.filter(|root| !root.is_null()).map(|mut root| {
        root.below = builder.comments_until(text.len());
        while root.below.pop_if(|line| line.is_empty()).is_some() {}
        root
    }))
}

fn comment(line: &str) -> Option<String> {
    let at = line.match_indices('#').map(|(at, _)| at).find(|&at| at == 0 || line[..at].ends_with([' ', '\t']))?;
    Some(line[at..].trim_end().to_owned())
}

/// As in `!name!suffix`.
fn has_named_handle(tag: &str) -> bool {
    !tag.starts_with("!!") && !tag.starts_with("!<") && tag.matches('!').count() > 1
}

impl<'a> Builder<'a> {
    fn next(&mut self) -> Result<Option<(Event<'a>, Span)>, String> {
        let matters = |event: &Event| event.is_node() || matches!(event, Event::SequenceEnd | Event::MappingEnd);
        self.parser.find(|event| event.as_ref().map_or(true, |(event, _)| matters(event))).transpose()
    }

    fn comments_until(&mut self, end: usize) -> Vec<String> {
        let gap = self.text.get(self.cursor..end).unwrap_or_default();
        let starts_line = self.cursor == 0 || self.text.get(..self.cursor).is_some_and(|done| done.ends_with('\n'));
        let lines = gap.split_inclusive('\n').enumerate().filter_map(|(number, line)| {
            let is_blank = (number > 0 || starts_line) && line.ends_with('\n') && line.trim().is_empty();
            comment(line).or(is_blank.then(String::new))
        });
        lines.collect()
    }

    /// Gives `node`, which is written at `range`, the comments above and beside it.
    fn take_comments(&mut self, node: &mut Node, range: Range<usize>) {
        if range.start < self.cursor {
            return;
        }
        node.above = self.comments_until(range.start);
        let rest = self.text.get(range.end..).unwrap_or_default();
        let next = rest.trim_start_matches([' ', '\t', ':', ',']);
        self.cursor = range.end;
        if next.starts_with('#') {
            let line = next.lines().next().unwrap_or_default();
            node.beside = comment(line);
            self.cursor += rest.len() - next.len() + line.len();
        }
    }

    /// A block scalar's comment is on the line of its `|` or `>`, which comes before the span.
    fn take_block_comments(&mut self, node: &mut Node, range: Range<usize>) {
        let gap = self.text.get(self.cursor..range.end).unwrap_or_default();
        let mut start = self.cursor;
        for line in gap.split_inclusive('\n') {
            if line.split('#').next().is_some_and(|code| code.contains(['|', '>'])) {
                node.above = self.comments_until(start);
                node.beside = comment(line);
                break;
            }
            start += line.len();
        }
        self.cursor = self.cursor.max(range.end);
    }

    fn spend(&mut self, node: &Node, depth: usize, line: usize) -> Result<(), String> {
        let (size, levels) = node.extent();
        let left = self.budget.checked_sub(size).filter(|_| depth + levels <= MAX_DEPTH);
        *self.budget = left.ok_or(format!("line {line}: aliases expand to too much data; use fewer of them"))?;
        Ok(())
    }

    fn node(&mut self, event: Event<'a>, span: Span, depth: usize) -> Result<Node, String> {
        let line = self.lines_before + span.start.line();
        if depth > MAX_DEPTH {
            return Err(format!("line {line}: the nesting is deeper than {MAX_DEPTH} levels"));
        }
        let range = span.byte_range().unwrap_or_default();
        let anchor = event.anchor_id();
        let mut node = Node { line, tag: event.tag().map(|tag| tag.original()), ..Node::default() };
        // A document that is written anew has no directives.
        if let Some(tag) = node.tag.as_ref().filter(|tag| has_named_handle(tag)) {
            return Err(format!("line {line}: the tag `{tag}` needs a %TAG directive; write it in full, as `!<…>`"));
        }
        match event {
            Event::Scalar(text, ScalarStyle::Literal | ScalarStyle::Folded, ..) => {
                node.value = Value::Scalar(text.into_owned(), Style::Block);
                self.take_block_comments(&mut node, range);
            }
            // The parser reports a missing value as `~`.
            Event::Scalar(text, ScalarStyle::Plain, ..)
                if text.is_empty() || (text == "~" && self.text.get(range.clone()) != Some("~")) => {}
            Event::Scalar(text, style, ..) => {
                let style = match style {
                    ScalarStyle::Plain => Style::Plain,
                    ScalarStyle::SingleQuoted => Style::Single,
                    _ => Style::Double,
                };
                node.value = Value::Scalar(text.into_owned(), style);
                self.take_comments(&mut node, range);
            }
            Event::SequenceStart(style, ..) | Event::MappingStart(style, ..) => {
                node.is_flow = style == StructureStyle::Flow;
                self.collection(&mut node, matches!(event, Event::MappingStart(..)), depth)?;
            }
            _ => {
                let target = event.alias_id().and_then(|id| self.anchors.get(&id));
                node = target.ok_or(format!("line {line}: an alias refers to a value that contains it"))?.clone();
                node.line = line;
                self.spend(&node, depth, line)?;
                self.take_comments(&mut node, range);
            }
        }
        if let Some(id) = anchor {
            self.spend(&node, depth, line)?;
            self.anchors.insert(id, node.clone().without_comments());
        }
        Ok(node)
    }

    fn collection(&mut self, node: &mut Node, is_map: bool, depth: usize) -> Result<(), String> {
        let mut children = Vec::new();
        while let Some((event, span)) = self.next()? {
            if event.is_node() {
                children.push(self.node(event, span, depth + 1)?);
                continue;
            }
            let at = span.start.byte_offset().unwrap_or_default();
            if node.is_flow && self.text.get(at..=at) == Some(if is_map { "}" } else { "]" }) {
                self.take_comments(node, at..at + 1);
            }
            break;
        }
        node.value = if is_map { Value::Map(entries(children)?) } else { Value::List(children) };
        Ok(())
    }
}

/// Pairs keys with values, and resolves `<<`.
fn entries(children: Vec<Node>) -> Result<Vec<(Node, Node)>, String> {
    let (mut entries, mut merged, mut seen) = (Vec::new(), Vec::new(), BTreeSet::new());
    let mut children = children.into_iter();
    while let (Some(key), Some(mut value)) = (children.next(), children.next()) {
        let name = key.text().ok_or(format!("line {}: a key is a list or a map; quote it if it is text", key.line))?;
        if matches!(&key.value, Value::Scalar(text, Style::Plain) if text.is_empty()) {
            return Err(format!("line {}: a value has no key; give it one", key.line));
        }
        if matches!(&key.value, Value::Scalar(text, Style::Plain) if text == "<<") && value.text().is_none() {
            merged.extend(if let Value::List(maps) = &mut value.value { take(maps) } else { vec![value] });
        } else if seen.insert(name.to_owned()) {
            entries.push((key, value));
        } else {
            return Err(format!("line {}: the key `{name}` appears twice; remove one", key.line));
        }
    }
    for map in merged {
        let Value::Map(more) = map.value else { return Err(format!("line {}: `<<` takes only maps", map.line)) };
        entries.extend(more.into_iter().filter(|(key, _)| seen.insert(key.text().unwrap_or_default().to_owned())));
    }
    Ok(entries)
}
