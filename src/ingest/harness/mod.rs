//! The agent programs that loggia reads: where each keeps its files, and what its records mean.
//!
//! Each harness is a folder that implements [`Harness`] and is listed in `registry`. Nothing here
//! does I/O, and parsing a record cannot fail. The folders all have the same shape:
//!
//! - `mod.rs` says where the harness's files are, and which optional `features` it has.
//! - `schema.rs` lists the fields that are read from its records, using the types in `json`.
//! - `records.rs` turns each of its records into a [`Record`], which holds entries and facts.
//! - `hooks.rs` reads its hooks' payloads, and says where its `settings` are.
//!
//! The other files here are shared by the harnesses: `tool_call` and `patch` build entries for tool
//! calls, `edits` says what those change, `text` inspects their output, `markup` reads injected
//! tags, `request` describes a call that waits for a person, and `environment` finds a harness's
//! folder.

mod claude_code;
mod codex;
mod condition;
mod copilot_cli;
mod daemon;
mod definition;
mod detail;
mod edits;
mod environment;
mod fact;
mod features;
mod gemini_cli;
mod hooks;
mod identity;
mod json;
mod key;
mod lineage;
mod markup;
mod patch;
mod pi;
mod record;
mod registry;
mod request;
mod settings;
mod text;
mod tool_call;

pub(crate) use claude_code::{CLAUDE_CODE, session_path as claude_code_session_path};
pub(crate) use condition::{Condition, Situation};
pub(crate) use daemon::{Daemon, DaemonEvent, DaemonProtocol};
pub(crate) use definition::Harness;
pub(crate) use detail::Detail;
pub(crate) use edits::{RecordedEdits, asked_edits};
use environment::{configured_folder, expand_home};
pub(crate) use fact::{Fact, Facts, ModelUsage, Rewind, RunningUsage, TitleRank, TurnEvent};
pub(crate) use features::{
    ConvertedDocument, DocumentFormat, FileFormat, Labels, LiveStatus, Origin, PidFiles, Segment,
    WriterLocks,
};
pub(crate) use hooks::{AnswerSign, HookCall, HookEvent, Hooks, Prompt};
pub(crate) use identity::Identity;
pub(crate) use key::Key;
pub(crate) use lineage::Lineage;
pub(crate) use record::{CallLink, Part, Record};
pub(crate) use registry::{
    ALL, canonical_runtime, for_root, for_runtime, root_variables, roots, runtimes,
};
pub(crate) use request::{PERMISSION_NOTICE, argument_start, request_for_call, requested_argument};
pub(crate) use settings::{HookFormat, HookSetting, McpFormat, Settings, Setup, Shell};
