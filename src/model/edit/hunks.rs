//! Makes an edit from what a harness records: old and new text, a whole file, or a diff.

use std::time::{Duration, Instant};

use similar::{
    ChangeTag, DiffOp,
    algorithms::{Capture, Compact, IdentifyDistinct, Replace, myers},
    group_diff_ops,
    udiff::UnifiedHunkHeader,
};

use super::{Edit, EditAction};

const CONTEXT_LINES: usize = 3;
/// After this long the comparison settles for a diff that is correct but not the smallest.
const COMPARISON_TIMEOUT: Duration = Duration::from_millis(200);
/// Comparing takes memory for each line, so longer texts count as replaced whole.
const MAX_COMPARED_BYTES: usize = 4 << 20;
/// The header of a hunk whose place in its file is unknown.
pub(super) const BARE_HEADER: &str = "@@";

impl Edit {
    /// Returns an edit with an empty patch, to which lines can be added.
    pub fn new(path: impl Into<String>, action: EditAction) -> Self {
        Self {
            path: path.into(),
            action: Some(action.into()),
            removed: Some(0),
            ..Self::default()
        }
    }

    /// Returns the edit that makes a new file.
    pub fn creation(path: impl Into<String>, content: &str) -> Self {
        let mut edit = Self::new(path, EditAction::Create);
        edit.push_hunk(
            &format!("@@ -0,0 +1,{} @@", content.lines().count()),
            "",
            content,
        );
        edit
    }

    /// Returns the edit that writes a whole file, which may or may not have existed.
    pub fn overwrite(path: impl Into<String>, content: &str) -> Self {
        Self {
            action: None,
            removed: None,
            ..Self::creation(path, content)
        }
    }

    /// Returns the edit that deletes a file, whose content may be unknown.
    pub fn deletion(path: impl Into<String>, content: Option<&str>) -> Self {
        let mut edit = Self::new(path, EditAction::Delete);
        match content {
            Some(old) => edit.push_hunk(&format!("@@ -1,{} +0,0 @@", old.lines().count()), old, ""),
            None => edit.removed = None,
        }
        edit
    }

    /// Returns the edit that turns one whole content of a file into another.
    pub fn between_files(path: impl Into<String>, old: &str, new: &str) -> Self {
        Self::comparing(path, old, new, |header| header.to_string())
    }

    /// Returns the edit that replaces a piece of text at an unknown place in a file.
    pub fn replacement(path: impl Into<String>, old: &str, new: &str) -> Self {
        Self::comparing(path, old, new, |_| BARE_HEADER.into())
    }

    fn comparing(
        path: impl Into<String>,
        old: &str,
        new: &str,
        write_header: fn(UnifiedHunkHeader) -> String,
    ) -> Self {
        let mut edit = Self::new(path, EditAction::Update);
        if old.len() + new.len() > MAX_COMPARED_BYTES {
            edit.push_hunk(BARE_HEADER, old, new);
            return edit;
        }
        // Line endings are left out, so a last line is the same with or without its newline.
        let [old, new] = [old, new].map(|text| Vec::from_iter(text.lines()));
        for hunk in group_diff_ops(compare_lines(&old, &new), CONTEXT_LINES) {
            edit.push_line("", &write_header(UnifiedHunkHeader::new(&hunk)));
            for change in hunk
                .iter()
                .flat_map(|operation| operation.iter_changes(&old, &new))
            {
                let sign = match change.tag() {
                    ChangeTag::Equal => " ",
                    ChangeTag::Delete => "-",
                    ChangeTag::Insert => "+",
                };
                edit.push_line(sign, change.value());
            }
        }
        edit
    }

    /// Returns the edits of a change that may also rename its file. The old name counts as deleted,
    /// and the changed lines belong to the new one.
    pub fn moved_to(self, destination: Option<&str>) -> Vec<Self> {
        let Some(destination) = destination else {
            return vec![self];
        };
        let deletion = Self::new(&self.path, EditAction::Delete);
        let creation = Self {
            path: destination.into(),
            action: Some(EditAction::Create.into()),
            ..self
        };
        vec![deletion, creation]
    }

    /// Adds the hunks of a unified diff of one file, leaving out whatever comes before the first.
    pub fn push_hunks(&mut self, diff: &str) {
        for line in diff
            .lines()
            .skip_while(|line| !line.starts_with(BARE_HEADER))
        {
            self.push_diff_line(line);
        }
    }

    /// Adds one line of a unified diff: a hunk's header, or a line with its sign.
    pub fn push_diff_line(&mut self, line: &str) {
        match line.split_at_checked(1) {
            Some((sign @ ("+" | "-" | " "), text)) => self.push_line(sign, text),
            // Some programs write an empty line of context without its space.
            None if line.is_empty() => self.push_line(" ", ""),
            _ if line.starts_with(BARE_HEADER) => self.push_line("", line),
            // Remarks such as "\ No newline at end of file" are not lines of the file.
            _ => {}
        }
    }

    fn push_hunk(&mut self, header: &str, removed: &str, added: &str) {
        if removed.is_empty() && added.is_empty() {
            return;
        }
        self.push_line("", header);
        removed.lines().for_each(|line| self.push_line("-", line));
        added.lines().for_each(|line| self.push_line("+", line));
    }

    /// Counts the line, and writes it unless the patch is full.
    fn push_line(&mut self, sign: &str, text: &str) {
        self.added += u64::from(sign == "+");
        if let Some(removed) = &mut self.removed {
            *removed += u64::from(sign == "-");
        }
        let text = text.trim_end_matches('\r');
        let size = sign.len() + text.len() + "\n".len();
        if self.cut.is_none() && self.patch.len() + size <= Self::MAX_PATCH_BYTES {
            self.patch.extend([sign, text, "\n"]);
        } else {
            *self.cut.get_or_insert(self.patch.len() as u64) += size as u64;
        }
    }
}

/// Calls the algorithm directly, because `similar::TextDiff` compiles every one that it offers.
fn compare_lines(old: &[&str], new: &[&str]) -> Vec<DiffOp> {
    let mut capture = Compact::new(Replace::new(Capture::new()), old, new);
    let deadline = Some(Instant::now() + COMPARISON_TIMEOUT);
    // Each distinct line gets a number, which is faster to compare.
    let numbered = IdentifyDistinct::<u32>::new(old, 0..old.len(), new, 0..new.len());
    let Ok(()) = myers::diff_deadline(
        &mut capture,
        numbered.old_lookup(),
        numbered.old_range(),
        numbered.new_lookup(),
        numbered.new_range(),
        deadline,
    );
    capture.into_inner().into_inner().into_ops()
}

#[cfg(test)]
mod tests {
    use proptest::{
        prelude::*,
        test_runner::{Config, RngSeed},
    };

    use super::*;

    /// Applies numbered hunks to the lines of a file.
    fn apply(old: &[String], patch: &str) -> Vec<String> {
        let (mut new, mut next) = (Vec::new(), 0);
        for line in patch.lines() {
            if let Some(header) = line.strip_prefix("@@ -") {
                let range = header.split(' ').next().unwrap();
                let (start, count) = range.split_once(',').unwrap_or((range, "1"));
                let start = start.parse::<usize>().unwrap() - usize::from(count != "0");
                new.extend_from_slice(&old[next..start]);
                next = start;
                continue;
            }
            let (sign, text) = line.split_at(1);
            if sign != "+" {
                assert_eq!(old[next], text);
                next += 1;
            }
            if sign != "-" {
                new.push(text.into());
            }
        }
        [&new, &old[next..]].concat()
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(16), failure_persistence: None, ..Config::default() })]

        #[test]
        fn a_patch_turns_the_old_file_into_the_new(
            old in prop::collection::vec("[a@+é-]{0,2}", 0..30),
            new in prop::collection::vec("[a@+é-]{0,2}", 0..30),
        ) {
            let text = |lines: &[String], ending| lines.iter().map(|line| format!("{line}{ending}")).collect::<String>();
            let edit = Edit::between_files("a", &text(&old, "\r\n"), &text(&new, "\n"));
            prop_assert_eq!(&apply(&old, &edit.patch), &new);
            prop_assert_eq!(old.len() as u64 + edit.added - edit.removed.unwrap(), new.len() as u64);

            let mut read_back = Edit::new("a", EditAction::Update);
            read_back.push_hunks(&format!("--- a\n+++ a\n{}", edit.patch));
            prop_assert_eq!((read_back.patch, read_back.added), (edit.patch, edit.added));
        }
    }

    #[test]
    fn a_patch_that_is_too_long_is_cut_and_still_counted() {
        let edit = Edit::creation("a", &"123456789\n".repeat(200_000));
        assert!(edit.patch.len() <= Edit::MAX_PATCH_BYTES && edit.patch.ends_with("9\n"));
        assert_eq!((edit.added, edit.cut), (200_000, Some(2_200_021)));
    }
}
