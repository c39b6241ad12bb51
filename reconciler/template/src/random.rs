//! Random choices. With a seed, they are those that Python's `random` makes.

use num_bigint::BigUint;
use rand_mt::Mt;
use sha2::{Digest, Sha512};

use crate::{
    Marks, RenderError, Renderer, Value,
    error::{failed, failure},
};

pub struct Random(Box<Mt>);

impl Random {
    /// Without a seed, or with a null one, the choices differ each time and the render is volatile.
    pub fn new(seed: Option<&Value>, renderer: &Renderer) -> Result<Self, RenderError> {
        let seed = match seed.map(Value::unmarked) {
            None | Some(Value::Null) => {
                renderer.mark(Marks::VOLATILE);
                let mut bytes = [0; 64];
                getrandom::fill(&mut bytes).map_err(failure)?;
                BigUint::from_bytes_be(&bytes)
            }
            Some(Value::Int(number)) => number.unsigned_abs().into(),
            Some(Value::Big(number)) => number.magnitude().clone(),
            Some(Value::Bool(flag)) => u8::from(*flag).into(),
            Some(Value::Float(number)) if number.fract() == 0.0 => (number.abs() as u64).into(),
            Some(Value::Text(text)) => {
                BigUint::from_bytes_be(&[text.as_bytes(), &Sha512::digest(&**text)].concat())
            }
            Some(other) => {
                return Err(failed!("a seed must be text or an integer, not '{}'", other.type_name()));
            }
        };
        let mut key = seed.to_u32_digits();
        key.resize(key.len().max(1), 0);
        Ok(Self(Box::new(Mt::new_with_key(key))))
    }

    /// A number under `limit`, or 0 if there is none.
    pub fn below(&mut self, limit: usize) -> usize {
        let bits = usize::BITS - limit.leading_zeros();
        let mut draw = || match bits {
            ..=32 => u64::from(self.0.next_u32()) >> (32 - bits),
            _ => u64::from(self.0.next_u32()) | u64::from(self.0.next_u32() >> (64 - bits)) << 32,
        };
        std::iter::repeat_with(|| draw() as usize).find(|number| *number < limit.max(1)).unwrap_or_default()
    }
}
