//! Tests of rendering, through the public interface.

mod inspection;
mod limits;
mod plugins;
mod recorded;
mod support;
mod tracking;
