//! The parts of `loggia setup`, which changes other programs' settings.
//!
//! `invocation` is how those programs are to run loggia, and `items` lists what goes into which
//! file. `json_file` and `toml_file` change a file's text, and `settings_file` reads and writes it.
//! `created` remembers which files and empty lists are loggia's own, and `own_file` notices
//! a user's change to a file that loggia wrote whole.

mod created;
mod invocation;
mod items;
mod json_file;
mod own_file;
mod settings_file;
mod toml_file;

pub(super) use created::Created;
pub(super) use invocation::{Invocation, MarkerFlag};
pub(super) use items::{Action, Item, hook_status};
