//! Finds a module's parameter names by asking its `Deserialize` implementation.

use serde::de::value::MapDeserializer;
use serde::de::{DeserializeOwned, Deserializer, IntoDeserializer, Visitor};
use serde::forward_to_deserialize_any;

use super::Error;

pub(super) fn is_group(field: &str) -> bool {
    field.starts_with("..")
}

/// Every parameter that `T` accepts, aliases included.
pub(crate) fn parameters<T: DeserializeOwned>() -> Vec<&'static str> {
    let fields_of = |group| {
        let mut fields: &[&str] = &[];
        // A probe always ends in an error, once it has been told the names.
        T::deserialize(Probe { group, fields: &mut fields }).ok();
        fields
    };
    let expand = |field: &'static &'static str| {
        if is_group(field) { fields_of(Some(*field)) } else { std::slice::from_ref(field) }
    };
    fields_of(None).iter().flat_map(expand).copied().collect()
}

/// Notes the fields of a struct, or those of one group in it.
struct Probe<'a> {
    group: Option<&'static str>,
    fields: &'a mut &'static [&'static str],
}

impl<'de> Deserializer<'de> for Probe<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Error> {
        Err(Error::Other(String::new()))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        let Some(group) = self.group else {
            *self.fields = fields;
            return self.deserialize_any(visitor);
        };
        visitor.visit_map(MapDeserializer::new([(group, Probe { group: None, ..self })].into_iter()))
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit
        unit_struct seq tuple tuple_struct map enum identifier ignored_any
    }
}

impl IntoDeserializer<'_, Error> for Probe<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}
