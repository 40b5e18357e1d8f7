//! Stores a push in one transaction, and answers only once that is on disk.

use std::{collections::HashMap, sync::Arc};

use super::{
    Archive, Generation, KEPT, Receipt, Removal, StoredState, TranscriptMetadata, UpdateBatch,
    from_json,
    intake::{
        Packed, {self},
    },
    json,
};
use crate::{
    store::db::{Statement, Transaction, sql},
    support::{
        error::{Code, Result},
        random,
        time::Time,
    },
};

/// Older ones keep their entries, but no node can add to them.
const GENERATIONS_LISTED: usize = 32;
const LINKS_KEPT: usize = 5000;

/// A workspace's own row, which is locked until the transaction ends.
pub(super) struct Locked<'a> {
    pub transaction: Transaction,
    workspace: &'a str,
    total: u64,
    pub bytes: u64,
    pub revision: u64,
}

/// What is there of a transcript before this push.
#[derive(Default)]
struct Before {
    stored: StoredState,
    metadata: Option<String>,
    bytes: u64,
    grown: Option<Time>,
}

impl Archive {
    /// Runs in a task of its own, so that a node that hangs up leaves no transaction half made.
    pub async fn store(self: &Arc<Self>, workspace: &str, push: UpdateBatch) -> Result<Receipt> {
        let (ids, updates) = tokio::task::spawn_blocking(|| intake::check(push)).await??;
        let (archive, workspace) = (self.clone(), workspace.to_owned());
        tokio::spawn(async move { archive.commit(&workspace, ids, updates).await }).await?
    }

    pub(super) async fn lock<'a>(&self, workspace: &'a str) -> Result<Locked<'a>> {
        let mut transaction = self.db.begin().await?;
        let raise = sql!(
            "INSERT INTO archive_workspaces VALUES ($1, 0, 0, 1)
             ON CONFLICT (workspace) DO UPDATE SET revision = archive_workspaces.revision + 1 RETURNING *",
            workspace
        );
        let row = transaction.run(raise).await?.remove(0);
        Ok(Locked {
            transaction,
            workspace,
            total: row.unsigned("total")?,
            bytes: row.unsigned("bytes")?,
            revision: row.unsigned("revision")?,
        })
    }

    pub(super) async fn release(
        &self,
        Locked {
            mut transaction,
            workspace,
            total,
            bytes,
            ..
        }: Locked<'_>,
    ) -> Result<()> {
        transaction
            .run(sql!(
                "UPDATE archive_workspaces SET total = $2, bytes = $3 WHERE workspace = $1",
                workspace,
                total,
                bytes
            ))
            .await?;
        self.tell_replicas(&mut transaction, workspace).await?;
        transaction.commit().await?;
        self.notifier.wake(workspace);
        self.has_backlog.notify_one();
        Ok(())
    }

    async fn commit(
        &self,
        workspace: &str,
        ids: Vec<String>,
        updates: Vec<Packed>,
    ) -> Result<Receipt> {
        let mut locked = self.lock(workspace).await?;
        let find = format!(
            "SELECT * FROM archive_transcripts WHERE workspace = $1 AND {}",
            self.db.in_json_array("session", "$2")
        );
        let mut known: HashMap<String, Before> = HashMap::new();
        for row in locked
            .transaction
            .run(Statement::assembled(find).bind(workspace).bind(json(&ids)))
            .await?
        {
            let stored = from_json(&row.get::<String>("stored")?)?;
            known.insert(
                row.get("session")?,
                Before {
                    stored,
                    metadata: row.get("card")?,
                    bytes: row.unsigned("bytes")?,
                    grown: row.time("grown")?,
                },
            );
        }
        let (bytes_before, mut statements) = (locked.bytes, Vec::new());
        for packed in updates {
            let before = known
                .entry(packed.update.metadata.summary.id.clone())
                .or_default();
            statements.extend(locked.add(packed, before)?);
        }
        if locked.bytes > self.policy.quota.max(bytes_before) && workspace != KEPT {
            let (quota, detail) = (
                self.policy.quota,
                "delete transcripts, or raise the gateway's --quota",
            );
            return Err(Code::InsufficientStorage.with(format!(
                "This workspace would hold more than its quota of {quota} bytes; {detail}."
            )));
        }
        if !statements.is_empty() {
            for statement in statements {
                locked.transaction.run(statement).await?;
            }
            self.release(locked).await?;
        }
        Ok(ids
            .into_iter()
            .map(|id| (id.clone(), known.remove(&id).unwrap_or_default().stored))
            .collect())
    }
}

impl Locked<'_> {
    /// Nothing, if the part does not go on from what is stored.
    fn add(
        &mut self,
        Packed {
            update,
            chunks,
            responses,
        }: Packed,
        before: &mut Before,
    ) -> Result<Vec<Statement>> {
        let (stored, mut metadata) = (&mut before.stored, update.metadata);
        let goes_on = |generation: &Generation| {
            generation.number == update.generation
                && update.after == Some((generation.total, generation.fingerprint.clone()))
        };
        let at = stored
            .generations
            .iter()
            .position(goes_on)
            .filter(|_| stored.removed.is_none());
        let is_new = update.after.is_none()
            && update.generation == stored.next_generation()
            && stored.removed != Some(Removal::Deleted);
        let was_current = at.is_some_and(|at| at + 1 == stored.generations.len());
        let mut generation = match at {
            Some(at) => stored.generations.remove(at),
            None if is_new => Generation {
                number: update.generation,
                epoch: random::id(),
                total: 0,
                fingerprint: String::new(),
                joined: 0,
            },
            None => return Ok(Vec::new()),
        };
        if stored.removed.take().is_some() {
            stored.generations.clear();
        }
        let (workspace, session, now) = (self.workspace, metadata.summary.id.clone(), Time::now());
        let (mut statements, mut gained) = (Vec::new(), 0);
        if !chunks.is_empty() || !was_current {
            before.grown = Some(now);
            statements.push(sql!(
                "INSERT INTO archive_backlog VALUES ($1, $2, $3)",
                workspace,
                &session,
                self.revision
            ));
        }
        if generation.total == 0 {
            generation.joined = self.total;
        }
        let mut rows = Statement::insert_rows(
            "archive_chunks",
            "workspace, session, edition, first, entries, position, body",
        );
        let has_chunks = !chunks.is_empty();
        for chunk in chunks {
            let position = metadata.summary.parent.is_none().then_some(self.total);
            self.total += position.map_or(0, |_| chunk.entries);
            (generation.total, gained) = (generation.total + chunk.entries, gained + chunk.bytes);
            rows = rows
                .bind(workspace)
                .bind(&session)
                .bind(generation.number)
                .bind(chunk.first)
                .bind(chunk.entries)
                .bind(position)
                .bind(chunk.body);
        }
        statements.extend(has_chunks.then_some(rows));
        if let Some(responses) = responses {
            gained += responses.len() as u64;
            statements.push(sql!(
                "INSERT INTO archive_usage VALUES ($1, $2, $3, $4)",
                workspace,
                &session,
                self.revision,
                responses
            ));
        }
        generation.fingerprint = update.fingerprint;
        stored.generations.drain(
            ..stored
                .generations
                .len()
                .saturating_sub(GENERATIONS_LISTED - 1),
        );
        stored.generations.push(generation);

        if let Some(earlier) = &before.metadata {
            metadata
                .links
                .extend(from_json::<TranscriptMetadata>(earlier)?.links);
            metadata.links.sort_unstable();
            metadata.links.dedup();
            metadata.links.truncate(LINKS_KEPT);
        }
        let text = json(&metadata);
        let bytes = (before.bytes + gained + text.len() as u64).saturating_sub(
            before
                .metadata
                .as_ref()
                .map_or(0, |metadata| metadata.len() as u64),
        );
        self.bytes = (self.bytes + bytes).saturating_sub(before.bytes);
        statements.push(sql!(
            "INSERT INTO archive_transcripts VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10) ON CONFLICT (workspace, session)
             DO UPDATE SET revision = $3, parent = $4, updated = $5, heard = $6, grown = $7, bytes = $8, stored = $9, card = $10",
            workspace, session, self.revision, metadata.summary.parent.unwrap_or_default(), metadata.summary.updated.unwrap_or_default(),
            now, before.grown, bytes, json(stored), text,
        ));
        Ok(statements)
    }
}
