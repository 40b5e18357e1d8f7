//! What each session is doing now.
//!
//! `summaries` combines a transcript's index with what is known from outside its records: running
//! processes, separately stored titles, registrations and conflicts with other sessions. `monitor`
//! keeps those up to date.

mod conflicts;
mod monitor;
mod processes;
mod summaries;
mod titles;

pub(super) use monitor::start_monitor;
pub(super) use summaries::Summaries;
