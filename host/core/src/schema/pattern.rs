//! Patterns as the API server reads them, in Go's RE2 syntax, rewritten for the `regex` crate.
//!
//! Neither engine backtracks. But in Go `\d`, `\w`, `\s` and `\b` are ASCII, and more punctuation is literal.

use std::collections::BTreeSet;

use regex_syntax::hir::{Class, ClassUnicode, ClassUnicodeRange, Hir, HirKind, Repetition};

use super::budget::Budget;
use crate::digest::fingerprint;

/// The steps for compiling one byte of a pattern, or one range of a character class.
const COMPILING: usize = 20;
/// The steps for looking up a class such as `\pL` in the Unicode tables.
const UNICODE_CLASS: usize = 20_000;

/// Gives a pattern that is right for `texts` alone. Also pays for compiling it, and for matching it against them.
pub fn translate(source: &str, texts: &[&str], budget: &mut Budget) -> Result<String, String> {
    budget.spend(source.len(), COMPILING * COMPILING)?;
    budget.spend(source.matches(r"\p").count() + source.matches(r"\P").count(), UNICODE_CLASS)?;
    let text = Rewriter { rest: source, out: String::new() }.run();
    let parsed = regex_syntax::parse(&text).map_err(|error| {
        let cause = error.to_string();
        let cause = cause.lines().last().unwrap_or_default().trim_start_matches("error: ");
        format!("the pattern {source} is not RE2: {cause}")
    })?;
    let bytes: usize = texts.iter().map(|text| text.len() + 1).sum();
    let too_large = |_| format!("the pattern {source} is too complex for a text of this length; simplify it");
    budget.spend(unrolled_size(&parsed, |_| 1), bytes.div_ceil(4)).map_err(too_large)?;
    let alphabet: BTreeSet<char> = texts.iter().flat_map(|text| text.chars()).collect();
    let narrowed = narrow(&parsed, &Vec::from_iter(alphabet));
    budget.spend(unrolled_size(&narrowed, |ranges| ranges), COMPILING).map_err(too_large)?;
    // The empty group keeps apart two patterns that have been narrowed to the same.
    let text = format!("(?P<p{}>)(?:{narrowed})", fingerprint(source));
    // The schema library panics on a pattern that does not compile.
    regex::Regex::new(&text).map_err(|error| too_large(error.to_string()))?;
    Ok(text)
}

/// Gives each class the fewest ranges that sort these characters as before. Whole, `\pL{255}` compiles to over 10 MB.
fn narrow(pattern: &Hir, alphabet: &[char]) -> Hir {
    let each = |subs: &[Hir]| subs.iter().map(|sub| narrow(sub, alphabet)).collect();
    match pattern.kind() {
        HirKind::Class(Class::Unicode(class)) => {
            let is_member = |c: &char| {
                let next = class.ranges().partition_point(|range| range.end() < *c);
                class.ranges().get(next).is_some_and(|range| range.start() <= *c)
            };
            let runs = alphabet.chunk_by(|a, b| is_member(a) == is_member(b)).filter(|run| is_member(&run[0]));
            Hir::class(Class::Unicode(ClassUnicode::new(
                runs.map(|run| ClassUnicodeRange::new(run[0], run[run.len() - 1])),
            )))
        }
        HirKind::Repetition(repeat) => {
            Hir::repetition(Repetition { sub: narrow(&repeat.sub, alphabet).into(), ..*repeat })
        }
        HirKind::Capture(group) => narrow(&group.sub, alphabet),
        HirKind::Concat(subs) => Hir::concat(each(subs)),
        HirKind::Alternation(subs) => Hir::alternation(each(subs)),
        _ => pattern.clone(),
    }
}

/// The size of a pattern with each counted repetition written out. `class_size` is given a class's number of ranges.
fn unrolled_size(pattern: &Hir, class_size: fn(usize) -> usize) -> usize {
    let within = pattern.kind().subs().iter().map(|sub| unrolled_size(sub, class_size)).fold(0, usize::saturating_add);
    let size = match pattern.kind() {
        HirKind::Literal(literal) => literal.0.len(),
        HirKind::Class(Class::Unicode(class)) => class_size(class.ranges().len()),
        HirKind::Repetition(repeat) => within.saturating_mul(repeat.max.unwrap_or(repeat.min).max(1) as usize),
        _ => within,
    };
    size.max(1)
}

/// Copies what it does not understand, for the parser to refuse.
struct Rewriter<'a> {
    rest: &'a str,
    out: String,
}

impl<'a> Rewriter<'a> {
    fn run(mut self) -> String {
        while !self.rest.is_empty() {
            if self.skip(r"\Q") {
                let (quoted, rest) = self.rest.split_once(r"\E").unwrap_or((self.rest, ""));
                regex_syntax::escape_into(quoted, &mut self.out);
                self.rest = rest;
            } else if self.skip(r"\b") {
                self.out += r"(?-u:\b)";
            } else if self.skip(r"\B") {
                self.out += r"(?-u:\B)";
            } else if self.skip("[") {
                self.bracketed_class();
            } else if self.rest.starts_with('\\') {
                if !self.named_class() {
                    self.character();
                }
            } else if self.rest.starts_with('{') && !self.is_at_repetition() {
                self.character();
            } else {
                self.copy(self.rest.ceil_char_boundary(1));
            }
        }
        self.out
    }

    fn skip(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn take(&mut self, bytes: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(self.rest.ceil_char_boundary(bytes));
        self.rest = rest;
        taken
    }

    fn copy(&mut self, bytes: usize) {
        let taken = self.take(bytes);
        self.out += taken;
    }

    /// The length of the escape that comes next: up to its closing brace, or else `unbraced`.
    fn escape_length(&self, unbraced: usize) -> usize {
        let end = self.rest[2..].starts_with('{').then(|| self.rest.find('}')).flatten();
        end.map_or(unbraced, |end| end + 1)
    }

    /// Whether `{n}`, `{n,}` or `{n,m}` comes next.
    fn is_at_repetition(&self) -> bool {
        let is_digit = |c: char| c.is_ascii_digit();
        let after_least = self.rest[1..].trim_start_matches(is_digit);
        let after_most = after_least.strip_prefix(',').unwrap_or(after_least).trim_start_matches(is_digit);
        self.rest[1..].starts_with(is_digit) && after_most.starts_with('}')
    }

    /// Rewrites a class such as `\d` or `\p{Greek}`, if one comes next.
    fn named_class(&mut self) -> bool {
        let [b'\\', letter, ..] = *self.rest.as_bytes() else { return false };
        let members = match letter.to_ascii_lowercase() {
            b'd' => "0-9",
            b'w' => "0-9A-Za-z_",
            b's' => r"\t\n\f\r ",
            b'p' => {
                let class = self.take(self.escape_length(3));
                self.out += &class.replace("p{^", "P{").replace("P{^", "p{");
                return true;
            }
            _ => return false,
        };
        self.take(2);
        self.out += &format!("[{}{members}]", if letter.is_ascii_uppercase() { "^" } else { "" });
        true
    }

    fn bracketed_class(&mut self) {
        let opening = if self.skip("^") { "[^" } else { "[" };
        self.out += opening;
        // A `]` in the first place is a member.
        while !self.rest.is_empty() {
            if let Some(end) = self.rest.starts_with("[:").then(|| self.rest.find(":]")).flatten() {
                self.copy(end + 2);
            } else if !self.named_class() {
                self.character();
                if self.rest.starts_with('-') && !self.rest.starts_with("-]") {
                    self.copy(1);
                    self.character();
                }
            }
            if self.rest.starts_with(']') {
                return self.copy(1);
            }
        }
    }

    /// Rewrites one literal character, or one escape.
    fn character(&mut self) {
        match *self.rest.as_bytes() {
            [b'\\', b'x', ..] => self.copy(self.escape_length(4)),
            [b'\\', b'a', ..] => {
                self.take(2);
                self.out += r"\x07";
            }
            [b'\\', b'0', ..] | [b'\\', b'1'..=b'7', b'0'..=b'7', ..] => {
                let digits = self.rest.bytes().skip(1).take(3).take_while(|byte| matches!(byte, b'0'..=b'7')).count();
                let code = self.take(1 + digits).bytes().skip(1).fold(0, |code, it| code * 8 + u32::from(it - b'0'));
                self.out += &format!(r"\x{{{code:x}}}");
            }
            [b'\\', escaped, ..] if escaped.is_ascii() && !escaped.is_ascii_alphanumeric() => {
                regex_syntax::escape_into(&self.take(2)[1..], &mut self.out);
            }
            [b'\\', ..] => self.copy(2),
            _ => regex_syntax::escape_into(self.take(1), &mut self.out),
        }
    }
}
