//! Reads tar and zip files, and compares them with a directory.

mod read;
mod rules;
mod survey;

pub use read::{Archive, Kind, Member};
pub use rules::Rules;
pub use survey::{Placed, Unpacking};
