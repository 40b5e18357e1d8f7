//! Makes the edits of tool calls and their results, in the same way for every harness.
//!
//! `asked` reads what a call asks for from its input. `recorded` holds what a harness says that it
//! did. Neither makes a patch until an entry is shown, so indexing does not pay for them.

mod asked;
mod recorded;

pub(crate) use asked::asked_edits;
pub(super) use asked::{edits_in_input, paths_in_input};
pub(crate) use recorded::RecordedEdits;
pub(super) use recorded::edit_from_diff;
