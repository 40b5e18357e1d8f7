//! A page, which is a run of entries with the positions that a caller needs to read on.

use std::{borrow::Cow, collections::BTreeSet, sync::Arc};

use serde::{Deserialize, Serialize, Serializer};
use serde_json::value::RawValue;
use utoipa::ToSchema;

use super::{Entry, is_default};

/// The maximum size of a page's JSON, in bytes.
pub(crate) const MAX_PAGE_BYTES: usize = 1_000_000;
/// The maximum size of one entry in a page, in bytes. A larger entry is shortened.
pub(crate) const MAX_ENTRY_BYTES: usize = 256 << 10;
/// The bytes that are reserved for all fields of a page other than `lines`.
pub(super) const ENVELOPE_BYTES: usize = 320;
/// The epoch of the page that is served while there is no transcript to read.
const EMPTY_EPOCH: &str = "0";

/// An entry's JSON, which all readers of the entry share, and its position in the transcript or
/// feed.
#[derive(Clone, Debug)]
pub(crate) struct EncodedEntry {
    pub position: u64,
    pub json: Arc<RawValue>,
}

impl EncodedEntry {
    /// Returns the size of the JSON with the comma that follows it.
    pub(super) fn bytes_in_page(&self) -> usize {
        self.json.get().len() + 1
    }

    /// Returns the id of the entry's transcript. Another program's entry may have none.
    fn session(&self) -> Option<Cow<'_, str>> {
        #[derive(Deserialize)]
        struct Fields {
            session: Option<String>,
        }
        let json = self.json.get();
        // loggia's own entries start with these two fields, so the rest need not be parsed.
        let at_start = || {
            let rest = json
                .strip_prefix(r#"{"n":"#)?
                .trim_start_matches(|digit: char| digit.is_ascii_digit());
            let (id, _) = rest.strip_prefix(r#","session":""#)?.split_once('"')?;
            (!id.contains('\\')).then_some(Cow::Borrowed(id))
        };
        at_start().or_else(|| {
            serde_json::from_str::<Fields>(json)
                .ok()?
                .session
                .map(Cow::Owned)
        })
    }
}

impl Serialize for EncodedEntry {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.json.serialize(serializer)
    }
}

/// A run of entries from a transcript or a feed.
#[derive(Clone, Debug, Default, Serialize, ToSchema)]
pub(crate) struct Page {
    /// The harness that wrote the entries, such as `claude-code`.
    pub runtime: String,
    /// False for a runtime that loggia cannot read.
    pub supported: bool,
    /// The entries, oldest first.
    #[schema(value_type = Vec<Entry>)]
    pub lines: Vec<EncodedEntry>,
    /// The position after the last entry that the page covers. Pass it as the next `since`.
    pub cursor: u64,
    /// True if there are more entries: newer ones if `since` was given, and otherwise older ones.
    pub more: bool,
    /// The position of the first entry that the page covers.
    pub start: u64,
    /// The position after the newest entry.
    pub total: u64,
    /// A value that changes whenever earlier positions stop being valid, for example because the
    /// file was rewritten.
    pub epoch: String,
    /// True if the caller's position is no longer valid, so this page starts again at 0.
    pub reset: bool,
    /// True until the session has ended.
    pub live: bool,
    /// True if some positions were skipped because their entries no longer exist.
    #[serde(skip_serializing_if = "is_default")]
    #[schema(required = false)]
    pub gap: bool,
}

impl Page {
    pub fn empty(runtime: &str, supported: bool) -> Self {
        Self {
            runtime: runtime.into(),
            supported,
            epoch: EMPTY_EPOCH.into(),
            live: supported,
            ..Self::default()
        }
    }

    /// Returns whether this is the page that is served while there is no transcript to read.
    pub(super) fn is_placeholder(&self) -> bool {
        self.epoch == EMPTY_EPOCH
    }

    /// Returns whether a caller who is waiting should be given this page now.
    pub fn has_updates(&self) -> bool {
        !self.lines.is_empty() || self.reset || self.gap
    }

    /// Returns the ids of the transcripts that the entries come from.
    pub fn sessions(&self) -> BTreeSet<String> {
        let mut ids: Vec<_> = self
            .lines
            .iter()
            .filter_map(EncodedEntry::session)
            .collect();
        // Neighbours nearly always share a transcript, so few ids are left to copy and sort.
        ids.dedup();
        ids.into_iter().map(Cow::into_owned).collect()
    }

    /// Returns an upper limit on the size of the page's JSON.
    pub fn max_json_bytes(&self) -> usize {
        ENVELOPE_BYTES
            + self
                .lines
                .iter()
                .map(EncodedEntry::bytes_in_page)
                .sum::<usize>()
    }

    pub fn to_json(&self) -> Vec<u8> {
        let mut json = Vec::with_capacity(self.max_json_bytes());
        serde_json::to_writer(&mut json, self).expect("a page is written to memory");
        json
    }
}
