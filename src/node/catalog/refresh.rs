//! Brings a transcript's index up to date with its file.

use std::{
    io,
    sync::{Arc, atomic::Ordering},
};

use tokio::sync::OwnedRwLockReadGuard;

use super::{Catalog, IndexSnapshot, SIDE_FILE_LIMIT, Transcript, transcript::IndexState};
use crate::{
    ingest::{
        harness::Labels,
        index::{IndexHeader, IndexTables},
        jsonl::Limits,
        source::{FileError, MAX_READ_ATTEMPTS, Records, was_rewritten},
    },
    model::ReadError,
    support::{error::Result, time::Time},
};

/// What a caller needs of an index.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Need {
    Summary,
    IndexTables,
    /// The epoch is committed, so positions may be handed out.
    Positions,
    /// Both.
    Entries,
}

impl Need {
    fn has_tables(self) -> bool {
        matches!(self, Self::IndexTables | Self::Entries)
    }

    fn has_positions(self) -> bool {
        matches!(self, Self::Positions | Self::Entries)
    }
}

pub(super) type IndexGuard = OwnedRwLockReadGuard<IndexState>;

impl IndexState {
    fn meets(&self, need: Need) -> bool {
        self.header.as_ref().is_some_and(|header| {
            (!need.has_positions() || self.epoch.name(header.facts.total).is_some())
                && (!need.has_tables() || self.tables.is_some())
        })
    }
}

impl Catalog {
    pub async fn refresh(self: &Arc<Self>, transcript: &Arc<Transcript>) -> Result<()> {
        if transcript.is_stale() {
            self.update(transcript, Need::Summary, true).await?;
        }
        Ok(())
    }

    /// Looks in the background. Calls that come before the look begins are one.
    pub(super) fn schedule_refresh(self: &Arc<Self>, transcript: Arc<Transcript>) {
        if transcript.queued.swap(true, Ordering::SeqCst) {
            return;
        }
        let catalog = self.clone();
        tokio::spawn(async move {
            // Behind a look that is under way, so that one slow file takes one turn.
            drop(transcript.index_state.read().await);
            let _turn = if transcript.is_followed() {
                None
            } else {
                catalog.background.acquire().await.ok()
            };
            transcript.queued.store(false, Ordering::SeqCst);
            // A request for it will meet the same error, and report it.
            let _ = catalog.refresh(&transcript).await;
        });
    }

    /// The index as of the last look, kept from changing.
    pub(super) async fn hold(
        self: &Arc<Self>,
        transcript: &Arc<Transcript>,
        need: Need,
    ) -> Result<IndexGuard> {
        // What only the background reads is unloaded again soon.
        if need != Need::IndexTables {
            transcript.note_use();
        }
        self.keep_warm(transcript);
        let index_state = transcript.index_state.clone().read_owned().await;
        if index_state.meets(need) {
            return Ok(index_state);
        }
        drop(index_state);
        self.update(transcript, need, false).await
    }

    /// Runs in a task of its own, so that a caller who hangs up leaves nothing half done.
    pub(super) async fn update(
        self: &Arc<Self>,
        transcript: &Arc<Transcript>,
        need: Need,
        if_stale: bool,
    ) -> Result<IndexGuard> {
        let (catalog, transcript) = (self.clone(), transcript.clone());
        let update = async move {
            let mut index_state = transcript.index_state.clone().write_owned().await;
            if index_state.meets(need) && !(if_stale && transcript.is_stale()) {
                return Ok(index_state.downgrade());
            }
            // Followers will all want the entries next.
            let need = if transcript.is_followed() {
                Need::Entries
            } else {
                need
            };
            if need.has_positions() {
                index_state
                    .epoch
                    .load(&catalog.db, transcript.id(), transcript.harness.numbering())
                    .await?;
            }
            let (there, subject) = (catalog.clone(), transcript.clone());
            let refresh = move || {
                there
                    .refresh_blocking(&subject, &mut index_state, need)
                    .map(|()| index_state)
            };
            let mut index_state = tokio::task::spawn_blocking(refresh).await??;
            if let IndexState {
                header: Some(header),
                epoch,
                ..
            } = &mut *index_state
                && need.has_positions()
            {
                epoch
                    .commit(
                        &catalog.db,
                        transcript.id(),
                        transcript.harness.numbering(),
                        header,
                    )
                    .await?;
            }
            Ok(index_state.downgrade())
        };
        tokio::spawn(update).await?
    }

    fn refresh_blocking(
        &self,
        transcript: &Arc<Transcript>,
        index_state: &mut IndexState,
        need: Need,
    ) -> Result<()> {
        if index_state.gone {
            return Err(ReadError::NoSuchTranscript.into());
        }
        self.keep_warm(transcript);
        if index_state.header.is_none() {
            self.resume(transcript, index_state);
        }
        for _ in 0..MAX_READ_ATTEMPTS {
            let now = Time::now();
            let show_as_it_was = |_: &_| {
                if let Some(header) = index_state
                    .header
                    .as_ref()
                    .filter(|_| transcript.snapshot().is_none())
                {
                    self.publish(
                        transcript,
                        &IndexHeader {
                            settled: false,
                            ..header.clone()
                        },
                        false,
                    );
                }
            };
            let Some(opened) = self.open(transcript).inspect_err(show_as_it_was)? else {
                *index_state = IndexState {
                    gone: true,
                    ..IndexState::default()
                };
                transcript.seen.lock().snapshot = None;
                self.forget(transcript);
                transcript.wake.send_replace(());
                return Err(ReadError::NoSuchTranscript.into());
            };
            match self.index(transcript, index_state, &opened, need, now) {
                Ok(()) => return Ok(()),
                Err(cause) => {
                    (index_state.header, index_state.tables) = (None, None);
                    if !was_rewritten(&cause) {
                        return Err(FileError::unreadable(&transcript.location(), cause).into());
                    }
                }
            }
        }
        Err(FileError::BeingRewritten.into())
    }

    fn resume(&self, transcript: &Arc<Transcript>, index_state: &mut IndexState) {
        index_state.epoch.doubt();
        transcript.cache_version.renew();
        let Some((before, header)) = self.checkpoints.header(transcript.id()) else {
            return;
        };
        if transcript.snapshot().is_none()
            && let Some(path) = before
                .files
                .last()
                .filter(|path| *path != transcript.location().path())
            && let Some(first) = self.recognise(path).filter(|first| first.open().is_ok())
        {
            self.prefer(transcript, first);
        }
        (index_state.saved, index_state.header) = (header.fingerprint.len(), Some(header));
    }

    /// `now` is from before the file was opened.
    fn index(
        &self,
        transcript: &Transcript,
        index_state: &mut IndexState,
        file: &Records,
        need: Need,
        now: Time,
    ) -> io::Result<()> {
        let stat = &file.stat;
        let unchanged = index_state
            .header
            .as_ref()
            .is_some_and(|header| header.settled && header.stat == *stat);
        let mut rebuilt = false;
        if !unchanged || (need.has_tables() && index_state.tables.is_none()) {
            let resumed = match index_state.header.take() {
                Some(header) if unchanged || header.matches_file(file, stat)? => index_state
                    .tables
                    .take()
                    .or_else(|| {
                        self.checkpoints
                            .tables(transcript.id(), &header.fingerprint)
                    })
                    .map(|tables| (header, tables)),
                _ => None,
            };
            rebuilt = resumed.is_none();
            if rebuilt {
                (index_state.tables, index_state.saved) = (None, 0);
                index_state.epoch.doubt();
            }
            let (mut header, mut tables): (IndexHeader, IndexTables) = resumed.unwrap_or_default();
            let (total, subagents) = (header.facts.total, tables.subagents_named());
            header.extend(
                &mut tables,
                file,
                *stat,
                transcript.format(),
                Limits::default(),
            )?;
            header.settled = stat.is_settled(now);
            header
                .facts
                .label(read_labels(transcript).unwrap_or_default());
            if rebuilt || tables.subagents_named() != subagents {
                transcript.cache_version.renew();
            }
            if transcript.is_followed() {
                self.encode_ahead(transcript, &header, &tables, file, total)?;
            }
            index_state.unsaved |= rebuilt || !unchanged;
            (index_state.header, index_state.tables) = (Some(header), Some(tables));
        }
        if let Some(header) = &index_state.header {
            index_state.epoch.check(header, file)?;
            self.publish(transcript, header, rebuilt);
        }
        Ok(())
    }

    fn publish(&self, transcript: &Transcript, header: &IndexHeader, rebuilt: bool) {
        let before = transcript.snapshot();
        let appended = before.as_ref().filter(|_| !rebuilt).and_then(|before| {
            if header.facts.total > before.header.facts.total {
                Some(Time::now())
            } else {
                before.appended
            }
        });
        transcript.seen.lock().snapshot = Some(Arc::new(IndexSnapshot {
            header: header.clone(),
            appended,
        }));
        if before
            .as_ref()
            .is_some_and(|before| before.header.stat != header.stat)
        {
            transcript.note_use();
        }
        if before.is_none_or(|before| {
            (before.header.fingerprint, before.header.stat.len)
                != (header.fingerprint, header.stat.len)
        }) {
            self.record_change(transcript);
            transcript.wake.send_replace(());
        }
    }
}

fn read_labels(transcript: &Transcript) -> Option<Labels> {
    let labels = transcript.harness.features().label_files?;
    let location = transcript.location();
    labels.label_files(&location).into_iter().find_map(|file| {
        let text = file.open().ok()?.text(SIDE_FILE_LIMIT).ok()?;
        labels.parse_labels(&text, &location)
    })
}
