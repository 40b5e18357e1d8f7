//! An edit, which is one file's part of what a tool call changes.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::support::json::{MaybeKnown, UnknownFields, keep_unknown_fields};

/// A change to one file.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(remote = "Self")]
pub(crate) struct Edit {
    /// The file's path, which is absolute if the records allow that.
    pub path: String,
    /// It is left out if the file was written whole, and it is unknown whether it existed.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<EditAction>)]
    pub action: Option<MaybeKnown<EditAction>>,
    /// The hunks of a unified diff. A hunk whose line numbers are unknown starts with a bare `@@`.
    pub patch: String,
    /// The number of lines that were added.
    pub added: u64,
    /// The number of lines that were removed. It is left out if the old content is unknown.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub removed: Option<u64>,
    /// If `patch` was shortened, its full size in bytes. The counts still cover all of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cut: Option<u64>,
    /// Fields from a newer node that this version does not know, kept so that they are passed on.
    #[serde(flatten, skip_deserializing)]
    #[schema(ignore)]
    pub unknown_fields: UnknownFields,
}
keep_unknown_fields!(Edit);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum EditAction {
    Create,
    Update,
    Delete,
}

impl Edit {
    /// A longer patch is cut, so that an edit never doubles the size of a very large entry.
    pub const MAX_PATCH_BYTES: usize = 1 << 20;

    /// Drops lines from the end of the patch until it has at most `max_bytes`.
    pub fn cut_patch(&mut self, max_bytes: usize) {
        cut_patch(&mut self.patch, &mut self.cut, max_bytes);
    }

    /// Adds a later change to the same file.
    pub fn append(&mut self, later: Self) {
        self.added += later.added;
        self.removed = self
            .removed
            .zip(later.removed)
            .map(|(own, more)| own + more);
        let full_size = |edit: &Self| edit.cut.unwrap_or(edit.patch.len() as u64);
        let is_cut = self.cut.or(later.cut).is_some();
        let size = full_size(self) + full_size(&later);
        if self.cut.is_none() {
            self.patch += &later.patch;
        }
        self.cut = is_cut.then_some(size);
        self.cut_patch(Self::MAX_PATCH_BYTES);
    }
}

/// Shortens a patch by whole lines, and notes its full size in `cut`.
pub(in crate::model) fn cut_patch(patch: &mut String, cut: &mut Option<u64>, max_bytes: usize) {
    if patch.len() > max_bytes {
        *cut = (*cut).max(Some(patch.len() as u64));
        let last_newline = memchr::memrchr(b'\n', &patch.as_bytes()[..max_bytes]);
        patch.truncate(last_newline.map_or(0, |at| at + 1));
    }
}
