//! Chooses between files that hold the same transcript.
//!
//! The first file that was found is served while it exists, unless it holds no conversation, or
//! another begins with all of its conversation and goes on.

use std::{io, sync::Arc};

use super::{
    Catalog, Transcript,
    transcript::{OtherCopy, Verdict},
};
use crate::{
    ingest::{
        harness,
        index::Conversation,
        jsonl::EdgeHash,
        roots::{Location, OpenError},
        source::{OnConflict, Records, TranscriptFiles, is_successor},
    },
    support::{platform::is_resource_shortage, time::Time},
};

enum Comparison {
    Better(TranscriptFiles),
    NoBetter(Verdict),
}

impl Catalog {
    /// Compares the served records with each other copy that has changed. Returns true if the
    /// transcript now has other files, which must then be opened.
    pub(super) fn switch_to_better_copy(
        &self,
        transcript: &Arc<Transcript>,
        served: &Records,
    ) -> bool {
        for copy in transcript.other_copies() {
            let now = Time::now();
            let Some(stat) = copy.file.stat() else {
                self.known.write().remove_other_copy(transcript, &copy.file);
                continue;
            };
            // Appends cannot undo a difference, so a large file is not read again after each one.
            let is_decided = copy.compared.is_some_and(|(compared, verdict)| {
                stat == compared
                    || (verdict == Verdict::Different && stat.could_be_append_of(&compared))
            });
            let verdict = match copy.compared {
                Some((_, verdict)) if is_decided => verdict,
                _ => match self.compare(transcript, served, &copy) {
                    Ok(Comparison::Better(files)) => {
                        self.known.write().set_files(transcript, files);
                        self.record_change(transcript);
                        return true;
                    }
                    Ok(Comparison::NoBetter(verdict)) => verdict,
                    Err(cause) if is_resource_shortage(&cause) => continue,
                    Err(_) => Verdict::Unreadable,
                },
            };
            if is_decided || verdict == Verdict::Different || stat.is_settled(now) {
                transcript.record_comparison(&copy.file, stat, verdict);
            }
        }
        false
    }

    fn compare(
        &self,
        transcript: &Transcript,
        served: &Records,
        copy: &OtherCopy,
    ) -> io::Result<Comparison> {
        use Comparison::{Better, NoBetter};
        if !transcript.has_harness(harness::for_root(copy.file.root())) {
            return Ok(NoBetter(Verdict::Different));
        }
        let files = files_with(transcript, &copy.file);
        let other = files
            .open(transcript.id(), &self.converted)
            .map_err(|error| match error {
                OpenError::Missing => io::ErrorKind::NotFound.into(),
                OpenError::Unreadable(cause) => cause,
            })?;
        // Most copies are backups, which can be recognised without reading them.
        let len = other.stat.len;
        if len <= served.stat.len && EdgeHash::of(&other, len)?.matches_file(served)? {
            return Ok(NoBetter(Verdict::Behind));
        }
        let theirs = Conversation::read(&other, transcript.parser())?;
        if theirs.is_empty() {
            return Ok(NoBetter(Verdict::Behind));
        }
        let location = transcript.location();
        let ours = Conversation::read(served, transcript.parser())?;
        Ok(if is_successor(&copy.file, &location) {
            Better(files)
        } else if ours.starts_with(&theirs)
            || (is_successor(&location, &copy.file) && !ours.is_empty())
        {
            NoBetter(Verdict::Behind)
        } else if theirs.starts_with(&ours) {
            Better(files)
        } else {
            NoBetter(Verdict::Different)
        })
    }
}

/// Returns the files that the transcript would have if `file` were one of them.
fn files_with(transcript: &Transcript, file: &Location) -> TranscriptFiles {
    let mut files = TranscriptFiles::from(file.clone());
    let others = transcript.other_copies().into_iter().map(|copy| copy.file);
    for known in transcript.files().iter().cloned().chain(others) {
        if known.root().runtime() == file.root().runtime() {
            files.add(known, OnConflict::KeepExisting);
        }
    }
    files
}
