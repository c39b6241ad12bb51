//! Most facts are the same on every host of a fleet, and are then held in memory once.

use std::sync::{Arc, OnceLock};

use moorline_template::{Map, Value};

/// The first facts that a run gathered.
#[derive(Default)]
pub(crate) struct Specimen(OnceLock<Value>);

impl Specimen {
    /// Leaves `facts` equal to what they were.
    pub fn share_with(&self, facts: &mut Value) {
        let model = self.0.get_or_init(|| facts.clone());
        share(facts, model);
    }
}

/// Returns whether all of `value` is now `model`. Unlike for `==`, the order of keys counts.
fn share(value: &mut Value, model: &Value) -> bool {
    let is_same = match (&mut *value, model) {
        (Value::Map(own), Value::Map(other)) => {
            Arc::ptr_eq(own, other) || share_entries(Arc::make_mut(own), other)
        }
        (Value::List(own), Value::List(other)) => {
            let pairs = Arc::make_mut(own).iter_mut().zip(other.iter());
            let shared = pairs.map(|(item, model)| usize::from(share(item, model))).sum::<usize>();
            shared == own.len() && shared == other.len()
        }
        (Value::Text(own), Value::Text(other)) => own == other,
        (Value::Null | Value::Bool(_) | Value::Int(_), Value::Null | Value::Bool(_) | Value::Int(_)) => {
            value == model
        }
        _ => false,
    };
    if is_same {
        *value = model.clone();
    }
    is_same
}

fn share_entries(own: &mut Map, other: &Map) -> bool {
    let mut is_same = own.len() == other.len();
    let entries = std::mem::take(own).into_iter().enumerate().map(|(position, (key, mut value))| {
        let Some((found_at, key, model)) = other.get_full(&key) else {
            is_same = false;
            return (key, value);
        };
        is_same &= share(&mut value, model) && found_at == position;
        (key.clone(), value)
    });
    *own = entries.collect();
    is_same
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_the_same_in_the_same_order_is_shared() {
        let parse = |text: &str| Value::from_json(serde_json::from_str(text).unwrap());
        let (specimen, mut first) = (Specimen::default(), parse(r#"{"a":{"x":1,"y":[1,"b"]},"n":"h1"}"#));
        specimen.share_with(&mut first);
        let cases = [
            (r#"{"a":{"x":1,"y":[1,"b"]},"n":"h2"}"#, true),
            (r#"{"a":{"y":[1,"b"],"x":1},"n":"h1"}"#, false),
            (r#"{"a":{"x":true,"y":[1,"b"]}}"#, false),
            (r#"{"a":{"x":1,"y":[1]}}"#, false),
            (r#"{"a":{"x":1,"y":[1,"b",2]}}"#, false),
            (r#"{"a":{"x":1,"z":[1,"b"]}}"#, false),
        ];
        for (text, is_shared) in cases {
            let mut facts = parse(text);
            specimen.share_with(&mut facts);
            let part = |facts: &Value| std::ptr::from_ref(facts.get("a").unwrap().as_map().unwrap());
            assert_eq!(
                (facts.to_json().to_string().as_str(), part(&facts) == part(&first)),
                (text, is_shared)
            );
        }
    }
}
