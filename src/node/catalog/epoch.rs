//! A transcript's epoch: the random name under which its positions are valid.
//!
//! The database stores the name with a fingerprint of the bytes whose positions were handed out.
//! While the file still begins with those bytes, and this version makes the same entries from them,
//! the name stays. Otherwise a new name tells clients that their positions are no longer valid.
//!
//! Before positions are handed out, [`Epoch::load`], [`Epoch::check`] and [`Epoch::commit`] run in
//! that order. Each does nothing if its work is already done.

use std::io;

use crate::{
    ingest::{
        index::{Continuity, Fingerprint, IndexHeader, IndexTables},
        jsonl::EdgeHash,
        roots::SessionId,
        source::Records,
    },
    store::db::{Db, Durability, sql},
    support::{error::Result, random},
};

#[derive(Default)]
pub(super) enum Epoch {
    /// The database has not been read since the start, or since the transcript was packed.
    #[default]
    Unloaded,
    /// Holds the database's row, if it has one. The file may have been rewritten since.
    Unchecked(Option<Box<StoredEpoch>>),
    Checked(Box<CheckedEpoch>),
}

/// An epoch whose name is right for the bytes that are indexed.
pub(super) struct CheckedEpoch {
    name: String,
    /// The database's row. Until a new epoch is committed, that is the previous epoch's.
    stored: Option<Box<StoredEpoch>>,
    /// If an upgrade gave the transcript this epoch, this is how many of its entries come from
    /// bytes that the previous epoch covered. Otherwise it is 0.
    renumbered: u64,
    /// How many entries `stored` is known to cover.
    committed_total: Option<u64>,
}

pub(super) struct StoredEpoch {
    name: String,
    fingerprint: Fingerprint,
    numbering: u32,
    renumbered: u64,
}

impl Epoch {
    /// Returns the name, if positions up to `total` may be handed out under it.
    pub fn committed_name(&self, total: u64) -> Option<&str> {
        match self {
            Self::Checked(epoch) if epoch.committed_total == Some(total) => Some(&epoch.name),
            _ => None,
        }
    }

    pub fn renumbered(&self) -> u64 {
        match self {
            Self::Checked(epoch) => epoch.renumbered,
            _ => 0,
        }
    }

    pub async fn load(&mut self, db: &Db, id: &SessionId) -> Result<()> {
        if !matches!(self, Self::Unloaded) {
            return Ok(());
        }
        let rows = db
            .rows(sql!("SELECT * FROM epochs WHERE session = $1", id.as_str()))
            .await?;
        let Some(row) = rows.first() else {
            *self = Self::Unchecked(None);
            return Ok(());
        };
        let edges = EdgeHash {
            len: row.unsigned("bytes")?,
            hash: row.unsigned("edges")?,
        };
        *self = Self::Unchecked(Some(Box::new(StoredEpoch {
            name: row.get("epoch")?,
            numbering: row.unsigned("numbering")? as u32,
            renumbered: row.unsigned("renumbered")?,
            fingerprint: Fingerprint {
                edges,
                digest: row.unsigned("digest")?,
            },
        })));
        Ok(())
    }

    /// Forces another [`check`](Self::check). Call it whenever the index is discarded.
    pub fn mark_unchecked(&mut self) {
        if let Self::Checked(epoch) = self {
            *self = Self::Unchecked(epoch.stored.take());
        }
    }

    /// Returns whether the next [`check`](Self::check) needs the index's tables.
    pub fn needs_tables(&self, numbering: u32) -> bool {
        matches!(self, Self::Unchecked(Some(stored)) if stored.numbering < numbering)
    }

    /// Keeps the stored name if the entries have only grown since, and otherwise picks a new name.
    pub fn check(
        &mut self,
        header: &IndexHeader,
        tables: Option<&IndexTables>,
        numbering: u32,
        file: &Records,
    ) -> io::Result<()> {
        let Self::Unchecked(stored) = self else {
            return Ok(());
        };
        let (name, renumbered) = match stored {
            Some(stored) => {
                match header.continuity(&stored.fingerprint, stored.numbering, numbering, file)? {
                    Continuity::Same => (stored.name.clone(), stored.renumbered),
                    Continuity::Renumbered => {
                        let covered = stored.fingerprint.len();
                        let renumbered = tables.map_or(0, |tables| tables.entries_within(covered));
                        (random::id(), renumbered)
                    }
                    Continuity::Unrelated => (random::id(), 0),
                }
            }
            None => (random::id(), 0),
        };
        *self = Self::Checked(Box::new(CheckedEpoch {
            name,
            stored: stored.take(),
            renumbered,
            committed_total: None,
        }));
        Ok(())
    }

    /// Makes the database cover every entry in `header`, so that their positions survive a restart.
    pub async fn commit(
        &mut self,
        db: &Db,
        id: &SessionId,
        numbering: u32,
        header: &IndexHeader,
    ) -> Result<()> {
        let Self::Checked(epoch) = self else {
            return Ok(());
        };
        let CheckedEpoch {
            name,
            stored,
            renumbered,
            committed_total,
        } = &mut **epoch;
        let own_row = stored.as_ref().filter(|stored| stored.name == *name);
        let is_new = own_row.is_none();
        let is_current = own_row
            .is_some_and(|row| row.fingerprint == header.fingerprint && row.numbering == numbering);
        if *committed_total != Some(header.facts.total) && !is_current {
            let Fingerprint { edges, digest } = header.fingerprint;
            let save = sql!(
                "INSERT INTO epochs (session, epoch, numbering, bytes, edges, digest, renumbered)
                 VALUES ($1, $2, $3, $4, $5, $6, $7)
                 ON CONFLICT (session) DO UPDATE
                 SET epoch = $2, numbering = $3, bytes = $4, edges = $5, digest = $6, renumbered = $7",
                id.as_str(), &*name, i64::from(numbering), edges.len, edges.hash, digest, *renumbered,
            );
            // A harness does not sync its appends either, so only a new epoch waits for the disk.
            let durability = if is_new {
                Durability::PowerLoss
            } else {
                Durability::Crash
            };
            db.commit(durability, vec![save]).await?;
            *stored = Some(Box::new(StoredEpoch {
                name: name.clone(),
                fingerprint: header.fingerprint,
                numbering,
                renumbered: *renumbered,
            }));
            if is_new {
                tracing::debug!(transcript = %id, epoch = %name, "started a new epoch");
            }
        }
        *committed_total = Some(header.facts.total);
        Ok(())
    }
}
