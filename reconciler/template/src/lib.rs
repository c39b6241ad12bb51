//! Values and Jinja, as Ansible evaluates them.

mod display;
mod json;
mod map;
mod marks;
mod origin;
mod source;
mod value;

pub use map::{Key, Map};
pub use marks::{Marked, Marks, Unknown};
pub use origin::Origin;
pub use source::Template;
pub use value::{Scope, Sealed, Text, Value};
