//! The list of files that may be opened under a root.

use crate::support::platform::is_plain_name;

/// Patterns for the paths of a harness's files, relative to its root.
///
/// A `*` matches any part of one file or folder name. Each name may have at most two.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Layout {
    /// The harness's name in the API, such as `claude-code`.
    pub runtime: &'static str,
    pub transcripts: &'static [&'static str],
    /// Files that are read for a transcript or a workspace: large output, notes and the like.
    pub side_files: &'static [&'static str],
}

/// What a layout says that a path is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum PathRole {
    Transcript,
    SideFile,
    /// A folder that may have transcripts or side files below it.
    Folder,
}

impl Layout {
    /// Returns the role of the path with these components, or `None` if it may not be opened.
    pub(super) fn role(&self, names: &[impl AsRef<str>]) -> Option<PathRole> {
        if !names.iter().all(|name| is_plain_name(name.as_ref())) {
            return None;
        }
        let transcripts = self
            .transcripts
            .iter()
            .map(|pattern| (pattern, PathRole::Transcript));
        let side_files = self
            .side_files
            .iter()
            .map(|pattern| (pattern, PathRole::SideFile));
        let mut found = None;
        for (pattern, role) in transcripts.chain(side_files) {
            let mut name_patterns = pattern.split('/');
            let matches_so_far = names.iter().all(|name| {
                name_patterns
                    .next()
                    .is_some_and(|pattern| name_matches(pattern, name.as_ref()))
            });
            if !matches_so_far {
                continue;
            }
            if name_patterns.next().is_none() {
                return Some(role);
            }
            found = Some(PathRole::Folder);
        }
        found
    }

    pub(super) fn leads_to_transcripts(&self, names: &[&str]) -> bool {
        let transcripts_only = Self {
            side_files: &[],
            ..*self
        };
        transcripts_only.role(names) == Some(PathRole::Folder)
    }
}

/// Returns whether one file or folder name matches one component of a pattern.
pub(super) fn name_matches(pattern: &str, name: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else {
        return pattern == name;
    };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inner = name
        .strip_prefix(start)
        .and_then(|name| name.strip_suffix(end));
    inner.is_some_and(|inner| inner.contains(middle))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_paths_that_match_a_pattern_have_a_role() {
        let layout = Layout {
            runtime: "",
            transcripts: &["*/run-*.jsonl"],
            side_files: &["*/notes/*.md"],
        };
        assert_eq!(
            layout.role(&["a", "run-1.jsonl"]),
            Some(PathRole::Transcript)
        );
        assert_eq!(
            layout.role(&["a", "notes", "b.md"]),
            Some(PathRole::SideFile)
        );
        assert_eq!(layout.role(&["a", "notes"]), Some(PathRole::Folder));
        for names in [
            &["a", "key.json"][..],
            &["..", "run-1.jsonl"],
            &["a", "notes", "../../b.md"],
            &["/etc", "notes"],
            &["a", "notes", "b.md", "c"],
        ] {
            assert_eq!(layout.role(names), None, "{names:?}");
        }
    }
}
