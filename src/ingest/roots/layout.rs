//! The fixed table of what may be opened under a root.

/// Patterns are paths within the root. A `*` stands for part of one name, at most twice in each.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Layout {
    pub runtime: &'static str,
    pub transcripts: &'static [&'static str],
    /// Files that are read for a transcript or a workspace: large output, notes and the like.
    pub side_files: &'static [&'static str],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum PathRole {
    Transcript,
    SideFile,
    /// On the way to one of those.
    Folder,
}

impl Layout {
    pub(super) fn role(&self, names: &[impl AsRef<str>]) -> Option<PathRole> {
        let plain = |name: &str| !matches!(name, "" | "." | "..") && !name.contains(['/', '\0']);
        if !names.iter().all(|name| plain(name.as_ref())) {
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
            let mut steps = pattern.split('/');
            if names
                .iter()
                .all(|name| steps.next().is_some_and(|step| fits(step, name.as_ref())))
            {
                if steps.next().is_none() {
                    return Some(role);
                }
                found = Some(PathRole::Folder);
            }
        }
        found
    }

    pub(super) fn leads_to_transcripts(&self, names: &[&str]) -> bool {
        Self {
            side_files: &[],
            ..*self
        }
        .role(names)
            == Some(PathRole::Folder)
    }
}

pub(super) fn fits(step: &str, name: &str) -> bool {
    let Some((start, rest)) = step.split_once('*') else {
        return step == name;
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
    fn only_what_the_table_names_has_a_role() {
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
