//! A change to one file, in the form that all harnesses share.
//!
//! `definition` is the type, `hunks` writes its patch, and `blame` matches patches to a file's lines.

mod blame;
mod definition;
mod hunks;

pub(crate) use blame::Blame;
pub(super) use definition::cut_patch;
pub(crate) use definition::{Edit, EditAction};
