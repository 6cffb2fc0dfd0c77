//! The lookups that only read: `env`, `file`, `password` and `vars`.

use std::path::PathBuf;
use std::sync::{Arc, PoisonError};

use minijinja::value::{Kwargs, Rest, ValueOrKwargs, from_args};
use minijinja::{Environment, Error, ErrorKind, State, Value};
use secrecy::{ExposeSecret, SecretString};

use super::scope::Scope;
use super::{invalid, python, without_collection};
use crate::inventory::loader::expand_home;
use crate::inventory::syntax::regex;

pub fn register(environment: &mut Environment<'static>) {
    for (function, wants_list) in [("lookup", false), ("query", true), ("q", true)] {
        environment.add_function(
            function,
            move |state: &State, plugin: &str, arguments: Rest<ValueOrKwargs>| {
                let arguments = arguments.into_values();
                let (terms, named) = from_args(&arguments)?;
                lookup(&Scope::of(state)?, without_collection(plugin), terms, &named, wants_list)
            },
        );
    }
}

fn lookup(
    scope: &Arc<Scope>,
    plugin: &str,
    terms: &[Value],
    named: &Kwargs,
    wants_list: bool,
) -> Result<Value, Error> {
    let default = named.has("default").then(|| named.get::<Value>("default")).transpose()?;
    let one = |term: &Value| {
        let term = python::text(term)?;
        match plugin {
            "env" => Ok(std::env::var(term)
                .map(Value::from)
                .ok()
                .or(default.clone())
                .unwrap_or_else(|| "".into())),
            "vars" => scope
                .lookup(scope.host(), &term, true)
                .or(default.clone())
                .ok_or(ErrorKind::UndefinedError.into()),
            "file" => file(scope, &term, named).map(|it| scope.track_secrets("", it)),
            "password" => password(scope, &term).map(|it| scope.track_secrets("", it)),
            _ => Err(invalid(format!(
                "the lookup `{plugin}` is not supported; pass the value with -e instead"
            ))),
        }
    };
    let wants_list = wants_list || named.get::<Option<bool>>("wantlist")?.unwrap_or(false);
    let ignores_errors = matches!(named.get::<Option<&str>>("errors")?, Some("ignore" | "warn"));
    let found = match terms.iter().map(one).collect::<Result<Vec<_>, _>>() {
        Err(_) if ignores_errors && plugin == "file" => {
            return Ok(if wants_list { Value::from_iter([(); 0]) } else { ().into() });
        }
        found => found?,
    };
    let texts = found.iter().map(Value::as_str).collect::<Option<Vec<_>>>();
    Ok(match (&found[..], texts) {
        _ if wants_list => found.iter().collect(),
        ([only], _) => only.clone(),
        (_, Some(texts)) => texts.join(",").into(),
        _ => found.iter().collect(),
    })
}

/// Ansible searches the playbook's directory, for which the current directory stands in. The
/// inventory's directory is tried last.
fn locate(scope: &Scope, name: &str) -> Option<PathBuf> {
    let inventory = &scope.engine.inventory;
    let beside_inventory = inventory.directory(inventory.graph.host_name(scope.host()));
    let dirs = ["files".as_ref(), "".as_ref()].into_iter().chain(beside_inventory);
    dirs.map(|dir| dir.join(expand_home(name))).find(|path| path.is_file())
}

fn remember_secret(scope: &Scope, secret: &str) {
    crate::base::secret::learn([secret.into()]);
    let mut secrets =
        scope.engine.inventory.looked_up.lock().unwrap_or_else(PoisonError::into_inner);
    if !secrets.iter().any(|known| known.expose_secret() == secret) {
        secrets.push(SecretString::from(secret));
    }
}

fn file(scope: &Scope, name: &str, named: &Kwargs) -> Result<Value, Error> {
    let path = locate(scope, name).ok_or_else(|| invalid(format!("file not found: {name}")))?;
    let (content, was_encrypted) = scope
        .engine
        .inventory
        .loader
        .read(&path)
        .map_err(|error| invalid(format!("{name}: {}", error.message)))?;
    if was_encrypted {
        remember_secret(scope, &content);
    }
    let content = if named.get::<Option<bool>>("lstrip")?.unwrap_or(false) {
        content.trim_start()
    } else {
        &content
    };
    Ok(if named.get::<Option<bool>>("rstrip")?.unwrap_or(true) {
        content.trim_end()
    } else {
        content
    }
    .into())
}

/// Ansible would generate and save a password. Evaluation never writes, so the file must exist.
fn password(scope: &Scope, term: &str) -> Result<Value, Error> {
    let mut parts = regex!(" +(?:length|chars|seed|ident|encrypt)=").split(term);
    let name = parts.next().unwrap_or_default();
    if term.contains(" encrypt=") {
        return Err(invalid("the password lookup's `encrypt` is not supported"));
    }
    let path = locate(scope, name).ok_or_else(|| {
        invalid(format!(
            "the password file {name} does not exist, and bootstrap does not create it"
        ))
    })?;
    let (content, _) = scope
        .engine
        .inventory
        .loader
        .read(&path)
        .map_err(|error| invalid(format!("{name}: {}", error.message)))?;
    let password =
        content.rsplit_once(" salt=").map_or(content.trim_end(), |(password, _)| password);
    remember_secret(scope, password);
    Ok(password.into())
}
