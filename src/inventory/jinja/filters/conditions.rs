//! Conditional filters and tests, such as `default`, `ternary` and `defined`.

use minijinja::value::{Kwargs, Rest, ValueOrKwargs, from_args};
use minijinja::{Environment, Error, State, Value};

use super::{defined, either, items};
use crate::inventory::jinja::scope::Scope;
use crate::inventory::jinja::{invalid, python};

pub fn register(environment: &mut Environment<'static>) {
    environment.add_filter("default", default);
    environment.add_filter("d", default);
    environment.add_filter("bool", |value: &Value| {
        Ok(matches!(&*python::text(value)?.to_lowercase(), "true" | "yes" | "on" | "1"))
    });
    environment.add_filter("ternary", ternary);
    environment.add_filter("mandatory", |value: Value, _message: Option<&str>, _: Kwargs| {
        if value.is_undefined() {
            Err(invalid("a mandatory value is undefined"))
        } else {
            Ok(value)
        }
    });
    environment.add_test("defined", Scope::inspect);
    environment
        .add_test("undefined", |state: &State, value: &Value| Ok(!Scope::inspect(state, value)?));
    environment.add_test("truthy", |value: &Value| Ok(defined(value)?.is_true()));
    environment.add_test("falsy", |value: &Value| Ok(!defined(value)?.is_true()));
    environment.add_test("any", |list: &Value| Ok(items(list)?.iter().any(Value::is_true)));
    environment.add_test("all", |list: &Value| Ok(items(list)?.iter().all(Value::is_true)));
    environment.add_test("contains", |list: &Value, item: Value| {
        contains_all(list, &Value::from(vec![item]))
    });
    environment.add_test("superset", contains_all);
    environment.add_test("subset", |part: &Value, whole: &Value| contains_all(whole, part));
}

fn default(state: &State, value: Value, arguments: Rest<ValueOrKwargs>) -> Result<Value, Error> {
    let arguments = arguments.into_values();
    let (arguments, named): (&[Value], Kwargs) = from_args(&arguments)?;
    let mut arguments = arguments.iter().cloned();
    let other = either(arguments.next(), &named, "default_value")?.unwrap_or_else(|| "".into());
    let also_if_false =
        either(arguments.next(), &named, "boolean")?.is_some_and(|flag| flag.is_true());
    let is_unset = value.is_undefined() || (also_if_false && !value.is_true());
    let (chosen, dropped) = if is_unset { (other, value) } else { (value, other) };
    if !chosen.is_undefined() {
        Scope::inspect(state, &dropped)?;
    }
    Ok(chosen)
}

fn ternary(
    condition: &Value,
    if_true: Value,
    if_false: Value,
    if_none: Option<Value>,
) -> Result<Value, Error> {
    let if_none = if_none.filter(|_| condition.is_none());
    Ok(if defined(condition)?.is_true() { if_true } else { if_none.unwrap_or(if_false) })
}

fn contains_all(whole: &Value, part: &Value) -> Result<bool, Error> {
    let part = items(part)?;
    if let Some(text) = whole.as_str() {
        return Ok(part.iter().all(|item| item.as_str().is_some_and(|item| text.contains(item))));
    }
    let whole = items(whole)?;
    Ok(part.iter().all(|item| whole.contains(item)))
}
