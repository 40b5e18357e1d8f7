//! Finds, for each line of a file as it is now, the newest edit that added its text.
//!
//! Edits are matched by text, since the file has also been changed in ways that no transcript shows.

use std::collections::HashMap;

use super::hunks::BARE_HEADER;

/// A line with fewer letters and digits than this, such as a brace or `else`, could be anyone's.
const MIN_DISTINCTIVE_CHARACTERS: usize = 5;
/// How many lines on each side are compared, to choose between lines that have the same text.
const NEIGHBOURS: isize = 3;
/// A text that is in the file more often than this counts as plain, which bounds the work.
const MAX_EQUAL_LINES: usize = 100;
/// A shorter piece of a line is found in other lines too easily.
const MIN_FRAGMENT_BYTES: usize = 8;

/// Give it the patches from the newest to the oldest. `T` identifies an edit.
pub(crate) struct Blame<'a, T> {
    /// Lines are compared without the white space around them, which formatters and diffs change.
    lines: Vec<&'a str>,
    /// Where each distinctive text occurs.
    places: HashMap<&'a str, Vec<usize>>,
    credits: Vec<Option<T>>,
}

/// One line of the text that a hunk leaves in the file.
struct HunkLine<'a> {
    text: &'a str,
    is_added: bool,
}

struct Hunk<'a> {
    lines: Vec<HunkLine<'a>>,
    /// A hunk with no line numbers may start and end in the middle of a line.
    may_hold_fragments: bool,
}

fn is_distinctive(text: &str) -> bool {
    let letters = text.chars().filter(|character| character.is_alphanumeric());
    letters.count() >= MIN_DISTINCTIVE_CHARACTERS
}

impl<'a, T: Clone> Blame<'a, T> {
    pub fn new(text: &'a str) -> Self {
        let lines: Vec<_> = text.lines().map(str::trim).collect();
        let mut places: HashMap<_, Vec<_>> = HashMap::new();
        for (index, line) in lines.iter().enumerate() {
            if is_distinctive(line) {
                places.entry(*line).or_default().push(index);
            }
        }
        Self {
            credits: vec![None; lines.len()],
            lines,
            places,
        }
    }

    /// Credits `edit` with the lines that the patch added, unless a newer edit has them.
    pub fn add(&mut self, patch: &str, edit: &T) {
        for hunk in parse_hunks(patch) {
            let mut is_placed = vec![false; hunk.lines.len()];
            // A line whose text is in the file only once is the surest start, so those go first.
            for find_place in [Self::only_place, Self::best_place] {
                for index in (0..hunk.lines.len()).filter(|&index| hunk.lines[index].is_added) {
                    if !is_placed[index]
                        && let Some(place) = find_place(self, &hunk, index)
                    {
                        self.credit_run(&hunk, (index, place), &mut is_placed, edit);
                    }
                }
            }
        }
    }

    /// Returns each line's edit, in the order of the lines.
    pub fn finish(self) -> Vec<Option<T>> {
        self.credits
    }

    /// Credits one line, and the added lines that adjoin it in both the hunk and the file. That is
    /// the only way in which a plain line is credited.
    fn credit_run(&mut self, hunk: &Hunk, start: (usize, usize), is_placed: &mut [bool], edit: &T) {
        let mut pending = vec![start];
        while let Some((index, place)) = pending.pop() {
            if !hunk.lines[index].is_added || std::mem::replace(&mut is_placed[index], true) {
                continue;
            }
            self.credits[place].get_or_insert_with(|| edit.clone());
            pending.extend(
                [-1, 1]
                    .into_iter()
                    .filter_map(|step| self.matching_neighbour(hunk, index, place, step)),
            );
        }
    }

    fn only_place(&self, hunk: &Hunk, index: usize) -> Option<usize> {
        let text = hunk.lines[index].text;
        let is_at_edge = index == 0 || index + 1 == hunk.lines.len();
        match self.places.get(text).map(Vec::as_slice) {
            Some([only]) => Some(*only),
            None if hunk.may_hold_fragments && is_at_edge => self.only_line_containing(text),
            _ => None,
        }
    }

    /// Chooses among equal lines the one whose distinctive neighbours agree best with the hunk. If
    /// none has such a neighbour, the line could be any of them.
    fn best_place(&self, hunk: &Hunk, index: usize) -> Option<usize> {
        let places = self
            .places
            .get(hunk.lines[index].text)
            .filter(|places| places.len() <= MAX_EQUAL_LINES)?;
        let agreement = |place| {
            let steps = (-NEIGHBOURS..=NEIGHBOURS).filter(|step| *step != 0);
            let neighbours =
                steps.filter_map(|step| self.matching_neighbour(hunk, index, place, step));
            neighbours
                .filter(|(_, place)| is_distinctive(self.lines[*place]))
                .count()
        };
        let ranked = places
            .iter()
            .map(|&place| (agreement(place), self.credits[place].is_none(), place));
        ranked
            .max()
            .filter(|(agreement, ..)| *agreement > 0)
            .map(|(.., place)| place)
    }

    /// Moves by `step` in both the hunk and the file, if they have the same text there.
    fn matching_neighbour(
        &self,
        hunk: &Hunk,
        index: usize,
        place: usize,
        step: isize,
    ) -> Option<(usize, usize)> {
        let (index, place) = (
            index.checked_add_signed(step)?,
            place.checked_add_signed(step)?,
        );
        (hunk.lines.get(index)?.text == *self.lines.get(place)?).then_some((index, place))
    }

    fn only_line_containing(&self, fragment: &str) -> Option<usize> {
        if fragment.len() < MIN_FRAGMENT_BYTES || !is_distinctive(fragment) {
            return None;
        }
        let mut places =
            (0..self.lines.len()).filter(|&place| self.lines[place].contains(fragment));
        places.next().filter(|_| places.next().is_none())
    }
}

fn parse_hunks(patch: &str) -> Vec<Hunk<'_>> {
    let mut hunks = Vec::new();
    for line in patch.lines() {
        if line.starts_with(BARE_HEADER) {
            hunks.push(Hunk {
                lines: Vec::new(),
                may_hold_fragments: line == BARE_HEADER,
            });
        } else if let Some((sign @ ("+" | " "), text)) = line.split_at_checked(1)
            && let Some(hunk) = hunks.last_mut()
        {
            hunk.lines.push(HunkLine {
                text: text.trim(),
                is_added: sign == "+",
            });
        }
    }
    hunks
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns, for each line, the index of its patch as a digit, or else a dot.
    fn blame(text: &str, newest_first: &[&str]) -> String {
        let mut blame = Blame::new(text);
        for (digit, patch) in ('0'..).zip(newest_first) {
            blame.add(patch, &digit);
        }
        blame
            .finish()
            .iter()
            .map(|digit| digit.unwrap_or('.'))
            .collect()
    }

    #[test]
    fn a_blank_line_or_a_brace_is_credited_only_beside_the_edits_own_lines() {
        let file = "fn by_hand() {\n}\n\nfn added() {\n\n}\n\n}\n";
        assert_eq!(blame(file, &["@@\n+fn added() {\n+\n+}\n"]), "...000..");
        assert_eq!(blame(file, &["@@\n+}\n+\n"]), "........");
    }

    #[test]
    fn the_newest_edit_wins_and_context_is_not_credited() {
        let patches = [
            "@@\n first line\n+second line\n",
            "@@\n+second line\n+third line\n",
        ];
        assert_eq!(
            blame("first line\n\tsecond line\nthird line\n", &patches),
            ".01"
        );
    }

    #[test]
    fn equal_lines_are_told_apart_by_their_neighbours() {
        let file = "def first():\n  return None\n\n\n\n\ndef second():\n  return None\n";
        assert_eq!(
            blame(file, &["@@\n def second():\n+  return None\n"]),
            ".......0"
        );
    }

    #[test]
    fn a_common_line_is_not_credited_without_its_neighbours() {
        let file = "def first():\n  return None\n\ndef second():\n  return None\n\n";
        assert_eq!(
            blame(file, &["@@\n+def removed():\n+  return None\n+\n"]),
            "......"
        );
        let many = format!("header line\n{}", "equal line\n".repeat(50_000));
        let patch = format!("@@\n+{}", many.replace('\n', "\n+"));
        assert_eq!(blame(&many, &[&patch]), "0".repeat(50_001));
    }

    #[test]
    fn a_piece_of_a_line_is_credited_only_if_one_line_has_it() {
        let patch = ["@@\n-price\n+price * quantity\n"];
        assert_eq!(blame("total = price * quantity\nother\n", &patch), "0.");
        assert_eq!(
            blame("a = price * quantity\nb = price * quantity\n", &patch),
            ".."
        );
    }
}
