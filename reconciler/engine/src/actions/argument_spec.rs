//! `validate_argument_spec`: checks variables against a role's specification, and changes none.

use moorline_template::{Map, Value};

use super::{Answer, Request, Work};
use crate::{
    fault::{Fault, Result},
    one_or_many,
};

pub(super) fn prepare(request: &Request) -> Result<Work> {
    let written =
        request.written.get("argument_spec").ok_or_else(|| Fault::failed("`argument_spec` is required"))?;
    let spec = request.renderer.render(&without_prose(written))?;
    let spec = spec.as_map().ok_or_else(|| Fault::failed("`argument_spec` must be a mapping"))?;
    let mut args = request.args_but(&["argument_spec"])?;
    let mut given = Map::new();
    for name in spec.keys().filter(|name| request.renderer.scope().get(&name.to_string()).is_some()) {
        given.insert(name.clone(), request.renderer.variable(&name.to_string())?);
    }
    match args.take("provided_arguments") {
        None => {}
        Some(Value::Map(provided)) => given.extend(Map::clone(&provided)),
        Some(_) => return Err(Fault::failed("`provided_arguments` must be a mapping")),
    }
    given.retain(|_, value| !matches!(value, Value::Omit));
    let mut errors = Vec::new();
    check(spec, &given, "", &mut errors);
    let answer = if errors.is_empty() {
        Answer::default().with("msg", "the arguments fit their specification")
    } else {
        let failed =
            Answer::failed(format!("the arguments do not fit their specification:\n{}", errors.join("\n")));
        failed
            .with("argument_errors", errors.into_iter().collect::<Value>())
            .with("argument_spec_data", spec.clone())
    };
    Ok(answer
        .with(
            "validate_args_context",
            args.take("validate_args_context").unwrap_or_else(|| Map::new().into()),
        )
        .into())
}

/// A description may show a template as an example.
fn without_prose(spec: &Value) -> Value {
    let Some(options) = spec.as_map() else { return spec.clone() };
    let option = |option: &Value| {
        let Some(mut option) = option.as_map().cloned() else { return option.clone() };
        option.shift_remove("description");
        option.get_mut("options").into_iter().for_each(|inner| *inner = without_prose(inner));
        option.into()
    };
    options.iter().map(|(name, value)| (name.clone(), option(value))).collect::<Map>().into()
}

/// No error quotes a value, as a role's arguments are often secret.
fn check(spec: &Map, given: &Map, within: &str, errors: &mut Vec<String>) {
    let names_of = |name: String, option: &Value| {
        let aliases = option.get("aliases").map(one_or_many).unwrap_or_default();
        std::iter::once(name).chain(aliases.iter().map(Value::to_string)).collect::<Vec<_>>()
    };
    let (mut missing, mut known) = (Vec::new(), Vec::new());
    for (name, option) in spec {
        let names = names_of(name.to_string(), option);
        let (path, is_required) =
            (format!("{within}{name}"), option.get("required").and_then(Value::to_bool) == Some(true));
        match names.iter().find_map(|name| given.get(name.as_str())).or(option.get("default")) {
            None if is_required => missing.push(path),
            None => {}
            Some(Value::Null)
                if !is_required && option.get("default").is_none_or(|it| matches!(it, Value::Null)) => {}
            Some(value) => check_value(option, value, &path, errors),
        }
        known.extend(names);
    }
    let unknown: Vec<_> = given
        .keys()
        .map(ToString::to_string)
        .filter(|name| !known.contains(name))
        .map(|name| format!("{within}{name}"))
        .collect();
    let lists = [("required, and not given", missing), ("not in the specification", unknown)];
    errors.extend(
        lists
            .iter()
            .filter(|(_, names)| !names.is_empty())
            .map(|(what, names)| format!("{what}: {}", names.join(", "))),
    );
}

fn check_value(option: &Value, value: &Value, path: &str, errors: &mut Vec<String>) {
    let kind = option.get("type").map_or_else(|| "str".to_owned(), Value::to_string);
    if !fits(&kind, value) {
        return errors.push(format!("{path} is a {}, which can't be read as {kind}", value.type_name()));
    }
    let items: Vec<Value> = match value {
        Value::Text(text) if kind == "list" => text.split(',').map(Value::from).collect(),
        Value::List(items) if kind == "list" => items.to_vec(),
        _ => vec![value.clone()],
    };
    let elements = option.get("elements").filter(|_| kind == "list").map(Value::to_string);
    for item in &items {
        if let Some(kind) = elements.as_ref().filter(|kind| !fits(kind, item)) {
            errors.push(format!("{path} holds a {}, which can't be read as {kind}", item.type_name()));
        } else if let Some(choices) = option
            .get("choices")
            .map(one_or_many)
            .filter(|choices| !choices.iter().any(|it| is_choice(it, item)))
        {
            let choices: Vec<_> = choices.iter().map(Value::to_string).collect();
            errors.push(format!("{path} must be one of: {}", choices.join(", ")));
        } else if let (Some(spec), Some(given)) =
            (option.get("options").and_then(Value::as_map), item.as_map())
        {
            check(spec, given, &format!("{path}."), errors);
        }
    }
}

/// An unquoted `yes` is a boolean by the time that it is compared with a choice of that spelling.
fn is_choice(choice: &Value, value: &Value) -> bool {
    let is_flag = matches!(choice, Value::Bool(_)) || matches!(value, Value::Bool(_));
    choice.to_string() == value.to_string() || (is_flag && choice.to_bool() == value.to_bool())
}

fn fits(kind: &str, value: &Value) -> bool {
    let number = || value.to_string().trim().parse::<f64>().ok();
    match kind {
        "raw" | "path" | "str" => true,
        "bool" => value.to_bool().is_some(),
        "int" => matches!(value, Value::Bool(_)) || number().is_some_and(|number| number.fract() == 0.0),
        "float" => matches!(value, Value::Bool(_)) || number().is_some(),
        "list" => !matches!(value, Value::Map(_) | Value::Null),
        "dict" => {
            value.as_map().is_some()
                || value.as_str().is_some_and(|text| text.starts_with('{') || text.contains('='))
        }
        "json" | "jsonarg" => matches!(value, Value::Text(_) | Value::List(_) | Value::Map(_)),
        "bytes" | "bits" => {
            value.to_string().trim().trim_end_matches(char::is_alphabetic).trim().parse::<f64>().is_ok()
        }
        _ => false,
    }
}
