//! `config.toml`, whose keys are the flags of `serve` and `gateway`.
//!
//! The file's settings become flags, which the argument parser then checks like any others. `file`
//! reads the settings, and `merge` chooses those that a command takes.

mod file;
mod merge;

pub(super) use merge::add_flags;
