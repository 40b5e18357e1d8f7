//! The reading interface over stored entries.

use std::sync::Arc;

use async_trait::async_trait;
use futures_util::stream::BoxStream;

use super::{
    Archive, TranscriptMetadata,
    chunks::Sequence,
    format::{StoredResponse, StoredSummary},
    from_json,
    row::Archived,
};
use crate::{
    model::{
        Change, Entry, Hits, Image, ListQuery, Listing, Memories, Page, PageQuery, ReadError,
        Reader, SearchQuery, StreamedBody, Summary, Target, UsageAggregator, UsageQuery,
        UsageReport,
    },
    store::{
        db::sql,
        search::{Index, Within},
    },
    support::{
        error::{Code, Error, Result},
        time::Time,
    },
};

const ROWS_AT_A_TIME: usize = 500;

/// Which of a node's kept transcripts a caller sees: those that it may, and whose files are gone.
pub(crate) trait KeptFilter: Send + Sync {
    fn has_file(&self, id: &str) -> bool;

    fn admits(&self, metadata: &TranscriptMetadata) -> bool;
}

#[derive(Clone)]
pub(crate) struct ArchiveReader {
    pub archive: Arc<Archive>,
    /// What it is stored under.
    pub uid: String,
    pub workspace: Option<String>,
    pub runtime: Option<String>,
    /// `None` for a pushed workspace, which is seen whole.
    pub kept_filter: Option<Arc<dyn KeptFilter>>,
}

impl Archive {
    pub(super) async fn find(&self, workspace: &str, session: &str) -> Result<Option<Archived>> {
        let row = self
            .db
            .rows(sql!(
                "SELECT * FROM archive_transcripts WHERE workspace = $1 AND session = $2",
                workspace,
                session
            ))
            .await?
            .pop();
        Ok(row.as_ref().map(Archived::of).transpose()?.flatten())
    }
}

impl ArchiveReader {
    fn shows(&self, found: &Archived) -> bool {
        self.kept_filter.as_ref().is_none_or(|kept_filter| {
            !kept_filter.has_file(&found.metadata.summary.id) && kept_filter.admits(&found.metadata)
        })
    }

    pub(super) async fn find(&self, id: &str) -> Result<Archived> {
        self.archive
            .find(&self.uid, id)
            .await?
            .filter(|found| self.shows(found))
            .ok_or_else(|| ReadError::NoSuchTranscript.into())
    }

    pub(super) fn summary_of(&self, found: &Archived, now: Time) -> Summary {
        found.summary(
            now,
            self.archive.policy.stuck_after,
            self.workspace.as_deref(),
            self.kept_filter.is_some(),
        )
    }

    /// Every transcript that is shown and wanted, with no entries.
    async fn all<T>(&self, pick: impl Fn(Archived) -> Option<T>) -> Result<Vec<T>> {
        let (db, mut all) = (&self.archive.db, Vec::new());
        let ids = db
            .rows(sql!(
                "SELECT session FROM archive_transcripts WHERE workspace = $1",
                &self.uid
            ))
            .await?;
        let mut ids = ids
            .iter()
            .map(|row| row.get("session"))
            .collect::<Result<Vec<String>>>()?;
        ids.retain(|id| {
            self.kept_filter
                .as_ref()
                .is_none_or(|kept_filter| !kept_filter.has_file(id))
        });
        for ids in ids.chunks(ROWS_AT_A_TIME) {
            let find = format!(
                "SELECT * FROM archive_transcripts WHERE workspace = $1 AND {}",
                db.in_json_array("session", "$2")
            );
            for row in db
                .rows(
                    crate::store::db::Statement::assembled(find)
                        .bind(&self.uid)
                        .bind(super::json(&ids)),
                )
                .await?
            {
                all.extend(
                    Archived::of(&row)?
                        .filter(|found| self.shows(found))
                        .and_then(&pick),
                );
            }
        }
        Ok(all)
    }

    pub(super) fn sequence<'a>(&'a self, found: Option<&'a Archived>) -> Sequence<'a> {
        Sequence {
            db: &self.archive.db,
            workspace: &self.uid,
            generation: found.map(|found| (&*found.metadata.summary.id, found.generation.number)),
            links: found.map_or(&[], |found| &found.metadata.links),
        }
    }

    fn not_stored(&self, what: &str) -> Error {
        Code::NotFound.with(match self.kept_filter {
            Some(_) => format!("This transcript's file is gone, and {what} are not kept."),
            None => format!("This workspace is pushed, and {what} are not sent."),
        })
    }
}

#[async_trait]
impl Reader for ArchiveReader {
    async fn list(&self, query: &ListQuery) -> Result<Listing> {
        let (mut listing, now, mut count) = (Listing::default(), Time::now(), query.limit + 2);
        let (mut updated, mut session) = query
            .after
            .as_ref()
            .map_or((Time(i64::MAX), String::new()), |after| {
                (after.updated.0, after.id.clone())
            });
        let mut is_first = true;
        while listing.transcripts.len() <= query.limit {
            let some = sql!(
                "SELECT * FROM archive_transcripts WHERE workspace = $1 AND parent = $2 AND card IS NOT NULL
                 AND updated <= $3 AND (updated < $3 OR session >= $4) ORDER BY updated DESC, session LIMIT $5",
                &self.uid, query.parent.as_deref().unwrap_or_default(), updated, &session, count as u64,
            );
            let rows = self.archive.db.rows(some).await?;
            for row in &rows {
                let place = (Time(row.get("updated")?), row.get::<String>("session")?);
                let is_repeat = !std::mem::take(&mut is_first) && place == (updated, session);
                (updated, session) = place;
                if !is_repeat
                    && self
                        .kept_filter
                        .as_ref()
                        .is_none_or(|kept_filter| !kept_filter.has_file(&session))
                {
                    let shown = Archived::of(row)?
                        .filter(|found| self.shows(found))
                        .map(|found| self.summary_of(&found, now));
                    listing
                        .transcripts
                        .extend(shown.filter(|summary| query.matches(summary)));
                }
            }
            if rows.len() < std::mem::replace(&mut count, ROWS_AT_A_TIME) {
                break;
            }
        }
        listing.trim(query.limit);
        Ok(listing)
    }

    async fn summary(&self, id: &str) -> Result<Summary> {
        Ok(self.summary_of(&self.find(id).await?, Time::now()))
    }

    async fn page(&self, target: &Target, page_query: &PageQuery) -> Result<Page> {
        self.next_page(target, page_query).await
    }

    async fn entry(&self, id: &str, n: u64) -> Result<Entry> {
        let found = self.find(id).await?;

        self.sequence(Some(&found))
            .entry(n.min(found.generation.total))
            .await?
            .filter(|entry| entry.n == n)
            .ok_or_else(|| {
                ReadError::NoSuchEntry {
                    n,
                    total: found.generation.total,
                }
                .into()
            })
    }

    async fn image(&self, id: &str, _: u64, _: u64) -> Result<Image> {
        self.find(id).await.and(Err(self.not_stored("images")))
    }

    async fn records(&self, id: &str, _: u64) -> Result<StreamedBody> {
        self.find(id).await.and(Err(self.not_stored("records")))
    }

    async fn changes(&self) -> Result<BoxStream<'static, Change>> {
        super::changes::follow(self.clone()).await
    }

    async fn memories(&self) -> Result<Memories> {
        Err(self.not_stored("memories"))
    }

    async fn search(&self, query: &SearchQuery) -> Result<Hits> {
        if !self.archive.policy.search {
            return Err(ReadError::SearchDisabled.into());
        }
        let db = &self.archive.db;
        let indexing = !db
            .rows(sql!(
                "SELECT session FROM archive_backlog WHERE workspace = $1 LIMIT 1",
                &self.uid
            ))
            .await?
            .is_empty();
        let covered = |found: Archived| {
            let StoredSummary {
                id, runtime, cwd, ..
            } = found.metadata.summary;
            query.matches(&id, &runtime, cwd.as_deref()).then_some(id)
        };
        let sessions = match &query.session {
            Some(id) => Some(Vec::from_iter(
                self.archive
                    .find(&self.uid, id)
                    .await?
                    .filter(|found| self.shows(found))
                    .and_then(covered),
            )),
            None if query.has_filters() || self.kept_filter.is_some() => {
                Some(self.all(covered).await?)
            }
            None => None,
        };
        let indexing = indexing
            && sessions
                .as_ref()
                .is_none_or(|sessions| !sessions.is_empty());
        let read = |session: String, n| async move {
            let found = self.find(&session).await.ok()?;
            Some((
                self.sequence(Some(&found)).entry(n).await.ok()??,
                found.metadata.summary.title,
            ))
        };
        let within = Within {
            owner: &self.uid,
            sessions,
            workspace: self.workspace.as_deref(),
        };
        Ok(Hits {
            indexing,
            ..Index(db.clone()).search(query, within, read).await?
        })
    }

    async fn usage(&self, query: &UsageQuery) -> Result<UsageReport> {
        let covered = |found: Archived| {
            let StoredSummary {
                id,
                runtime,
                cwd,
                started,
                updated,
                ..
            } = found.metadata.summary;
            (updated.is_none_or(|updated| updated >= query.from)
                && query.matches(&runtime, cwd.as_deref()))
            .then_some((started, updated, id, runtime, cwd))
        };
        let (mut found, mut tally) = (self.all(covered).await?, UsageAggregator::new(query));
        found.sort_unstable();
        for (_, _, id, runtime, cwd) in found {
            for row in self
                .archive
                .db
                .rows(sql!(
                    "SELECT responses FROM archive_usage WHERE workspace = $1 AND session = $2",
                    &self.uid,
                    id
                ))
                .await?
            {
                let responses: Vec<StoredResponse> = from_json(&row.get::<String>("responses")?)?;
                responses
                    .into_iter()
                    .for_each(|each| tally.add(&runtime, cwd.as_deref(), each.into()));
            }
        }
        Ok(UsageReport {
            rows: tally.rows(self.workspace.as_deref()),
            ..UsageReport::default()
        })
    }
}
