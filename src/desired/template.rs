//! The template engine of `roles/` and `templates/`, with a filter for each syntax that users'
//! text can end up in.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use include_dir::{Dir, include_dir};
use minijinja::syntax::SyntaxConfig;
use minijinja::value::ValueKind;
use minijinja::{AutoEscape, Environment, Error, UndefinedBehavior, Value};

static TEMPLATES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/templates");

/// Built-in templates win over the user's, which cannot change a built-in role by accident.
pub(super) fn environment(user: BTreeMap<String, String>) -> Environment<'static> {
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_auto_escape_callback(|_| AutoEscape::None);
    let syntax = SyntaxConfig::builder()
        .trim_blocks(true)
        .lstrip_blocks(true)
        .keep_trailing_newline(true)
        .build();
    environment.set_syntax(syntax.expect("the default delimiters are valid"));
    environment.set_loader(move |name| {
        let built_in = TEMPLATES.get_file(name).and_then(|file| file.contents_utf8());
        Ok(built_in.map(String::from).or_else(|| user.get(name).cloned()))
    });
    environment.add_filter("sh", |value: Value| crate::base::shell::quote(&value.to_string()));
    environment.add_filter("unit_word", |value: Value| unit_word(&value.to_string()));
    environment.add_filter("env_value", |value: Value| env_value(&value.to_string()));
    environment.add_filter("toml", |value: Value| toml(&value));
    environment.add_filter("tagged", tagged);
    environment.add_filter("keyed", keyed);
    environment.add_filter("base64", |text: &str| BASE64_STANDARD.encode(text));
    environment.add_test("at_least", at_least);
    environment.add_filter("containerd_parts", crate::model::extra_toml::filter);
    environment
}

pub(super) fn check_syntax(text: &str) -> Result<(), Error> {
    Environment::empty().template_from_str(text).map(drop)
}

/// An image's repository, with the tag if there is one.
fn tagged(repository: &str, tag: Option<&str>) -> String {
    tag.map_or(repository.into(), |tag| format!("{repository}:{tag}"))
}

/// Turns each item into a map with one key.
fn keyed(items: &Value, key: &str) -> Result<Value, Error> {
    Ok(items
        .try_iter()?
        .map(|item| Value::from(BTreeMap::from([(key.to_owned(), item)])))
        .collect())
}

fn at_least(version: &str, oldest: &str) -> bool {
    let [version, oldest] = [version, oldest].map(|it| semver::Version::parse(it).ok());
    version >= oldest
}

/// One argument of a unit's `ExecStart=`, safe from specifiers and variables.
fn unit_word(text: &str) -> String {
    let escaped = text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
    format!("\"{}\"", escaped.replace('%', "%%").replace('$', "$$"))
}

/// A value in a systemd `EnvironmentFile=`.
fn env_value(text: &str) -> String {
    let escape = |character| {
        matches!(character, '\\' | '"' | '$' | '`').then_some('\\').into_iter().chain([character])
    };
    format!("\"{}\"", text.chars().flat_map(escape).collect::<String>())
}

fn toml(value: &Value) -> Result<String, Error> {
    let each = |item: &dyn Fn(Value) -> Result<String, Error>| -> Result<String, Error> {
        Ok(value.try_iter()?.map(item).collect::<Result<Vec<_>, _>>()?.join(", "))
    };
    Ok(match value.kind() {
        ValueKind::Bool => value.is_true().to_string(),
        ValueKind::Number => value.to_string(),
        ValueKind::Seq => format!("[{}]", each(&|item| toml(&item))?),
        ValueKind::Map => {
            format!(
                "{{ {} }}",
                each(&|key| Ok(format!("{} = {}", toml(&key)?, toml(&value.get_item(&key)?)?)))?
            )
        }
        // A JSON string is also a TOML string.
        _ => serde_json::Value::from(value.to_string()).to_string(),
    })
}

#[cfg(test)]
mod tests {
    use minijinja::value::Serde;

    use super::*;

    #[test]
    fn text_stays_text_in_units() {
        assert_eq!(unit_word(r#"--x=$(a) "b" %h \"#), r#""--x=$$(a) \"b\" %%h \\""#);
        assert_eq!(env_value(r#"$a `b` "c" \"#), r#""\$a \`b\` \"c\" \\""#);
    }

    #[test]
    fn data_becomes_inline_toml() {
        let data = serde_json::json!({ "a": [1, true], "b": "x\"\n" });
        assert_eq!(
            toml(&Value::from(Serde(&data))).unwrap(),
            r#"{ "a" = [1, true], "b" = "x\"\n" }"#
        );
    }
}
