//! From the parser's events to JSON values.

use std::collections::HashMap;

use serde_json::{Map, Value};
use serde_saphyr::granit_parser::{Event, Parser, ScalarStyle, StrInput, Tag};

use super::{Document, Fault, scalar};

const MAX_DEPTH: usize = 128;
/// Aliases of aliases grow exponentially, so the memory that they copy is counted.
const MAX_ALIASED_BYTES: usize = 64 << 20;
/// A small map takes a hundred times the room of its text.
pub const MAX_PARSED_BYTES: usize = 512 << 20;

/// What becomes of a key that a map has twice.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Repeats {
    Refused,
    LastWins,
}

pub fn yaml(text: &str, repeats: Repeats) -> Result<Vec<Document>, Fault> {
    let mut builder = Builder {
        repeats,
        parser: Parser::new_from_str(text),
        line: 1,
        anchors: aliased_anchors(text),
        aliased_bytes: 0,
        parsed_bytes: 0,
    };
    let mut documents = Vec::new();
    loop {
        match builder.next()? {
            Event::StreamEnd => return Ok(documents),
            event if event.is_node() => documents.push(Document { line: builder.line, value: builder.node(event, 0)? }),
            _ => {}
        }
    }
}

/// Only these are worth a copy. Anchors can nest, and each would copy all that is inside it.
fn aliased_anchors(text: &str) -> HashMap<usize, Option<Value>> {
    let events = Parser::new_from_str(if text.contains('*') { text } else { "" }).map_while(Result::ok);
    events.filter_map(|(event, _)| if let Event::Alias(anchor) = event { Some((anchor, None)) } else { None }).collect()
}

struct Builder<'a> {
    repeats: Repeats,
    parser: Parser<'a, StrInput<'a>>,
    /// Of the latest event.
    line: usize,
    anchors: HashMap<usize, Option<Value>>,
    aliased_bytes: usize,
    parsed_bytes: usize,
}

impl<'a> Builder<'a> {
    fn fault(&self, message: impl Into<String>) -> Fault {
        Fault::new(self.line, message)
    }

    fn next(&mut self) -> Result<Event<'a>, Fault> {
        for parsed in self.parser.by_ref() {
            let invalid = |line, info| Fault::new(line, format!("invalid YAML: {info}"));
            let (event, span) = parsed.map_err(|error| invalid(error.marker().line(), error.info()))?;
            if !matches!(event, Event::Comment(..) | Event::Anchor(..)) {
                self.line = span.start.line();
                return Ok(event);
            }
        }
        Ok(Event::StreamEnd)
    }

    fn node(&mut self, event: Event<'a>, depth: usize) -> Result<Value, Fault> {
        if depth > MAX_DEPTH {
            return Err(self.fault(format!("this is nested more than {MAX_DEPTH} levels deep")));
        }
        let anchor = event.anchor_id();
        let value = match event {
            Event::Scalar(text, style, _, tag) => self.scalar(&text, style, tag.as_deref())?,
            Event::SequenceStart(..) => self.sequence(depth + 1)?,
            Event::MappingStart(..) => self.mapping(depth + 1)?,
            Event::Alias(anchor) => self.alias(anchor, depth)?,
            _ => return Err(self.fault("invalid YAML: a value is missing")),
        };
        self.parsed_bytes += own_bytes(&value);
        if self.parsed_bytes > MAX_PARSED_BYTES {
            return Err(
                self.fault(format!("its values take over {} MiB of memory; split the file", MAX_PARSED_BYTES >> 20))
            );
        }
        if let Some(anchor) = anchor.filter(|anchor| self.anchors.contains_key(anchor)) {
            self.count_copy(bytes(&value), 0)?;
            self.anchors.insert(anchor, Some(value.clone()));
        }
        Ok(value)
    }

    fn scalar(&self, text: &str, style: ScalarStyle, tag: Option<&Tag>) -> Result<Value, Fault> {
        let resolves = match tag.map(Tag::core_suffix) {
            None => style == ScalarStyle::Plain,
            Some(Some("int" | "float" | "bool" | "null")) => true,
            Some(Some("str")) => false,
            Some(_) => return Err(self.fault("this tag has no meaning in JSON; remove it")),
        };
        if resolves { scalar::resolve(text).map_err(|message| self.fault(message)) } else { Ok(text.into()) }
    }

    fn alias(&mut self, anchor: usize, depth: usize) -> Result<Value, Fault> {
        let value = self.anchors.get(&anchor).and_then(Option::as_ref);
        let value = value.ok_or_else(|| self.fault("this alias refers to itself"))?;
        self.count_copy(bytes(value), depth + height(value))?;
        Ok(self.anchors[&anchor].clone().unwrap_or_default())
    }

    fn count_copy(&mut self, bytes: usize, depth: usize) -> Result<(), Fault> {
        self.aliased_bytes += bytes;
        if self.aliased_bytes > MAX_ALIASED_BYTES || depth > MAX_DEPTH {
            let limits = format!("{} MiB of memory or {MAX_DEPTH} levels", MAX_ALIASED_BYTES >> 20);
            return Err(self.fault(format!("the aliases expand too far, past {limits}; write the values out")));
        }
        Ok(())
    }

    fn sequence(&mut self, depth: usize) -> Result<Value, Fault> {
        let mut items = Vec::new();
        loop {
            match self.next()? {
                Event::SequenceEnd => return Ok(items.into()),
                event => items.push(self.node(event, depth)?),
            }
        }
    }

    fn mapping(&mut self, depth: usize) -> Result<Value, Fault> {
        let (mut own, mut merged) = (Map::new(), Map::new());
        loop {
            let event = self.next()?;
            if event == Event::MappingEnd {
                merged.extend(own);
                return Ok(merged.into());
            }
            let is_merge = event.scalar() == Some(("<<", ScalarStyle::Plain));
            let key = match self.node(event, depth)? {
                Value::String(key) => key,
                key @ (Value::Bool(_) | Value::Number(_)) => key.to_string(),
                _ => return Err(self.fault("a key must be text; put it in quotes, or fill in the template")),
            };
            if own.contains_key(&key) && self.repeats == Repeats::Refused {
                return Err(
                    self.fault(format!("the key {key:?} is given twice; remove one, or add `---` between objects"))
                );
            }
            let event = self.next()?;
            let sources = match self.node(event, depth)? {
                value if !is_merge => {
                    own.insert(key, value);
                    continue;
                }
                Value::Array(sources) => sources,
                source => vec![source],
            };
            // The first of several sources wins. As in kubectl, a merge also overrides the keys above it.
            for source in sources.into_iter().rev() {
                let Value::Object(source) = source else {
                    return Err(self.fault("`<<` takes a map, or a list of maps"));
                };
                source.keys().for_each(|key| drop(own.remove(key)));
                merged.extend(source);
            }
        }
    }
}

fn height(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(height).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(height).max().unwrap_or(0),
        _ => 0,
    }
}

/// Roughly the memory of a value, without that of its parts.
fn own_bytes(value: &Value) -> usize {
    const VALUE: usize = size_of::<Value>();
    // A map has room for eleven entries at a time.
    const MAP: usize = 11 * (VALUE + size_of::<String>());
    VALUE
        + match value {
            Value::String(text) => text.len(),
            Value::Array(items) => (items.capacity() - items.len()) * VALUE,
            Value::Object(fields) if !fields.is_empty() => MAP,
            _ => 0,
        }
}

fn bytes(value: &Value) -> usize {
    own_bytes(value)
        + match value {
            Value::Array(items) => items.iter().map(bytes).sum(),
            Value::Object(fields) => fields.iter().map(|(key, it)| size_of::<Value>() + key.len() + bytes(it)).sum(),
            _ => 0,
        }
}
