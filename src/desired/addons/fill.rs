//! Renders the templates embedded in YAML values.

use anyhow::Result;
use minijinja::{Environment, Value as Jinja, context};
use serde_json::{Map, Value};

use super::format::Entry;
use crate::desired::template;

#[derive(Clone)]
pub(super) struct Filler<'a> {
    pub environment: &'a Environment<'static>,
    pub context: Jinja,
}

impl Filler<'_> {
    pub fn with(&self, more: Jinja) -> Self {
        Self { context: context! { ..more, ..self.context.clone() }, ..*self }
    }

    pub fn holds(&self, condition: Option<&String>) -> Result<bool> {
        condition.map_or(Ok(true), |condition| Ok(self.evaluate(condition)?.is_true()))
    }

    pub fn text(&self, template: &str) -> Result<String> {
        Ok(crate::base::secret::render(&self.context, |context| {
            self.environment.render_str(template, context)
        })?)
    }

    /// A string that is a single `{{ expression }}` keeps the type of its value.
    pub fn value(&self, value: &Value) -> Result<Value> {
        Ok(match value {
            Value::String(text) => match lone_expression(text) {
                Some(expression) => serde_json::to_value(self.evaluate(expression)?)?,
                None if text.contains('{') => self.text(text)?.into(),
                None => value.clone(),
            },
            Value::Array(items) => items.iter().map(|it| self.value(it)).collect::<Result<_>>()?,
            Value::Object(fields) => self.fields(fields)?.into(),
            _ => value.clone(),
        })
    }

    pub fn fields(&self, fields: &Map<String, Value>) -> Result<Map<String, Value>> {
        fields.iter().map(|(key, value)| Ok((key.clone(), self.value(value)?))).collect()
    }

    /// The entry's fields, rendered once for each item that passes `when`.
    pub fn entry(&self, entry: &Entry) -> Result<Vec<Value>> {
        let fillers = match &entry.each {
            Some(list) => {
                self.evaluate(list)?.try_iter()?.map(|item| self.with(context! { item })).collect()
            }
            None => vec![self.clone()],
        };
        let mut filled = Vec::new();
        for filler in fillers {
            if filler.holds(entry.when.as_ref())? {
                filled.push(filler.fields(&entry.fields)?.into());
            }
        }
        Ok(filled)
    }

    fn evaluate(&self, expression: &str) -> Result<Jinja> {
        let value = self
            .environment
            .compile_expression_owned(expression.to_owned())?
            .eval(&self.context)?;
        anyhow::ensure!(!value.is_undefined(), "`{}` is undefined", expression.trim());
        Ok(value)
    }
}

fn lone_expression(text: &str) -> Option<&str> {
    text.strip_prefix("{{")?.strip_suffix("}}").filter(|inner| !inner.contains("{{"))
}

/// Checks template syntax without rendering.
pub(super) fn check_syntax(value: &Value) -> Result<()> {
    match value {
        Value::String(text) => Ok(template::check_syntax(text)?),
        Value::Array(items) => items.iter().try_for_each(check_syntax),
        Value::Object(fields) => fields.values().try_for_each(check_syntax),
        _ => Ok(()),
    }
}

/// Lets an unset variable omit its field.
pub(super) fn drop_nulls(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        Value::Object(fields) => {
            fields.retain(|_, value| !value.is_null());
            fields.values_mut().for_each(drop_nulls);
        }
        _ => {}
    }
}
