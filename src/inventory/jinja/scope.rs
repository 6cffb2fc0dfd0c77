//! The rendering of one variable for one host, and the names that its templates can see.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use minijinja::value::Object;
use minijinja::{Error, ErrorKind, State, Value};
use secrecy::ExposeSecret;

use super::engine::{Cause, Engine, Failure, Outcome, Rendered, Trail};
use super::sharing::Reads;
use super::views::{FactPlaceholder, HostVars, Names};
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
    /// The chain of references that led here, ending with this variable.
    trail: Vec<(HostId, String)>,
    origin: Option<Origin>,
    /// Whether facts that are not gathered yet resolve to a placeholder instead of undefined.
    stubs_facts: bool,
    /// Set in the extra render that finds which parts of the value derive from secrets.
    decoys: Option<Decoys>,
    notes: Mutex<Notes>,
}

/// State of one render that minijinja's values and errors cannot carry.
#[derive(Default)]
struct Notes {
    spellings: Vec<(Value, Arc<str>)>,
    /// The undefined names that no `default` or `is defined` has handled yet, newest last.
    undefined: Vec<Failure>,
    awaited_fact: Option<Failure>,
    fatal: Option<Failure>,
    printed_bytes: usize,
    has_read_secret: bool,
    reads: Reads,
    /// Whether the result may depend on the host in a way that `reads` does not show.
    is_personal: bool,
}

impl Scope {
    /// Renders `raw`, up to three times:
    ///
    /// 1. Normally. An invalid variable that it references fails it, even under `default`.
    /// 2. With decoys, if it read a secret, to find which parts of the result to redact.
    /// 3. With placeholders, if it succeeded but read a fact that is not gathered yet. If the
    ///    result changes, it depends on that fact, and fails with `FactsNotGathered`.
    ///
    /// Also returns what it read of the host, if the outcome depends on nothing else of it.
    pub(super) fn evaluate(
        engine: &Arc<Engine>,
        trail: &Trail,
        raw: &Raw,
        origin: Option<&Origin>,
    ) -> (Outcome, Option<Reads>) {
        let attempt = |stubs_facts, decoys| {
            let scope = Arc::new(Self {
                engine: engine.clone(),
                trail: trail.to_vec(),
                origin: origin.cloned(),
                stubs_facts,
                decoys,
                notes: Mutex::default(),
            });
            let value = scope.value(raw).map_err(|error| scope.explain(&error));
            let may_leak_secret = |it: &Failure| {
                it.cause != Cause::FactsNotGathered && holds_templated_secret(scope.name(), raw)
            };
            let value = value.map_err(|it| {
                if may_leak_secret(&it) { scope.redacted_failure(it.cause) } else { it }
            });
            (value, std::mem::take(&mut *scope.notes()))
        };
        let (value, notes) = attempt(false, None);
        if let Some(value) = value.as_ref().ok().filter(|_| notes.has_read_secret) {
            secret::learn_differences(
                value,
                &attempt(false, Some(Decoys::default())).0.unwrap_or_default(),
            );
        }
        let is_personal =
            notes.is_personal || notes.awaited_fact.is_some() && !notes.reads.is_empty();
        let outcome = match (notes.fatal, notes.awaited_fact) {
            (Some(failure), _) => Err(failure),
            // `ip | default(fact)` need not wait for the fact if `ip` is set, but `fact |
            // default(ip)` must.
            (_, Some(failure))
                if value.is_err() || attempt(true, None).0.ok().as_ref() != value.as_ref().ok() =>
            {
                Err(failure)
            }
            _ => value.map(|value| Rendered {
                value,
                spellings: notes.spellings,
                id: engine.next_id(),
            }),
        };
        (outcome, (!is_personal).then_some(notes.reads))
    }

    pub fn of(state: &State) -> Result<Arc<Self>, Error> {
        state
            .lookup(SELF)
            .and_then(|scope| scope.downcast_object())
            .ok_or_else(|| invalid("the name `__scope` is reserved"))
    }

    /// For lookups, whose results are then not shared with other hosts.
    pub fn host(&self) -> HostId {
        self.notes().is_personal = true;
        self.own_host()
    }

    fn own_host(&self) -> HostId {
        self.trail[self.trail.len() - 1].0
    }

    fn name(&self) -> &str {
        &self.trail[self.trail.len() - 1].1
    }

    /// Registers any secret in a variable's or lookup's value, and swaps in decoys if they are on.
    pub fn track_secrets(&self, name: &str, value: Value) -> Value {
        if let Some(text) = value.as_str() {
            let mut found = BTreeSet::new();
            secret::collect_named(name, &text.into(), &mut found);
            secret::learn(found.into_iter().map(Into::into));
        }
        if !Decoys::has_secret(&value) {
            return value;
        }
        self.notes().has_read_secret = true;
        self.decoys.as_ref().map_or(value.clone(), |decoys| decoys.disguise(value))
    }

    /// Replaces Jinja's error message, which would quote part of the secret.
    fn redacted_failure(&self, cause: Cause) -> Failure {
        let reason = "a secret in it contains `{{`, `{%` or `{#` but is not a valid template";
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
        let message = format!("cannot evaluate `{}`: {reason}", self.name());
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
                format_args!("the template exceeds the limit of {} steps", limits::TEMPLATE_FUEL),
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
            host: self.own_host(),
            sees_defaults: true,
        });
        let rendered = self.engine.environment.get_template(text)?.render_captured(names)?;
        let value =
            match rendered.state().lookup(rewrite::RESULT).filter(|value| !value.is_undefined()) {
                Some(value) => python::materialize(&value)?,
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

    /// Rejects output in which `1.30` became `1.3`: `~` and most filters bypass [`Self::print`].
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

    /// Resolves a name for the template's own host, or for another through `hostvars`. Tries
    /// `hostvars` and `vars`, the variable's definition, facts and magic variables, then Jinja's
    /// globals. On failure it records the cause, and returns:
    ///
    /// - `None` for an undefined variable or a missing fact, so that `default` can handle it;
    /// - for a fact that is not gathered yet, `None`, or a placeholder if those are on;
    /// - for an invalid variable, an error value that aborts the template.
    pub fn lookup(
        self: &Arc<Self>,
        host: HostId,
        name: &str,
        sees_defaults: bool,
    ) -> Option<Value> {
        // Only the template's own names see defaults; `hostvars` is the same from every host.
        let note_read = |value: Option<&Value>| {
            let reads = &mut self.notes().reads;
            if sees_defaults && reads.iter().all(|(read, _)| read != name) {
                reads.push((name.into(), value.cloned()));
            }
        };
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
                Some(Ok(Rendered { value, spellings, .. })) => {
                    self.note_spellings(&spellings);
                    self.notes().is_personal |= sees_defaults && !spellings.is_empty();
                    note_read(Some(&value));
                    return Some(self.track_secrets(name, value));
                }
                Some(Err(failure)) => {
                    self.notes().is_personal |= sees_defaults;
                    failure
                }
                None => {
                    let provided = self.engine.provided(host, name);
                    note_read(provided.as_ref());
                    let mut globals = self.engine.environment.globals();
                    if provided.is_some() || globals.any(|(global, _)| global == name) {
                        return provided;
                    }
                    let failure = self.undefined(host, name);
                    self.notes().is_personal |= sees_defaults && failure.cause != Cause::Undefined;
                    failure
                }
            },
        };
        let mut notes = self.notes();
        match failure.cause {
            Cause::Undefined | Cause::MissingFact => notes.undefined.push(failure),
            Cause::FactsNotGathered if self.stubs_facts => {
                return Some(Value::from_object(FactPlaceholder));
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

/// Whether a secret in `raw` contains Jinja delimiters without being a whole `{{ ... }}`.
fn holds_templated_secret(name: &str, raw: &Raw) -> bool {
    match raw {
        Raw::Text(text) => {
            let is_secret = secret::is_secret_name(name) || Decoys::has_secret(&text.into());
            is_secret && is_template(text) && !(text.starts_with("{{") && text.ends_with("}}"))
        }
        Raw::List(items) => items.iter().any(|item| holds_templated_secret(name, item)),
        Raw::Map(entries) => entries.iter().any(|it| holds_templated_secret(&it.key, &it.value)),
        _ => false,
    }
}

/// A value that stops the template. The reason is in the notes.
fn abort() -> Value {
    invalid("a variable cannot be evaluated").into()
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
