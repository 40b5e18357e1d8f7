//! The agent programs that loggia reads: where each keeps its files, and what its records mean.
//!
//! Each harness is a module that implements [`Harness`] and is listed in `registry`. Nothing here
//! does I/O, and parsing a record cannot fail.

mod claude_code;
mod codex;
mod copilot_cli;
mod definition;
mod environment;
mod features;
mod gemini_cli;
mod identity;
mod json;
mod patch;
mod pi;
mod record;
mod registry;
mod tool_call;

pub(crate) use claude_code::CLAUDE_CODE;
pub(crate) use definition::Harness;
use environment::configured_folder;
pub(crate) use features::{DocumentFormat, FileFormat, Labels, LiveStatus, Origin, Segment};
pub(crate) use identity::Identity;
pub(crate) use record::{
    CallLink, Detail, Fact, Facts, Key, Part, Record, Rewind, TitleRank, TurnEvent,
};
#[cfg(test)]
pub(crate) use registry::ALL;
pub(crate) use registry::{canonical_runtime, for_root, for_runtime, roots, runtimes};
