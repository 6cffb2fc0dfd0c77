//! Jinja templating of variables, with Ansible's semantics.

mod engine;
mod filters;
mod lookups;
mod python;
mod rewrite;
mod scope;
mod shallow;
mod sharing;
mod views;

use minijinja::syntax::SyntaxConfig;
use minijinja::{AutoEscape, Environment, Error, ErrorKind, UndefinedBehavior, Value};

pub use self::engine::Engine;
use self::scope::Scope;
use super::limits;

/// What `omit` stands for. A variable or a map's entry with this value counts as not set.
const OMIT: &str = "__omit_place_holder__";

fn is_template(text: &str) -> bool {
    text.contains('{') && ["{{", "{%", "{#"].iter().any(|opener| text.contains(opener))
}

/// `ansible.utils.ipaddr` and `ipaddr` are the same.
fn without_collection(name: &str) -> &str {
    let collections =
        ["ansible.builtin.", "ansible.legacy.", "ansible.utils.", "ansible.netcommon."];
    collections.iter().find_map(|collection| name.strip_prefix(collection)).unwrap_or(name)
}

fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidOperation, message.into())
}

/// A template's name is its text, so each is compiled once for all hosts.
fn environment() -> Environment<'static> {
    let mut environment = Environment::new();
    let syntax = SyntaxConfig::builder().trim_blocks(true).keep_trailing_newline(true).build();
    environment.set_syntax(syntax.expect("the delimiters are the default ones"));
    environment.set_auto_escape_callback(|_| AutoEscape::None);
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_fuel(Some(limits::TEMPLATE_FUEL));
    environment.set_recursion_limit(limits::NESTING);
    environment.set_debug(false);
    environment.remove_global("debug");
    environment.set_loader(|text| rewrite::for_minijinja(text).map(Some));
    environment.set_formatter(|output, state, value| {
        // The only undefined value that gets here is that of an `if` without `else`.
        let text = if value.is_none() || value.is_undefined() {
            String::new()
        } else {
            Scope::of(state)?.print(value)?
        };
        Ok(output.write_str(&text)?)
    });
    environment.add_function(rewrite::OR_EMPTY, |value: Value| {
        if value.is_undefined() {
            minijinja::context! {}
        } else {
            value
        }
    });
    environment.add_function(rewrite::SHALLOW, shallow::shallow);
    environment.add_test(rewrite::UNSET, minijinja::tests::is_undefined);
    environment.set_unknown_method_callback(python::method);
    filters::register(&mut environment);
    lookups::register(&mut environment);
    environment
}
