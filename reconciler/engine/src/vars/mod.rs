//! Variables: layered, lazy, and never copied for a host or a task.

mod host;
mod magic;
mod play;
mod scope;
mod world;

pub use host::marks_of_fact;
pub(crate) use host::{holds_secret, is_hardware, is_setting, is_volatile};
pub(crate) use play::{Membership, PlayView};
pub(crate) use scope::Variables;
pub(crate) use world::World;
