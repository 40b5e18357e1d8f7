//! Brings a transcript's index up to date with its file.

use std::{
    io,
    sync::{Arc, atomic::Ordering},
};

use tokio::sync::OwnedRwLockReadGuard;

use super::{Catalog, SIDE_FILE_LIMIT, Transcript, View, transcript::Work};
use crate::{
    ingest::{
        index::{Head, Tables},
        jsonl::Limits,
    },
    model::no_such_transcript,
    node::{
        content::Content,
        errors::{ATTEMPTS, being_rewritten, cannot_read, was_rewritten},
    },
    support::{error::Result, time::Time},
};

/// What a caller needs of an index.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Need {
    Summary,
    Tables,
    /// The epoch is committed, so positions may be handed out.
    Positions,
    /// Both.
    Entries,
}

impl Need {
    fn has_tables(self) -> bool {
        matches!(self, Self::Tables | Self::Entries)
    }

    fn has_positions(self) -> bool {
        matches!(self, Self::Positions | Self::Entries)
    }
}

pub(super) type Held = OwnedRwLockReadGuard<Work>;

impl Work {
    fn meets(&self, need: Need) -> bool {
        self.head.as_ref().is_some_and(|head| {
            (!need.has_positions() || self.epoch.name(head.gist.total).is_some())
                && (!need.has_tables() || self.tables.is_some())
        })
    }
}

impl Catalog {
    pub async fn look(self: &Arc<Self>, transcript: &Arc<Transcript>) -> Result<()> {
        if transcript.is_stale() {
            self.update(transcript, Need::Summary, true).await?;
        }
        Ok(())
    }

    /// Looks in the background. Calls that come before the look begins are one.
    pub(super) fn look_soon(self: &Arc<Self>, transcript: Arc<Transcript>) {
        if transcript.queued.swap(true, Ordering::SeqCst) {
            return;
        }
        let catalog = self.clone();
        tokio::spawn(async move {
            // Behind a look that is under way, so that one slow file takes one turn.
            drop(transcript.work.read().await);
            let _turn = if transcript.is_followed() {
                None
            } else {
                catalog.background.acquire().await.ok()
            };
            transcript.queued.store(false, Ordering::SeqCst);
            // A request for it will meet the same error, and report it.
            let _ = catalog.look(&transcript).await;
        });
    }

    /// The index as of the last look, kept from changing.
    pub(super) async fn hold(
        self: &Arc<Self>,
        transcript: &Arc<Transcript>,
        need: Need,
    ) -> Result<Held> {
        // What only the background reads is unloaded again soon.
        if need != Need::Tables {
            transcript.note_use();
        }
        self.keep_warm(transcript);
        let work = transcript.work.clone().read_owned().await;
        if work.meets(need) {
            return Ok(work);
        }
        drop(work);
        self.update(transcript, need, false).await
    }

    /// Runs in a task of its own, so that a caller who hangs up leaves nothing half done.
    pub(super) async fn update(
        self: &Arc<Self>,
        transcript: &Arc<Transcript>,
        need: Need,
        if_stale: bool,
    ) -> Result<Held> {
        let (catalog, transcript) = (self.clone(), transcript.clone());
        let update = async move {
            let mut work = transcript.work.clone().write_owned().await;
            if work.meets(need) && !(if_stale && transcript.is_stale()) {
                return Ok(work.downgrade());
            }
            // Followers will all want the entries next.
            let need = if transcript.is_followed() {
                Need::Entries
            } else {
                need
            };
            if need.has_positions() {
                work.epoch.load(&catalog.db, transcript.id()).await?;
            }
            let (there, subject) = (catalog.clone(), transcript.clone());
            let refresh = move || there.refresh(&subject, &mut work, need).map(|()| work);
            let mut work = tokio::task::spawn_blocking(refresh).await??;
            if let Work {
                head: Some(head),
                epoch,
                ..
            } = &mut *work
                && need.has_positions()
            {
                epoch.commit(&catalog.db, transcript.id(), head).await?;
            }
            Ok(work.downgrade())
        };
        tokio::spawn(update).await?
    }

    fn refresh(&self, transcript: &Arc<Transcript>, work: &mut Work, need: Need) -> Result<()> {
        if work.gone {
            return Err(no_such_transcript());
        }
        self.keep_warm(transcript);
        if work.head.is_none() {
            self.resume(transcript, work);
        }
        for _ in 0..ATTEMPTS {
            let now = Time::now();
            let show_as_it_was = |_: &_| {
                if let Some(head) = work.head.as_ref().filter(|_| transcript.view().is_none()) {
                    self.publish(
                        transcript,
                        &Head {
                            settled: false,
                            ..head.clone()
                        },
                        false,
                    );
                }
            };
            let Some(opened) = self.open(transcript).inspect_err(show_as_it_was)? else {
                *work = Work {
                    gone: true,
                    ..Work::default()
                };
                transcript.seen.lock().view = None;
                self.forget(transcript);
                transcript.wake.send_replace(());
                return Err(no_such_transcript());
            };
            match self.index(transcript, work, &opened, need, now) {
                Ok(()) => return Ok(()),
                Err(cause) => {
                    (work.head, work.tables) = (None, None);
                    if !was_rewritten(&cause) {
                        return Err(cannot_read(&transcript.location(), &cause));
                    }
                }
            }
        }
        Err(being_rewritten())
    }

    fn resume(&self, transcript: &Arc<Transcript>, work: &mut Work) {
        work.epoch.doubt();
        transcript.encoding_tag.renew();
        let Some((before, head)) = self.checkpoints.head(transcript.id()) else {
            return;
        };
        if transcript.view().is_none()
            && let Some(path) = before
                .files
                .last()
                .filter(|path| *path != transcript.location().path())
            && let Some(first) = self.recognise(path).filter(|first| first.open().is_ok())
        {
            self.prefer(transcript, first);
        }
        (work.saved, work.head) = (head.mark.len(), Some(head));
    }

    /// `now` is from before the file was opened.
    fn index(
        &self,
        transcript: &Transcript,
        work: &mut Work,
        file: &Content,
        need: Need,
        now: Time,
    ) -> io::Result<()> {
        let stamp = &file.stamp;
        let unchanged = work
            .head
            .as_ref()
            .is_some_and(|head| head.settled && head.stamp == *stamp);
        let mut rebuilt = false;
        if !unchanged || (need.has_tables() && work.tables.is_none()) {
            let resumed = match work.head.take() {
                Some(head) if unchanged || head.holds_in(file, stamp)? => work
                    .tables
                    .take()
                    .or_else(|| self.checkpoints.tables(transcript.id(), &head.mark))
                    .map(|tables| (head, tables)),
                _ => None,
            };
            rebuilt = resumed.is_none();
            if rebuilt {
                (work.tables, work.saved) = (None, 0);
                work.epoch.doubt();
            }
            let (mut head, mut tables): (Head, Tables) = resumed.unwrap_or_default();
            let (total, subagents) = (head.gist.total, tables.subagents_named());
            head.extend(
                &mut tables,
                file,
                *stamp,
                transcript.format(),
                Limits::default(),
            )?;
            head.settled = stamp.is_settled(now);
            let (harness, location) = (transcript.harness, transcript.location());
            let labels = harness.label_files(&location).into_iter().find_map(|side| {
                harness.labels(&side.open().ok()?.text(SIDE_FILE_LIMIT).ok()?, &location)
            });
            head.gist.label(labels.unwrap_or_default());
            if rebuilt || tables.subagents_named() != subagents {
                transcript.encoding_tag.renew();
            }
            if transcript.is_followed() {
                self.encode_ahead(transcript, &head, &tables, file, total)?;
            }
            work.unsaved |= rebuilt || !unchanged;
            (work.head, work.tables) = (Some(head), Some(tables));
        }
        if let Some(head) = &work.head {
            work.epoch.check(head, file)?;
            self.publish(transcript, head, rebuilt);
        }
        Ok(())
    }

    fn publish(&self, transcript: &Transcript, head: &Head, rebuilt: bool) {
        let before = transcript.view();
        let appended = before.as_ref().filter(|_| !rebuilt).and_then(|before| {
            if head.gist.total > before.head.gist.total {
                Some(Time::now())
            } else {
                before.appended
            }
        });
        transcript.seen.lock().view = Some(Arc::new(View {
            head: head.clone(),
            appended,
        }));
        if before
            .as_ref()
            .is_some_and(|before| before.head.stamp != head.stamp)
        {
            transcript.note_use();
        }
        if before.is_none_or(|before| {
            (before.head.mark, before.head.stamp.len) != (head.mark, head.stamp.len)
        }) {
            self.note_change(transcript);
            transcript.wake.send_replace(());
        }
    }
}
