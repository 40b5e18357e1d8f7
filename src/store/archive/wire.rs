//! What a node sends, and what it is told. A node remembers nothing: the receipt says where to go on from.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{
    model::{Activity, Entry, ResponseUsage, Summary},
    support::time::Time,
};

/// Of a push, both as it is sent and once it is unpacked.
pub(crate) const PUSH_LIMIT: usize = 16 << 20;
/// A longer entry is shortened.
pub(crate) const STORED_ENTRY_LIMIT: usize = 4 << 20;
pub(crate) const TRANSCRIPTS_IN_A_PUSH: usize = 500;

#[derive(Serialize, Deserialize)]
pub(crate) struct Push {
    /// By the node's clock.
    pub sent: Time,
    /// Those of which it only asks what is stored.
    pub asks: Vec<String>,
    pub parts: Vec<Part>,
}

/// One transcript's news. It is stored whole or not at all.
#[derive(Serialize, Deserialize)]
pub(crate) struct Part {
    pub card: Card,
    pub edition: u64,
    /// The edition's total and mark as the node last heard them, unless it is new. If they have changed, nothing is stored.
    pub after: Option<(u64, String)>,
    /// Lets a node tell whether its file begins with the bytes that these entries came from.
    pub mark: String,
    pub entries: Vec<Entry>,
    pub responses: Vec<ResponseUsage>,
}

/// All of a transcript but its entries.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Card {
    pub summary: Summary,
    pub activity: Activity,
    /// Its top-level session, and where that started.
    pub top: String,
    pub top_cwd: Option<String>,
    /// The subagent that a call started, by the hash of the call's id. It is often known only after the call is stored.
    pub links: Vec<(u64, String)>,
}

pub(crate) type Receipt = BTreeMap<String, Stored>;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Stored {
    /// The one that was written last is last.
    pub editions: Vec<Edition>,
    pub removed: Option<Removal>,
}

/// One numbering of a transcript's entries. A file that is rewritten starts another.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Edition {
    pub number: u64,
    pub epoch: String,
    pub total: u64,
    pub mark: String,
    /// Where its first entry is in the feed.
    pub joined: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Removal {
    /// By an admin. Nothing of it is stored again.
    Deleted,
    /// By its age. It is stored again if it grows.
    Expired,
}

impl Stored {
    pub fn next_edition(&self) -> u64 {
        self.editions
            .iter()
            .map(|edition| edition.number + 1)
            .max()
            .unwrap_or(0)
    }
}
