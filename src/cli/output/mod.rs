//! What commands print for a person or a script.
//!
//! Transcript text is untrusted, so these functions remove its control characters before it reaches
//! a terminal. `text` has the basic helpers, which `table`, `sessions`, `entry` and `progress` build
//! on. `pipe` notices that nobody is reading the output, and `browser` opens the dashboard.

mod browser;
mod entry;
mod pipe;
mod progress;
mod sessions;
mod spool;
mod table;
mod text;

pub(super) use browser::{open_in_browser, sign_in_link};
pub(super) use entry::{LongOutput, print_entry};
pub(super) use pipe::{is_closed_pipe, stdout_closed};
pub(super) use progress::show_indexing_progress;
pub(super) use sessions::SessionTable;
pub(super) use spool::print_spooled;
pub(super) use table::{Cell, print_table};
pub(super) use text::{
    count_with_noun, local_time, print_json, print_notice, report_unreachable, report_unreadable,
    sanitized_line, truncate_to_width,
};
