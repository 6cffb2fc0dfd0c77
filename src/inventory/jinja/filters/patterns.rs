//! Regex filters and tests in Python's syntax, without look-around or back-references in patterns.

use minijinja::value::{Kwargs, Rest, ValueOrKwargs, from_args};
use minijinja::{Environment, Error, Value};
use regex::{Captures, Regex, RegexBuilder};

use crate::inventory::jinja::{invalid, python};
use crate::inventory::limits;
use crate::inventory::syntax::{literal, regex};

pub fn register(environment: &mut Environment<'static>) {
    environment.add_filter("regex_replace", replace);
    environment.add_filter("regex_search", search);
    environment.add_filter("regex_findall", find_all);
    environment
        .add_filter("regex_escape", |value: &Value| Ok(regex::escape(&python::text(value)?)));
    for (name, anywhere) in [("match", false), ("search", true), ("regex", true)] {
        environment.add_test(name, move |value: &Value, pattern: &str, named: Kwargs| {
            let start =
                compile(pattern, &named)?.find(&python::text(value)?).map(|found| found.start());
            Ok(start.is_some_and(|start| anywhere || start == 0))
        });
    }
}

fn compile(pattern: &str, named: &Kwargs) -> Result<Regex, Error> {
    let flag = |name| named.get::<Option<bool>>(name).map(Option::unwrap_or_default);
    let mut builder = RegexBuilder::new(&pattern.replace(r"\Z", r"\z"));
    builder.case_insensitive(flag("ignorecase")?).multi_line(flag("multiline")?);
    named.assert_all_used()?;
    builder.build().map_err(|error| {
        let explanation = error.to_string();
        let cause = explanation.lines().last().unwrap_or_default().trim_start_matches("error: ");
        invalid(format!("invalid or unsupported regular expression: {cause}"))
    })
}

/// The group that `\1` or `\g<name>` refers to. One that took no part in the match is empty.
fn group<'text>(found: &Captures<'text>, reference: &str) -> &'text str {
    let name = reference.trim_start_matches('\\').trim_start_matches("g<").trim_end_matches('>');
    name.parse()
        .map_or_else(|_| found.name(name), |index| found.get(index))
        .map_or("", |group| group.as_str())
}

fn replace(
    value: &Value,
    pattern: &str,
    replacement: Option<&Value>,
    named: Kwargs,
) -> Result<String, Error> {
    let replacement = replacement.map(python::text).transpose()?.unwrap_or_default();
    let count = named.get::<Option<usize>>("count")?.unwrap_or(0);
    let mut size = 0;
    let expand = |found: &Captures<'_>| {
        let expanded = regex!(r"\\(?:([1-9][0-9]?|g<[0-9A-Za-z_]+>)|.)").replace_all(
            &replacement,
            |escape: &Captures<'_>| match escape.get(1) {
                Some(reference) => group(found, reference.as_str()).to_owned(),
                None => literal::unescape(&escape[0]).unwrap_or_default(),
            },
        );
        size += expanded.len();
        if size > limits::RENDERED_BYTES { String::new() } else { expanded.into_owned() }
    };
    let replaced =
        compile(pattern, &named)?.replacen(&python::text(value)?, count, expand).into_owned();
    if size > limits::RENDERED_BYTES { Err(python::too_large()) } else { Ok(replaced) }
}

fn search(value: &Value, pattern: &str, arguments: Rest<ValueOrKwargs>) -> Result<Value, Error> {
    let arguments = arguments.into_values();
    let (references, named): (&[Value], Kwargs) = from_args(&arguments)?;
    Ok(match compile(pattern, &named)?.captures(&python::text(value)?) {
        None => ().into(),
        Some(found) if references.is_empty() => found[0].into(),
        Some(found) => {
            references.iter().map(|reference| group(&found, &reference.to_string())).collect()
        }
    })
}

fn find_all(value: &Value, pattern: &str, named: Kwargs) -> Result<Value, Error> {
    let entry = |found: Captures<'_>| {
        let mut groups =
            found.iter().map(|group| Value::from(group.map_or("", |group| group.as_str())));
        if found.len() > 2 {
            groups.skip(1).collect()
        } else {
            groups.nth(found.len() - 1).unwrap_or_default()
        }
    };
    Ok(compile(pattern, &named)?.captures_iter(&python::text(value)?).map(entry).collect())
}
