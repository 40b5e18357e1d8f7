//! A transcript's epoch, stored with a mark of the bytes whose positions were handed out under it.

use std::io;

use crate::{
    ingest::{
        index::{Head, Mark, NUMBERING},
        jsonl::{Edges, Source},
        roots::SessionId,
    },
    store::db::{Db, Survive, sql},
    support::{error::Result, random},
};

/// Most transcripts are never paged, and so never get one.
#[derive(Default)]
pub(super) enum Epoch {
    #[default]
    Unloaded,
    /// As stored, if it is. The file may have been rewritten since.
    Unchecked(Option<(String, Mark)>),
    Checked {
        name: String,
        stored: Option<Mark>,
        /// How many entries `stored` is known to cover.
        covers: Option<u64>,
    },
}

impl Epoch {
    /// The name, if positions up to `total` may be handed out under it.
    pub fn name(&self, total: u64) -> Option<&str> {
        match self {
            Self::Checked { name, covers, .. } if *covers == Some(total) => Some(name),
            _ => None,
        }
    }

    pub async fn load(&mut self, db: &Db, id: &SessionId) -> Result<()> {
        if matches!(self, Self::Unloaded) {
            let rows = db
                .rows(sql!(
                    "SELECT * FROM epochs WHERE session = $1 AND numbering = $2",
                    id.as_str(),
                    NUMBERING
                ))
                .await?;
            let stored = rows.first().map(|row| -> Result<_> {
                let edges = Edges {
                    len: row.unsigned("bytes")?,
                    hash: row.unsigned("edges")?,
                };
                Ok((
                    row.get("epoch")?,
                    Mark {
                        edges,
                        digest: row.unsigned("digest")?,
                    },
                ))
            });
            *self = Self::Unchecked(stored.transpose()?);
        }
        Ok(())
    }

    /// Call it when the index is thrown away.
    pub fn doubt(&mut self) {
        if let Self::Checked { name, stored, .. } = self {
            *self = Self::Unchecked(stored.map(|mark| (std::mem::take(name), mark)));
        }
    }

    pub fn check(&mut self, head: &Head, file: &impl Source) -> io::Result<()> {
        if let Self::Unchecked(stored) = self {
            *self = match stored {
                Some((name, mark)) if mark.begins(&head.mark, file)? => Self::Checked {
                    name: name.clone(),
                    stored: Some(*mark),
                    covers: None,
                },
                _ => Self::Checked {
                    name: random::name(),
                    stored: None,
                    covers: None,
                },
            };
        }
        Ok(())
    }

    pub async fn commit(&mut self, db: &Db, id: &SessionId, head: &Head) -> Result<()> {
        let Self::Checked {
            name,
            stored,
            covers,
        } = self
        else {
            return Ok(());
        };
        if *covers != Some(head.gist.total) && *stored != Some(head.mark) {
            let Mark { edges, digest } = head.mark;
            let save = sql!(
                "INSERT INTO epochs (session, epoch, numbering, bytes, edges, digest) VALUES ($1, $2, $3, $4, $5, $6)
                 ON CONFLICT (session) DO UPDATE SET epoch = $2, numbering = $3, bytes = $4, edges = $5, digest = $6",
                id.as_str(), &*name, NUMBERING, edges.len, edges.hash, digest,
            );
            // The harness does not sync its appends either, so only a new epoch waits for the disk.
            db.commit(
                if stored.is_none() {
                    Survive::PowerLoss
                } else {
                    Survive::Crash
                },
                vec![save],
            )
            .await?;
            *stored = Some(head.mark);
        }
        *covers = Some(head.gist.total);
        Ok(())
    }
}
