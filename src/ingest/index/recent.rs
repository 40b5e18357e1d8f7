//! A list that keeps only its newest items, so that no transcript can make it large.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Recent<T, const MAX: usize>(VecDeque<T>);

impl<T, const MAX: usize> Default for Recent<T, MAX> {
    fn default() -> Self {
        Self(VecDeque::new())
    }
}

impl<T, const MAX: usize> Recent<T, MAX> {
    pub fn push(&mut self, item: T) {
        if self.0.len() == MAX {
            self.0.pop_front();
        }
        self.0.push_back(item);
    }

    /// Removes and returns the newest item that matches.
    pub fn take(&mut self, matches: impl Fn(&T) -> bool) -> Option<T> {
        self.0.remove(self.0.iter().rposition(matches)?)
    }

    pub fn newest_first(&self) -> impl Iterator<Item = &T> {
        self.0.iter().rev()
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }
}
