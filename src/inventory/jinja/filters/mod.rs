//! The filters and tests that Ansible adds to Jinja, as far as inventories use them.

mod address;
mod collections;
mod conditions;
mod patterns;
mod text;
mod version;

use minijinja::value::{ArgType, Kwargs};
use minijinja::{Environment, Error, ErrorKind, Value};

use super::python::items;

pub fn register(environment: &mut Environment<'static>) {
    address::register(environment);
    collections::register(environment);
    conditions::register(environment);
    patterns::register(environment);
    text::register(environment);
    environment.add_test("version", version::test);
    environment.add_test("version_compare", version::test);
}

/// Python lets an argument be given by position or by name.
fn either<'a, T>(
    positional: Option<T>,
    named: &'a Kwargs,
    name: &'a str,
) -> Result<Option<T>, Error>
where
    Option<T>: ArgType<'a, Output = Option<T>>,
{
    Ok(positional.or(named.get::<Option<T>>(name)?))
}

fn defined(value: &Value) -> Result<&Value, Error> {
    if value.is_undefined() { Err(ErrorKind::UndefinedError.into()) } else { Ok(value) }
}
