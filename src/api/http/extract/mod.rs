//! The extractors through which handlers get their input.
//!
//! `authorise` has the extractors that check a caller's rights. The one for reading transcripts
//! gets its reader from `grant`, which serves MCP tools too and wraps it in an `audited_reader`.
//! `query` and `body` parse what the caller sent, and name the parameter or field at fault in their
//! errors.

mod audited_reader;
mod authorise;
mod body;
mod grant;
pub(super) mod query;

pub(super) use authorise::{NodeToAnswer, NodeToRead, NodeToWrite, OrgAdmin, ReadAccess};
pub(super) use body::{JsonBody, MAX_BODY_BYTES, read_json_bytes};
