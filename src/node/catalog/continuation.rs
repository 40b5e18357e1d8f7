//! Decides where to go on in a transcript, given what an archive already has of it.
//!
//! An archive may hold several generations of a transcript, because a rewritten file starts a new
//! one. New entries continue the longest generation that the file still begins with.
//!
//! A generation that an earlier version of loggia sent may have other entries or token counts than
//! this version makes. An archive that accepts corrections gets them without repeating anything in
//! its feed or its usage. Any other archive keeps what it has until the transcript grows.

use std::io;

use crate::{
    ingest::{
        index::{Continuity, Fingerprint, IndexHeader, IndexTables},
        source::Records,
    },
    store::archive::StoredState,
};

/// A corrected ledger is sent in one piece, which must fit in a push.
const MAX_CORRECTED_RESPONSES: usize = 30_000;

pub(super) struct Continuation {
    /// The index of the stored generation to continue. With `None`, a new one starts at entry 0.
    pub generation: Option<usize>,
    /// How many of the entries an earlier version has already sent in its own numbering.
    pub already_sent: u64,
    pub step: Step,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Step {
    Send,
    /// Send every response too, in place of those that the archive has.
    SendAndReplaceUsage,
    /// Send only the metadata, and leave the generation as the earlier version made it.
    LeaveAsItIs,
}

/// A stored generation whose bytes the file still has.
struct Match {
    index: usize,
    total: u64,
    bytes: u64,
    continuity: Continuity,
}

pub(super) fn find(
    stored: &StoredState,
    numbering: u32,
    header: &IndexHeader,
    tables: &IndexTables,
    file: &Records,
) -> io::Result<Continuation> {
    let total = header.facts.total;
    let mut current: Option<Match> = None;
    let mut earlier: Option<Match> = None;
    for (index, generation) in stored.generations.iter().enumerate() {
        let Some((fingerprint, then)) = Fingerprint::from_text(&generation.fingerprint) else {
            continue;
        };
        let continuity = header.continuity(&fingerprint, then, numbering, file)?;
        if continuity == Continuity::Unrelated
            || (continuity == Continuity::Same && generation.total > total)
        {
            continue;
        }
        // Taking the longest means that nothing which is already stored is sent again.
        let longest = if then == numbering {
            &mut current
        } else {
            &mut earlier
        };
        if longest
            .as_ref()
            .is_none_or(|longest| longest.total <= generation.total)
        {
            *longest = Some(Match {
                index,
                total: generation.total,
                bytes: fingerprint.len(),
                continuity,
            });
        }
    }
    let already_sent = earlier
        .as_ref()
        .map_or(0, |earlier| match earlier.continuity {
            Continuity::Same => earlier.total,
            _ => tables.entries_within(earlier.bytes),
        });
    let (None, Some(earlier)) = (&current, earlier) else {
        return Ok(Continuation {
            generation: current.map(|current| current.index),
            already_sent,
            step: Step::Send,
        });
    };

    let can_correct = stored.accepts_corrections && stored.removed.is_none();
    // Other generations hold tokens that were really spent, and that the file no longer records.
    let can_replace_usage = can_correct
        && stored.generations.len() == 1
        && tables.ledger.len() <= MAX_CORRECTED_RESPONSES;
    let is_renumbered = earlier.continuity == Continuity::Renumbered;
    let step = if can_replace_usage {
        Step::SendAndReplaceUsage
    } else if total > already_sent || (can_correct && is_renumbered) {
        Step::Send
    } else {
        Step::LeaveAsItIs
    };
    let starts_again = is_renumbered && step != Step::LeaveAsItIs;
    Ok(Continuation {
        generation: (!starts_again).then_some(earlier.index),
        already_sent,
        step,
    })
}
