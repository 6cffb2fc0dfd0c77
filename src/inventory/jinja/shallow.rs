//! The limit on how deep `{% set %}` may nest a value.

use minijinja::value::ValueKind;
use minijinja::{Error, State, Value};

use super::python::{items, too_deep};
use super::views;
use crate::inventory::limits;

/// Limits the depth of what `{% set %}` assigns. A loop could otherwise nest a value until dropping
/// it overflows the stack.
pub fn shallow(state: &State, value: Value) -> Result<Value, Error> {
    fn check(state: &State, value: Value, depth: usize) -> Result<Value, Error> {
        if !matches!(value.kind(), ValueKind::Seq | ValueKind::Iterable | ValueKind::Map)
            || views::is_lazy(&value)
        {
            return Ok(value);
        }
        if depth > limits::NESTING {
            return Err(too_deep());
        }
        let items = items(&value)?;
        state.consume_fuel(1 + items.len() as u64 / 8)?;
        if value.kind() != ValueKind::Map {
            return items.into_iter().map(|item| check(state, item, depth + 1)).collect();
        }
        items.iter().try_for_each(|key| check(state, value.get_item(key)?, depth + 1).map(drop))?;
        Ok(value)
    }
    check(state, value, 0)
}
