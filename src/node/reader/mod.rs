//! The `Reader` over this machine's files.
//!
//! `local` defines the reader, which holds the node's `parts` and finds the transcripts that its
//! `scope` allows. `interface` implements the trait, and hands each larger operation to a file of
//! its own: `list`, `pages`, `records`, `changes`, `search`, `review`, `usage` and `memories`.
//! `sessions` keeps the index through which they find transcripts. `projects` groups worktrees, and
//! `outgoing` prepares the updates that are pushed to an archive.

mod changes;
mod interface;
mod latest;
mod list;
mod local;
mod memories;
mod outgoing;
mod pages;
mod parts;
mod projects;
mod records;
mod review;
mod scope;
mod search;
mod sessions;
mod usage;

pub(crate) use local::LocalReader;
pub(super) use parts::NodeParts;
pub(super) use scope::Scope;
pub(super) use sessions::Sessions;
