//! The rendering of one variable for one host, and the names that its templates can see.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use minijinja::value::Object;
use minijinja::{Error, ErrorKind, State, Value};
use secrecy::ExposeSecret;

use super::engine::{Cause, Engine, Failure, Outcome, Rendered, Trail};
use super::views::{HostVars, Names, PretendedFact};
use super::{invalid, is_template, python, rewrite};
use crate::base::diagnostic::{Diagnostic, Origin};
use crate::base::secret::{self, Decoys};
use crate::inventory::graph::HostId;
use crate::inventory::syntax::{literal, regex};
use crate::inventory::{Raw, limits};

/// The name under which filters and lookups find the scope.
const SELF: &str = "__scope";

pub struct Scope {
    pub engine: Arc<Engine>,
    /// Ends with this variable.
    trail: Vec<(HostId, String)>,
    origin: Option<Origin>,
    /// Whether facts that are not gathered yet are present, with a value that equals no other.
    pretends_facts: bool,
    /// Set in the rendering that finds out what a value makes of the secrets that it reads.
    decoys: Option<Decoys>,
    notes: Mutex<Notes>,
}

/// What minijinja's values and errors cannot carry.
#[derive(Default)]
struct Notes {
    spellings: Vec<(Value, Arc<str>)>,
    /// The undefined names that nothing has made up for yet, newest last.
    undefined: Vec<Failure>,
    awaited_fact: Option<Failure>,
    fatal: Option<Failure>,
    printed_bytes: usize,
    has_read_secret: bool,
}

impl Scope {
    pub(super) fn evaluate(
        engine: &Arc<Engine>,
        trail: &Trail,
        raw: &Raw,
        origin: Option<&Origin>,
    ) -> Outcome {
        let attempt = |pretends_facts, decoys| {
            let scope = Arc::new(Self {
                engine: engine.clone(),
                trail: trail.to_vec(),
                origin: origin.cloned(),
                pretends_facts,
                decoys,
                notes: Mutex::default(),
            });
            let value = scope.value(raw).map_err(|error| scope.explain(&error));
            let is_quoting = |it: &Failure| {
                it.cause != Cause::FactsNotGathered && holds_templated_secret(scope.name(), raw)
            };
            let value =
                value.map_err(|it| if is_quoting(&it) { scope.discreet(it.cause) } else { it });
            (value, std::mem::take(&mut *scope.notes()))
        };
        let (value, notes) = attempt(false, None);
        if let Some(value) = value.as_ref().ok().filter(|_| notes.has_read_secret) {
            secret::learn_differences(
                value,
                &attempt(false, Some(Decoys::default())).0.unwrap_or_default(),
            );
        }
        match (notes.fatal, notes.awaited_fact) {
            (Some(failure), _) => Err(failure),
            // `ip | default(fact)` need not wait for the fact if `ip` is set, but `fact | default(ip)` must.
            (_, Some(failure))
                if value.is_err() || attempt(true, None).0.ok().as_ref() != value.as_ref().ok() =>
            {
                Err(failure)
            }
            _ => Ok(Rendered { value: value?, spellings: notes.spellings }),
        }
    }

    pub fn of(state: &State) -> Result<Arc<Self>, Error> {
        state
            .lookup(SELF)
            .and_then(|scope| scope.downcast_object())
            .ok_or_else(|| invalid("the name `__scope` is reserved"))
    }

    pub fn host(&self) -> HostId {
        self.trail[self.trail.len() - 1].0
    }

    fn name(&self) -> &str {
        &self.trail[self.trail.len() - 1].1
    }

    /// What a template gets to see of a variable's or a lookup's value.
    pub fn admit(&self, name: &str, value: Value) -> Value {
        if let Some(text) = value.as_str() {
            let mut found = BTreeSet::new();
            secret::collect_named(name, &text.into(), &mut found);
            secret::learn(found.into_iter().map(Into::into));
        }
        if !Decoys::are_due_in(&value) {
            return value;
        }
        self.notes().has_read_secret = true;
        self.decoys.as_ref().map_or(value.clone(), |decoys| decoys.disguise(value))
    }

    /// Jinja's own words would quote a part of the secret.
    fn discreet(&self, cause: Cause) -> Failure {
        let reason = "a secret in it has `{{`, `{%` or `{#`, and is no template that works";
        let Failure { cause, diagnostic } = self.failure(cause, reason);
        Failure {
            cause,
            diagnostic: diagnostic.hint("to keep it as plain text, write !unsafe before the value"),
        }
    }

    fn notes(&self) -> MutexGuard<'_, Notes> {
        self.notes.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn failure(&self, cause: Cause, reason: impl fmt::Display) -> Failure {
        let message = format!("cannot work out `{}`: {reason}", self.name());
        Failure { cause, diagnostic: Diagnostic::error(message).at(self.origin.clone()) }
    }

    fn explain(&self, error: &Error) -> Failure {
        let causes = std::iter::successors(Some(error), |&error| {
            std::error::Error::source(error)?.downcast_ref()
        });
        let error = causes.last().unwrap_or(error);
        match (error.kind(), self.notes().undefined.pop()) {
            (ErrorKind::UndefinedError, Some(failure)) => failure,
            (ErrorKind::UndefinedError, None) => {
                self.failure(Cause::Undefined, "it uses a key or an item that does not exist")
            }
            (ErrorKind::OutOfFuel, _) => self.failure(
                Cause::Invalid,
                format_args!("the template is past the limit of {} steps", limits::TEMPLATE_FUEL),
            ),
            (ErrorKind::SyntaxError, _) => {
                let Failure { cause, diagnostic } = self.failure(
                    Cause::Invalid,
                    format_args!("invalid Jinja: {}", error.detail().unwrap_or_default()),
                );
                Failure {
                    cause,
                    diagnostic: diagnostic
                        .hint("to keep {{ as plain text, write !unsafe before the value"),
                }
            }
            (ErrorKind::InvalidOperation, Some(failure)) => failure,
            (kind, _) => self.failure(
                Cause::Invalid,
                error.detail().map_or_else(|| kind.to_string(), str::to_owned),
            ),
        }
    }

    fn value(self: &Arc<Self>, raw: &Raw) -> Result<Value, Error> {
        Ok(match raw {
            Raw::Null => ().into(),
            Raw::Bool(flag) => (*flag).into(),
            Raw::Number { value, written } => {
                let number = python::from_json(&value.clone().into());
                if value.to_string() != **written {
                    self.note_spellings(&[(number.clone(), written.clone())]);
                }
                number
            }
            Raw::Text(text) if is_template(text) => self.template(text)?,
            Raw::Text(text) | Raw::Unsafe(text) => text.into(),
            Raw::Vault(sealed) => match &sealed.plain {
                Ok(plain) => plain.expose_secret().into(),
                Err(error) => return Err(invalid(format!("{error}; {}", error.hint()))),
            },
            Raw::List(items) => {
                items.iter().map(|item| self.value(item)).collect::<Result<_, _>>()?
            }
            Raw::Map(entries) => {
                let pairs = entries.iter().map(|entry| {
                    let number = entry.key.parse::<i64>().ok().filter(|_| !entry.key_is_text);
                    Ok((
                        number.map_or_else(|| Value::from(&entry.key), Value::from),
                        self.value(&entry.value)?,
                    ))
                });
                Value::from_pairs(pairs.collect::<Result<Vec<_>, Error>>()?)
            }
        })
    }

    fn template(self: &Arc<Self>, text: &str) -> Result<Value, Error> {
        let names = Value::from_object(Names {
            scope: self.clone(),
            host: self.host(),
            sees_defaults: true,
        });
        let rendered = self.engine.environment.get_template(text)?.render_captured(names)?;
        let value =
            match rendered.state().lookup(rewrite::RESULT).filter(|value| !value.is_undefined()) {
                Some(value) => python::settled(&value)?,
                None => rendered.output().into(),
            };
        let Some(output) = value.as_str() else { return Ok(value) };
        self.refuse_lost_zeros(output)?;
        // Ansible 2.18 reads text that looks like a list, a map or a boolean back as one.
        let looks_typed = output.starts_with(['[', '{']) || matches!(output, "True" | "False");
        let stays_text = || {
            regex!(r"^\{\{\s*\w+\s*\}\}$|\b(string|to_json|to_nice_json|tojson|to_yaml|to_nice_yaml)\b[^|]*\}\}\s*$").is_match(text)
        };
        let typed = (looks_typed && !stays_text()).then(|| literal::parse(output)).flatten();
        Ok(typed.map_or(value, |typed| python::from_json(&typed.to_json())))
    }

    /// Like Python's `str`, except that `1.30` stays `1.30`.
    pub fn print(&self, value: &Value) -> Result<String, Error> {
        let mut notes = self.notes();
        let spelling = notes.spellings.iter().find(|(number, written)| {
            number == value && !value.is_integer() && loses_zeros(number, written)
        });
        let spelling = spelling.map(|(_, written)| written.to_string());
        notes.printed_bytes += value.as_str().map_or(0, str::len);
        if notes.printed_bytes > limits::RENDERED_BYTES {
            return Err(python::too_large());
        }
        drop(notes);
        spelling.map_or_else(|| python::text(value), Ok)
    }

    /// `~` and most filters do not print through [`Self::print`].
    fn refuse_lost_zeros(&self, output: &str) -> Result<(), Error> {
        for (number, written) in
            self.notes().spellings.iter().filter(|(number, written)| loses_zeros(number, written))
        {
            let short = number.to_string();
            if !output.contains(&**written) && output.contains(&short) {
                return Err(invalid(format!(
                    "it would turn the number {written} into {short}; put {written} in quotes"
                )));
            }
        }
        Ok(())
    }

    /// Whether the value is defined. If not, it will not be blamed for a later error.
    pub fn inspect(state: &State, value: &Value) -> Result<bool, Error> {
        if value.is_undefined() {
            Self::of(state)?.notes().undefined.pop();
        }
        Ok(!value.is_undefined())
    }

    fn note_spellings(&self, spellings: &[(Value, Arc<str>)]) {
        let known = &mut self.notes().spellings;
        for spelling in spellings {
            if known.len() < limits::NESTING && !known.contains(spelling) {
                known.push(spelling.clone());
            }
        }
    }

    /// What a template sees under a name, for its own host or through `hostvars`.
    pub fn lookup(
        self: &Arc<Self>,
        host: HostId,
        name: &str,
        sees_defaults: bool,
    ) -> Option<Value> {
        let failure = match name {
            SELF => return Some(Value::from_dyn_object(self.clone())),
            rewrite::RESULT | rewrite::OR_EMPTY | rewrite::SHALLOW => return None,
            _ if self.notes().fatal.is_some() => return Some(abort()),
            "hostvars" => return Some(Value::from_object(HostVars(self.clone()))),
            "vars" => {
                return Some(Value::from_object(Names {
                    scope: self.clone(),
                    host,
                    sees_defaults,
                }));
            }
            _ => match self
                .engine
                .definition(host, name)
                .filter(|(_, origin)| sees_defaults || origin.is_some())
                .map(|(raw, origin)| self.engine.render(host, name, raw, origin, &self.trail))
            {
                Some(Ok(Rendered { value, spellings })) => {
                    self.note_spellings(&spellings);
                    return Some(self.admit(name, value));
                }
                Some(Err(failure)) => failure,
                None => match self.engine.provided(host, name) {
                    Some(value) => return Some(value),
                    None if self.engine.environment.globals().any(|(global, _)| global == name) => {
                        return None;
                    }
                    None => self.undefined(host, name),
                },
            },
        };
        let mut notes = self.notes();
        match failure.cause {
            Cause::Undefined | Cause::MissingFact => notes.undefined.push(failure),
            Cause::FactsNotGathered if self.pretends_facts => {
                return Some(Value::from_object(PretendedFact));
            }
            Cause::FactsNotGathered => notes.awaited_fact = Some(failure),
            Cause::Invalid => {
                notes.fatal.get_or_insert(failure);
                return Some(abort());
            }
        }
        None
    }

    fn undefined(&self, host: HostId, name: &str) -> Failure {
        let is_setting = || {
            regex!(r"^ansible_(host|port|user|pass|password|connection|timeout|private_key_file|(become|sudo|su|ssh|shell|python)(_.*)?)$").is_match(name)
        };
        if !name.starts_with("ansible_") || is_setting() {
            self.failure(Cause::Undefined, format_args!("`{name}` is not defined"))
        } else if self.engine.facts[host].is_some() {
            self.failure(Cause::MissingFact, format_args!("the fact `{name}` is not known"))
        } else {
            self.failure(
                Cause::FactsNotGathered,
                format_args!("it needs the fact `{name}` from the host"),
            )
        }
    }
}

/// Whether a secret in it looks like a template, and is no plain reference to another variable.
fn holds_templated_secret(name: &str, raw: &Raw) -> bool {
    match raw {
        Raw::Text(text) => {
            let is_secret = secret::is_secret_name(name) || Decoys::are_due_in(&text.into());
            is_secret && is_template(text) && !(text.starts_with("{{") && text.ends_with("}}"))
        }
        Raw::List(items) => items.iter().any(|item| holds_templated_secret(name, item)),
        Raw::Map(entries) => entries.iter().any(|it| holds_templated_secret(&it.key, &it.value)),
        _ => false,
    }
}

/// A value that stops the template. The reason is in the notes.
fn abort() -> Value {
    invalid("a variable cannot be worked out").into()
}

fn loses_zeros(number: &Value, written: &str) -> bool {
    !number.is_integer() && written.ends_with('0') && written.starts_with(&number.to_string())
}

impl fmt::Debug for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Scope").field(&self.trail).finish()
    }
}

impl Object for Scope {}
