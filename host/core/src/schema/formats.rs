//! The string formats that the API server checks. It ignores any other, and its checks are not JSON Schema's.
//!
//! Where a check here is simpler than the server's, it accepts more.

use std::net::Ipv6Addr;

use boon::{Compiler, Format};

#[derive(Clone, Copy)]
pub enum Check {
    Pattern(&'static str),
    Function(Format),
}

macro_rules! function {
    ($name:literal, $is_valid:expr) => {
        Format {
            name: $name,
            func: |value| if value.as_str().is_none_or($is_valid) { Ok(()) } else { Err($name.into()) },
        }
    };
}

const FUNCTIONS: &[Format] = &[
    function!("cidr", is_cidr),
    function!("creditcard", is_card_number),
    function!("date", is_date),
    function!("date-time", is_date_time),
    function!("ipv4", is_ipv4),
    function!("ipv6", is_ipv6),
    function!("isbn", |text| is_isbn10(text) || is_isbn13(text)),
    function!("isbn10", is_isbn10),
    function!("isbn13", is_isbn13),
];

const PATTERNS: &[(&str, &str)] = &[
    ("bsonobjectid", r"^[[:xdigit:]]{24}$"),
    ("byte", r"^([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$"),
    (
        "duration",
        r"^[+-]?0$|\d\.?\s*(?i:ns|us|µs|μs|ms|hr|wk|[smhdw]\b|[smhdw]\d|nano|micro|milli|sec|min|hour|day|week)",
    ),
    ("email", r"[^\s@]@\s*[^\s@]"),
    ("hexcolor", r"^#?([[:xdigit:]]{3}){1,2}$"),
    ("hostname", r"^[^\x00-\x20!-#%-*,-/:;?@\[-\]_{}][^\x00-\x20!-#%-*,/:;?@\[-\]_{}]*$"),
    ("mac", r"^[[:xdigit:]]{2}([:.-]?[[:xdigit:]]{2}){5}(([:.-]?[[:xdigit:]]{2}){2}|([:.-]?[[:xdigit:]]{2}){14})?$"),
    ("rgbcolor", r"^rgb\((\s*(1?\d?\d|2[0-4]\d|25[0-5])\s*,){2}\s*(1?\d?\d|2[0-4]\d|25[0-5])\s*\)$"),
    ("ssn", r"^\d{3}[- ]?\d{2}[- ]?\d{4}$"),
    ("uri", r"^(\*$|/|[A-Za-z][A-Za-z0-9+.-]*:(//[^ /?]*([/?]|$)|/?([^/]|$)))[^\x00-\x1f\x7f]*$"),
    ("uuid", r"^[[:xdigit:]]{8}(-?[[:xdigit:]]{4}){3}-?[[:xdigit:]]{12}$"),
    ("uuid3", r"^(?i)[0-9a-f]{8}-?[0-9a-f]{4}-?3[0-9a-f]{3}-?[0-9a-f]{4}-?[0-9a-f]{12}$"),
    ("uuid4", r"^(?i)[0-9a-f]{8}-?[0-9a-f]{4}-?4[0-9a-f]{3}-?[89ab][0-9a-f]{3}-?[0-9a-f]{12}$"),
    ("uuid5", r"^(?i)[0-9a-f]{8}-?[0-9a-f]{4}-?5[0-9a-f]{3}-?[89ab][0-9a-f]{3}-?[0-9a-f]{12}$"),
];

/// Hyphens in a format's name do not count, so `datetime` is `date-time`.
pub fn find(name: &str) -> Option<Check> {
    let name = name.replace('-', "");
    let is_it = |known: &str| known.replace('-', "") == name;
    let function = FUNCTIONS.iter().find(|format| is_it(format.name)).map(|format| Check::Function(*format));
    function.or_else(|| PATTERNS.iter().find(|(known, _)| is_it(known)).map(|(_, pattern)| Check::Pattern(pattern)))
}

pub fn register(compiler: &mut Compiler) {
    FUNCTIONS.iter().for_each(|format| compiler.register_format(*format));
}

pub fn demand(name: &str) -> String {
    format!("must have the format {name}")
}

/// Digits only, and leading zeros are allowed.
fn is_number_up_to(text: &str, most: u32) -> bool {
    !text.starts_with('+') && text.parse().is_ok_and(|number: u32| number <= most)
}

fn is_ipv4(text: &str) -> bool {
    match text.contains(':') {
        true => text.contains('.') && is_ipv6(text),
        false => text.split('.').count() == 4 && text.split('.').all(|part| is_number_up_to(part, 255)),
    }
}

fn is_ipv6(text: &str) -> bool {
    text.parse::<Ipv6Addr>().is_ok()
}

fn is_cidr(text: &str) -> bool {
    text.split_once('/').is_some_and(|(address, bits)| match address.contains(':') {
        true => is_ipv6(address) && is_number_up_to(bits, 128),
        false => is_ipv4(address) && is_number_up_to(bits, 32),
    })
}

fn is_date(text: &str) -> bool {
    text.len() == "2006-01-02".len() && text.matches('-').count() == 2 && text.parse::<jiff::civil::Date>().is_ok()
}

fn is_date_time(text: &str) -> bool {
    let is_clock = |text: &str, limits: &[u32]| {
        let fits = |(part, most): (&str, &u32)| part.len() == 2 && is_number_up_to(part, *most);
        text.split(':').count() == limits.len() && text.split(':').zip(limits).all(fits)
    };
    let Some((date, time)) = text.split_once(['T', 't']) else { return false };
    let offset = || time.rsplit_once(['+', '-']).filter(|(_, offset)| is_clock(offset, &[99, 99]));
    let Some(time) = time.strip_suffix(['Z', 'z']).or_else(|| offset().map(|(time, _)| time)) else { return false };
    let (clock, fraction) = time.split_once(['.', ',']).unwrap_or((time, "0"));
    let is_fraction = !fraction.is_empty() && fraction.bytes().all(|byte| byte.is_ascii_digit());
    is_date(date) && is_clock(clock, &[23, 59, 59]) && is_fraction
}

/// Whether an ISBN has `length` digits, whose weighted sum divides by `modulus`.
fn has_checksum(text: &str, length: usize, modulus: usize, weight: fn(usize) -> usize) -> bool {
    let digit = |(place, c): (usize, char)| match c {
        'X' if (length, place) == (10, 9) => Some(10 * weight(place)),
        _ => c.to_digit(10).map(|digit| digit as usize * weight(place)),
    };
    let digits = || text.chars().filter(|c| *c != '-' && !c.is_ascii_whitespace());
    digits().count() == length
        && digits().enumerate().map(digit).sum::<Option<usize>>().is_some_and(|sum| sum % modulus == 0)
}

fn is_isbn10(text: &str) -> bool {
    has_checksum(text, 10, 11, |place| place + 1)
}

fn is_isbn13(text: &str) -> bool {
    has_checksum(text, 13, 10, |place| 1 + place % 2 * 2)
}

/// The Luhn check.
fn is_card_number(text: &str) -> bool {
    let digits: Vec<u32> = text.chars().rev().filter_map(|c| c.to_digit(10)).collect();
    let weighed = digits.iter().enumerate().map(|(place, digit)| digit << (place % 2)).map(|it| it / 10 + it % 10);
    (13..=16).contains(&digits.len()) && weighed.sum::<u32>() % 10 == 0
}
