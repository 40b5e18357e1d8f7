//! The edits that a harness recorded with a tool's result.

use crate::{
    ingest::harness::{json::Field, text::file_name},
    model::{Directory, Edit, EditAction},
};

/// Makes the edits when they are wanted. A path that is not absolute only hints at the file.
pub(crate) struct RecordedEdits<'a>(Box<dyn FnOnce() -> Vec<Edit> + 'a>);

impl<'a> RecordedEdits<'a> {
    pub(in crate::ingest::harness) fn new(make: impl FnOnce() -> Vec<Edit> + 'a) -> Self {
        Self(Box::new(make))
    }

    /// Holds the edit of a unified diff of one file. `path` may be absent, or only a hint.
    pub(in crate::ingest::harness) fn from_diff(path: Field<'a>, diff: Field<'a>) -> Self {
        Self::new(move || {
            Vec::from_iter(edit_from_diff(&path.str_or_empty(), &diff.str_or_empty()))
        })
    }

    pub fn make(self) -> Vec<Edit> {
        self.0()
    }

    /// Gives each recorded edit that lacks an absolute path the path that its call asked for. If one
    /// cannot be matched, none is kept, so that the call's own edits count.
    pub fn take_paths_from_call(recorded: &mut Vec<Edit>, asked: &[Edit]) {
        for edit in recorded.iter_mut() {
            if Directory::new(&edit.path).is_absolute() {
                continue;
            }
            let same_name = asked
                .iter()
                .filter(|asked| file_name(&asked.path) == file_name(&edit.path));
            let best = same_name.max_by_key(|asked| common_suffix_length(&asked.path, &edit.path));
            match (best, asked) {
                (Some(call), _) | (None, [call]) => edit.path.clone_from(&call.path),
                _ => return recorded.clear(),
            }
        }
    }
}

/// Returns the edit of a unified diff of one file, unless it has no hunks.
pub(in crate::ingest::harness) fn edit_from_diff(path: &str, diff: &str) -> Option<Edit> {
    let mut edit = Edit::new(path, EditAction::Update);
    edit.push_hunks(diff);
    if edit.patch.starts_with("@@ -0,0 ") || edit.patch.starts_with("@@ -1,0 ") {
        edit.action = Some(EditAction::Create.into());
    }
    Some(edit).filter(|edit| !edit.patch.is_empty())
}

fn common_suffix_length(first: &str, second: &str) -> usize {
    let [first, second] = [first, second].map(|path| path.rsplit(['/', '\\']));
    first.zip(second).take_while(|(a, b)| a == b).count()
}
