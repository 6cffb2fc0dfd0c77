//! Rewrites a template where minijinja and Ansible's Jinja differ.
//!
//! - `a.b.c` with `a` undefined is undefined rather than an error, so that `default` can follow.
//!   minijinja has a mode for that, but it also lets undefined values pass as empty text.
//! - Inside `{{ }}` a backslash in a string is only a backslash, as `'\1'` needs.
//! - Filters and tests may be named with their collection.
//! - `'%s' % (a)` becomes `'%s' | format(a)`.
//! - A template that is a single expression keeps the type of its value.

use minijinja::Error;

use super::{invalid, without_collection};
use crate::inventory::limits;
use crate::inventory::syntax::regex;

/// A function that turns an undefined value into an empty map.
pub const OR_EMPTY: &str = "__or_empty";
/// A function that refuses a value that is nested too deeply.
pub const SHALLOW: &str = "__shallow";
/// Holds the value of a single expression after rendering.
pub const RESULT: &str = "__result";

/// `undefined`, for the rewritten template's own use.
pub const UNSET: &str = "__unset";

const KEYWORDS: [&str; 10] = ["and", "or", "not", "in", "is", "if", "else", "elif", "for", "set"];

pub fn for_minijinja(template: &str) -> Result<String, Error> {
    let mut output = String::new();
    let mut rest = template;
    let mut branches = 0;
    while let Some(opener) =
        regex!(r"\{%[-+]?\s*raw\s*[-+]?%\}(?s:.*?)endraw\s*[-+]?%\}|\{#(?s:.*?)#\}|\{[{%][-+]?")
            .find(rest)
    {
        output += &rest[..opener.end()];
        rest = &rest[opener.end()..];
        if opener.len() > 3 {
            continue;
        }
        let closer = if opener.as_str().starts_with("{{") { "}}" } else { "%}" };
        let code;
        (code, rest) = Tag::default().rewrite(rest, closer)?;
        if closer == "}}" && output.len() == opener.len() && rest == closer {
            let code = code.strip_suffix('-').unwrap_or(&code);
            return Ok(format!(
                "{{% set {RESULT} = ({code}) %}}{{{{ {RESULT} if {RESULT} is {UNSET} }}}}"
            ));
        }
        branches += usize::from(code.trim_start().starts_with("elif"));
        if branches > limits::TAG_OPERATORS {
            return Err(too_long());
        }
        match regex!(r"(?s)^(\s*set\s[^=|]*=)(.*?)([-+]?)$")
            .captures(&code)
            .map(|found| found.extract().1)
        {
            Some([target, value, trim]) => {
                output += &format!("{target} {SHALLOW}(({value})) {trim}")
            }
            None => output += &code,
        }
    }
    Ok(output + rest)
}

/// minijinja recurses once for each operator in a chain, and each `elif`.
fn too_long() -> Error {
    invalid(format!(
        "the template exceeds the limit of {} operators in a row",
        limits::TAG_OPERATORS
    ))
}

#[derive(Default)]
struct Tag {
    code: String,
    /// Where in `code` the operand that has just ended starts.
    operand: Option<usize>,
    /// The same for each open bracket.
    brackets: Vec<usize>,
    /// Dots do not look anything up in the name of a filter or test, or in the target of `set`.
    in_name: bool,
    operators: usize,
}

impl Tag {
    /// The code up to the closer, and the text from there on.
    fn rewrite<'a>(mut self, mut rest: &'a str, closer: &str) -> Result<(String, &'a str), Error> {
        let tokens = regex!(
            r#"(?s)^(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[0-9]+\.[0-9]+|\.?[0-9A-Za-z_]+|.)"#
        );
        while !(self.brackets.is_empty() && rest.starts_with(closer))
            && let Some(token) = tokens.find(rest)
        {
            if self.in_name && without_collection(rest).len() < rest.len() {
                rest = without_collection(rest);
                continue;
            }
            rest = &rest[token.end()..];
            self.push(token.as_str(), rest, closer == "}}");
            if self.operators > limits::TAG_OPERATORS {
                return Err(too_long());
            }
        }
        Ok((self.code, rest))
    }

    fn push(&mut self, token: &str, rest: &str, literal_backslashes: bool) {
        let here = self.code.len();
        match token.as_bytes() {
            [b' ' | b'\t' | b'\n'] => {}
            [b'\'' | b'"', _, ..] => {
                self.operand = Some(here);
                let names_filter =
                    ["map(", "select(", "reject("].iter().any(|call| self.code.ends_with(call));
                if names_filter {
                    self.code.extend([&token[..1], without_collection(&token[1..])]);
                    return;
                }
                if literal_backslashes {
                    // An escaped quote must stay one.
                    self.code += &regex!(r#"(\\['"])|(\\\\?)"#).replace_all(token, "$1$2$2");
                    return;
                }
            }
            [b'.', _, ..] if self.in_name => self.in_name = rest.starts_with('.'),
            [b'.', _, ..] if rest.starts_with('(') => self.operators += 1,
            [b'.', _, ..] => self.guard_operand(),
            [bracket @ (b'(' | b'[' | b'{')] => {
                if *bracket == b'[' {
                    self.guard_operand();
                }
                self.operators += 1;
                self.brackets.push(self.operand.take().unwrap_or(here));
            }
            [b')' | b']' | b'}'] => self.operand = self.brackets.pop(),
            [b'%']
                if self.code.trim_end().ends_with(['\'', '"'])
                    && rest.trim_start().starts_with('(') =>
            {
                self.push("|", rest, literal_backslashes);
                return self.push("format", rest, literal_backslashes);
            }
            [b',' | b':'] => self.operand = None,
            [b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] if !KEYWORDS.contains(&token) => {
                self.operand = (!self.in_name).then_some(here);
                self.in_name &= rest.starts_with('.');
            }
            _ => {
                self.operators += 1;
                self.operand = None;
                self.in_name =
                    matches!(token, "|" | "is" | "set") || (self.in_name && token == "not");
            }
        }
        self.code += token;
    }

    fn guard_operand(&mut self) {
        self.operators += 1;
        if let Some(start) = self.operand {
            self.code.insert_str(start, &format!("{OR_EMPTY}("));
            self.code.push(')');
        }
    }
}
