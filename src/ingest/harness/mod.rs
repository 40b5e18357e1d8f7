//! The agent programs that loggia reads: where each keeps its files, and what its records mean.
//!
//! Each harness implements [`Harness`] and is listed in `registry`. Parsing a record does no I/O
//! and cannot fail. A small harness is one file, and a larger one is a folder of these:
//!
//! - `mod.rs` says where the harness's files are, and which optional `features` it has.
//! - `schema.rs` lists the fields that are read from its records, using the types in `json`.
//! - `records.rs` turns each of its records into a [`Record`], which holds entries and facts.
//! - `store.rs` makes records from a database or from files that change in place.
//! - `hooks.rs` reads its hooks' payloads, and says where its `settings` are.
//!
//! The other files here are shared by the harnesses: `tool_call` and `patch` build entries for tool
//! calls, `edits` says what those change, `text` inspects their output, `markup` reads injected
//! tags, `request` describes a call that waits for a person, and `environment` finds a harness's
//! folder. `content`, `tool_names` and `common_hooks` cover what many harnesses do alike. `store`
//! says how a store that changes in place becomes records, with help from `tables` and `document`.

mod claude_code;
mod cline;
mod codex;
mod common_hooks;
mod condition;
mod content;
mod continue_cli;
mod copilot_cli;
mod daemon;
mod definition;
mod detail;
mod document;
mod droid;
mod edits;
mod environment;
mod fact;
mod features;
mod gemini_cli;
mod goose;
mod hermes;
mod hooks;
mod identity;
mod json;
mod key;
mod kimi_code;
mod labels;
mod lineage;
mod markup;
mod mistral_vibe;
mod one_field;
mod openclaw;
mod opencode;
mod openhands;
mod patch;
mod pi;
#[cfg(any(test, fuzzing))]
pub(crate) mod properties;
mod qwen_code;
mod record;
mod registry;
mod request;
mod schema;
mod settings;
mod store;
mod tables;
mod text;
mod tool_call;
mod tool_names;

pub(crate) use claude_code::CLAUDE_CODE;
pub(crate) use condition::{Condition, Situation};
pub(crate) use daemon::{Daemon, DaemonEvent, DaemonProtocol};
pub(crate) use definition::Harness;
pub(crate) use detail::Detail;
pub(crate) use edits::{RecordedEdits, asked_edits};
use environment::{configured_folder, expand_home, folder_in};
pub(crate) use fact::{Fact, Facts, ModelUsage, Rewind, RunningUsage, TitleRank, TurnEvent};
pub(crate) use features::{
    ConvertedDocument, DocumentFormat, FileFormat, LiveStatus, Origin, PidFiles, Segment,
    WriterLocks,
};
pub(crate) use hooks::{AnswerSign, HookCall, HookEvent, Hooks, Prompt};
pub(crate) use identity::Identity;
pub(crate) use key::Key;
pub(crate) use labels::{Labels, Stop, TokenTotal};
pub(crate) use lineage::Lineage;
pub(crate) use record::{CallLink, Part, Record};
pub(crate) use registry::{
    ALL, canonical_runtime, for_root, for_runtime, root_variables, roots, runtimes,
    runtimes_shared_by_default,
};
pub(crate) use request::{PERMISSION_NOTICE, argument_start, request_for_call, requested_argument};
pub(crate) use settings::{HookFormat, HookSetting, McpFormat, Settings, Setup, Shell};
pub(crate) use store::{Cursor, DatabaseFormat, FileSetFormat, RecordSink};
pub(crate) use tables::{RowValues, Tables};
