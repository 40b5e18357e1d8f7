//! The edits that a harness recorded with a tool's result.

use crate::{
    ingest::harness::text::file_name,
    model::{Directory, Edit},
};

/// Makes the edits when they are wanted. A path that is not absolute only hints at the file.
pub(crate) struct RecordedEdits<'a>(Box<dyn FnOnce() -> Vec<Edit> + 'a>);

impl<'a> RecordedEdits<'a> {
    pub(in crate::ingest::harness) fn new(make: impl FnOnce() -> Vec<Edit> + 'a) -> Self {
        Self(Box::new(make))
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

fn common_suffix_length(first: &str, second: &str) -> usize {
    let [first, second] = [first, second].map(|path| path.rsplit(['/', '\\']));
    first.zip(second).take_while(|(a, b)| a == b).count()
}
