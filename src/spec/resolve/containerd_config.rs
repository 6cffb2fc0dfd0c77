//! Whether containerd can parse its configuration with what the inventory adds to it.

use std::sync::LazyLock;

use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior, Value, context};
use toml::de::DeTable;

use crate::model::{Containerd, ContainerdExtras, Runtimes, extra_toml};
use crate::spec::reader::Settings;
use crate::spec::variables as var;

/// Renders the real template, but only its tables and keys are right: values may need facts.
static OUTLINE: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Chainable);
    environment.add_filter("toml", |it: Value| serde_json::json!(it.to_string()).to_string());
    environment.add_filter("containerd_parts", extra_toml::filter);
    let template = include_str!("../../../templates/containerd.toml.j2");
    environment.add_template("outline", template).expect("a valid template");
    environment
});

pub fn check(settings: Settings, containerd: &Containerd, others: (&Runtimes, &ContainerdExtras)) {
    let (variable, text) = (&var::containerd_extra_args, &containerd.extra_config);
    if let Err(error) = DeTable::parse(text) {
        // The line itself may hold a password.
        let line = text[..position(&error)].matches('\n').count() + 1;
        let problem = format!("is not valid TOML at line {line}: {}", error.message());
        return settings.refuse(variable, problem, "correct that line");
    }
    for key in extra_toml::split(text).unknown {
        let problem = format!("sets `{key}` outside a table, where containerd ignores it");
        settings.warn(variable, problem, "put it under its table's header, or remove it");
    }
    if text.is_empty() && containerd.extra_runtime_args.is_empty() {
        return;
    }

    let without_text = Containerd { extra_config: String::new(), ..containerd.clone() };
    let suspects = [(&var::containerd_extra_runtime_args, &without_text), (variable, containerd)];
    let first = suspects.into_iter().find_map(|(it, with)| Some((it, repeated(with, others)?)));
    if let Some((variable, name)) = first {
        settings.refuse(
            variable,
            format!(
                "duplicates `{name}` in containerd's configuration, so containerd would not start"
            ),
            "remove it, and use its own variable or a drop-in file listed in `imports`",
        );
    }
}

/// The table's header or the key that the configuration would have twice.
fn repeated(
    containerd: &Containerd,
    (runtimes, extras): (&Runtimes, &ContainerdExtras),
) -> Option<String> {
    let machine = context! { containerd => Serde(containerd), runtimes => Serde(runtimes) };
    let outline = OUTLINE
        .get_template("outline")
        .and_then(|template| {
            template.render(context! { machine, containerd_extras => Serde(extras) })
        })
        .expect("the template takes any settings");
    let position = position(&DeTable::parse(&outline).err()?);
    let start = outline[..position].rfind('\n').map_or(0, |newline| newline + 1);
    outline[start..].split(['\n', '=', '#']).next().map(|name| name.trim().into())
}

fn position(error: &toml::de::Error) -> usize {
    error.span().map_or(0, |span| span.start)
}
