//! What each session is doing now.
//!
//! `summaries` combines a transcript's index with what is known from outside its records: its
//! `processes`, its open `prompts`, separately stored `titles`, registrations, and `conflicts` with
//! other sessions.
//!
//! That knowledge arrives in three ways. `monitor` polls the `status_files`, the `lock_files` and
//! the titles. `daemon` listens to a harness's daemon. `hook_receiver` takes each `hook_report`.
//! `attention` takes people's answers, and `start` connects these parts.

mod attention;
mod conflicts;
mod daemon;
mod hook_receiver;
mod hook_report;
mod lock_files;
mod monitor;
mod open_prompt;
mod process_store;
mod processes;
mod prompts;
mod start;
mod status_files;
mod summaries;
mod titles;

pub(crate) use attention::Attention;
pub(super) use daemon::Daemons;
pub(crate) use hook_receiver::{HookReceiver, PendingAnswer};
pub(crate) use hook_report::{HookReport, ReportedProcess};
pub(super) use start::{ActivityParts, ActivitySettings};
pub(super) use summaries::Summaries;
