//! Python literals, which is how Ansible types the values of an INI inventory.

use indexmap::IndexMap;
use serde_json::Number;

use super::integer;
use crate::inventory::limits;
use crate::inventory::raw::{Entry, Raw};

/// Like Python's `ast.literal_eval`, for values that JSON can represent.
pub fn parse(text: &str) -> Option<Raw> {
    let mut parser = Parser { rest: text };
    let value = parser.tuple(0)?;
    parser.skip_blanks();
    parser.rest.is_empty().then_some(value)
}

/// Python's backslash escapes. Unknown ones stay as they are.
pub fn unescape(text: &str) -> Option<String> {
    let mut plain = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('\\') {
        plain += before;
        let code = |from: usize, to: usize, radix| {
            let digits = after.get(from..to).filter(|digits| !digits.starts_with('+'))?;
            Some((char::from_u32(u32::from_str_radix(digits, radix).ok()?)?, to))
        };
        let (character, length) = match after.chars().next() {
            Some('x') => code(1, 3, 16)?,
            Some('u') => code(1, 5, 16)?,
            Some('U') => code(1, 9, 16)?,
            Some('0'..='7') => {
                code(0, after.chars().take(3).take_while(|c| c.is_digit(8)).count(), 8)?
            }
            Some(quoted @ ('\\' | '\'' | '"')) => (quoted, 1),
            Some('a') => ('\x07', 1),
            Some('b') => ('\x08', 1),
            Some('f') => ('\x0c', 1),
            Some('n') => ('\n', 1),
            Some('r') => ('\r', 1),
            Some('t') => ('\t', 1),
            Some('v') => ('\x0b', 1),
            _ => ('\\', 0),
        };
        plain.push(character);
        rest = &after[length..];
    }
    Some(plain + rest)
}

struct Parser<'a> {
    rest: &'a str,
}

impl Parser<'_> {
    fn skip_blanks(&mut self) {
        self.rest = self.rest.trim_ascii_start();
        while self.rest.starts_with('#') {
            self.rest = self.rest.split_once('\n').map_or("", |(_, rest)| rest.trim_ascii_start());
        }
    }

    fn eat(&mut self, token: char) -> bool {
        self.skip_blanks();
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn at_end(&mut self) -> bool {
        self.skip_blanks();
        self.rest.is_empty() || self.rest.starts_with([')', ']', '}'])
    }

    /// One value, or a list if there is a comma.
    fn tuple(&mut self, depth: usize) -> Option<Raw> {
        let first = self.value(depth)?;
        if !self.eat(',') {
            return Some(first);
        }
        let others = self.separated(|parser| parser.value(depth))?;
        Some(Raw::List([first].into_iter().chain(others).collect()))
    }

    fn separated<T>(&mut self, item: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let mut items = Vec::new();
        while !self.at_end() {
            items.push(item(self)?);
            if !self.eat(',') {
                break;
            }
        }
        Some(items)
    }

    fn value(&mut self, depth: usize) -> Option<Raw> {
        let depth = Some(depth + 1).filter(|&depth| depth <= limits::NESTING)?;
        let (value, closer) = if self.eat('[') {
            (Raw::List(self.separated(|parser| parser.value(depth))?.into()), ']')
        } else if self.eat('(') {
            (if self.at_end() { Raw::List([].into()) } else { self.tuple(depth)? }, ')')
        } else if self.eat('{') {
            let entries = self.separated(|parser| parser.entry(depth))?;
            let unique: IndexMap<_, _> =
                entries.into_iter().map(|entry| (entry.key.clone(), entry)).collect();
            (Raw::Map(unique.into_values().collect()), '}')
        } else {
            return self.strings().or_else(|| self.constant()).or_else(|| self.number());
        };
        self.eat(closer).then_some(value)
    }

    fn entry(&mut self, depth: usize) -> Option<Entry> {
        let key = self.value(depth)?;
        let value = self.eat(':').then(|| self.value(depth))??;
        Some(Entry { key: key.as_key()?, key_is_text: matches!(key, Raw::Text(_)), line: 0, value })
    }

    fn constant(&mut self) -> Option<Raw> {
        [("True", Raw::Bool(true)), ("False", Raw::Bool(false)), ("None", Raw::Null)]
            .into_iter()
            .find_map(|(word, value)| {
                self.rest = self.rest.strip_prefix(word)?;
                Some(value)
            })
    }

    /// Adjacent string literals are concatenated.
    fn strings(&mut self) -> Option<Raw> {
        let mut text = self.string()?;
        while let Some(more) = self.string() {
            text += &more;
        }
        Some(Raw::Text(text.into()))
    }

    fn string(&mut self) -> Option<String> {
        self.skip_blanks();
        let quoted = self.rest.trim_start_matches(['r', 'R', 'u', 'U', 'b', 'B']);
        let quote =
            ["'''", "\"\"\"", "'", "\""].into_iter().find(|quote| quoted.starts_with(quote))?;
        let is_raw = match &*self.rest[..self.rest.len() - quoted.len()].to_ascii_lowercase() {
            "" | "u" | "b" => false,
            "r" | "br" | "rb" => true,
            _ => return None,
        };
        let body = &quoted[quote.len()..];
        let mut end = 0;
        while !body.as_bytes().get(end..)?.starts_with(quote.as_bytes()) {
            end += if *body.as_bytes().get(end)? == b'\\' { 2 } else { 1 };
        }
        let text = if is_raw { body[..end].to_owned() } else { unescape(&body[..end])? };
        self.rest = &body[end + quote.len()..];
        Some(text)
    }

    fn number(&mut self) -> Option<Raw> {
        let start = self.rest;
        let negative = self.eat('-');
        if negative || self.eat('+') {
            self.skip_blanks();
        }
        let length = self.rest.find(|c: char| !c.is_ascii_alphanumeric() && !"._+-".contains(c));
        let (token, rest) = self.rest.split_at(length.unwrap_or(self.rest.len()));
        self.rest = rest;
        Some(Raw::number(Some(unsigned(token, negative)?), &start[..start.len() - rest.len()]))
    }
}

fn unsigned(token: &str, negative: bool) -> Option<Number> {
    let (radix, digits) = match token.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &token[2..]),
        [b'0', b'o' | b'O', ..] => (8, &token[2..]),
        [b'0', b'b' | b'B', ..] => (2, &token[2..]),
        [b'0'..=b'9' | b'.', ..] => (10, token),
        _ => return None,
    };
    let is_digit = |c: char| c.is_digit(radix);
    let separates_digits = |(at, _)| {
        digits[at + 1..].starts_with(is_digit) && (at == 0 || digits[..at].ends_with(is_digit))
    };
    if !digits.match_indices('_').all(separates_digits) {
        None
    } else if digits.chars().all(|c| c == '_' || is_digit(c)) {
        let is_zero_padded =
            radix == 10 && digits.starts_with('0') && digits.contains(|c| c != '0' && c != '_');
        (!is_zero_padded).then(|| integer(negative, digits, radix))?
    } else {
        let magnitude: f64 = token.replace('_', "").parse().ok()?;
        Number::from_f64(if negative { -magnitude } else { magnitude })
    }
}
