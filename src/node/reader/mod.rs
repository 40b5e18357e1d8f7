//! The `Reader` over this machine's files.
//!
//! `local` defines the reader and finds the transcripts that its `scope` allows. `interface`
//! implements the trait, with one file for each of the larger operations. `outgoing` prepares the
//! updates that are pushed to an archive.

mod changes;
mod interface;
mod local;
mod memories;
mod outgoing;
mod parts;
mod scope;
mod search;

pub(crate) use local::LocalReader;
pub(super) use parts::NodeParts;
pub(super) use scope::Scope;
