//! The implementation of the `Reader` trait for this machine's files.

use async_trait::async_trait;
use futures_util::{StreamExt, stream::BoxStream};

use super::{changes, local::LocalReader, memories, scope::Scope, search};
use crate::{
    ingest::{roots::OpenError, source::FileError},
    model::{
        Change, Entry, Hits, Image, ListQuery, Listing, Memories, Page, PageQuery, ReadError,
        Reader, SearchQuery, StreamedBody, Summary, Target, UsageAggregator, UsageQuery,
        UsageReport, matches_filters, wait_for_latest,
    },
    node::raw_tail::{TailHead, TailLimits},
    support::error::{Code, Error, Result},
};

#[async_trait]
impl Reader for LocalReader {
    async fn list(&self, query: &ListQuery) -> Result<Listing> {
        let catalog = &self.node.catalog;
        let indexing = catalog.is_indexing();
        let mut candidates = query
            .parent
            .as_ref()
            .map_or_else(|| catalog.all(), |parent| catalog.children(parent));
        candidates.retain(|transcript| {
            (query.parent.is_some() || transcript.is_top_level())
                && query
                    .runtime
                    .as_ref()
                    .is_none_or(|runtime| runtime == transcript.runtime())
        });
        let mut found: Vec<_> = self
            .visible(candidates)
            .filter(|(_, snapshot)| {
                matches_filters(
                    None,
                    query.cwd.as_deref(),
                    "",
                    snapshot.header.facts.cwd.as_deref(),
                )
            })
            .map(|(transcript, snapshot)| {
                (self.place(&transcript, &snapshot), transcript, snapshot)
            })
            .filter(|(place, ..)| query.after.as_ref().is_none_or(|after| place > after))
            .collect();
        found.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        let mut found = found.iter().filter(|(_, transcript, snapshot)| {
            query.state.is_none_or(|state| {
                state == self.node.summaries.derive_state(transcript, snapshot).state
            })
        });
        let shown: Vec<_> = found.by_ref().take(query.limit).collect();
        Ok(Listing {
            next: found
                .next()
                .and(shown.last())
                .map(|(place, ..)| place.to_string()),
            transcripts: shown
                .iter()
                .map(|(_, transcript, snapshot)| {
                    self.node
                        .summaries
                        .summary(transcript, snapshot, self.scope.workspace())
                })
                .collect(),
            indexing,
            unreachable: None,
        })
    }

    async fn summary(&self, id: &str) -> Result<Summary> {
        let transcript = self.find(id).await?;
        let snapshot = transcript.snapshot().ok_or(ReadError::NoSuchTranscript)?;
        Ok(self
            .node
            .summaries
            .summary(&transcript, &snapshot, self.scope.workspace()))
    }

    async fn page(&self, target: &Target, page_query: &PageQuery) -> Result<Page> {
        match (target, &self.scope) {
            (Target::Transcript(id) | Target::Session(id), _) => {
                self.transcript_page(id, page_query).await
            }
            _ if !self.empty_page().supported => Ok(self.empty_page()),
            (Target::Feed, Scope::Workspace(feed)) => self.feed_page(feed, page_query).await,
            (Target::Feed, _) => Err(Code::NotFound.with("Only a workspace has a feed.")),
            (Target::Latest, _) => {
                let find_latest =
                    || async { Ok(self.latest().await.map(|latest| latest.id().to_string())) };
                match wait_for_latest(
                    page_query,
                    self.node.catalog.journal.subscribe(),
                    find_latest,
                )
                .await?
                {
                    Some((id, query)) => self.transcript_page(&id, &query).await,
                    None => Ok(self.empty_page()),
                }
            }
        }
    }

    async fn entry(&self, id: &str, n: u64) -> Result<Entry> {
        self.node.catalog.entry(&self.find(id).await?, n).await
    }

    async fn image(&self, id: &str, n: u64, index: u64) -> Result<Image> {
        self.node
            .catalog
            .image(&self.find(id).await?, n, index)
            .await
    }

    async fn records(&self, id: &str, tail: u64) -> Result<StreamedBody> {
        let transcript = self.find(id).await?;
        let node = self.node.clone();
        let open = move || {
            let location = transcript.location();
            let opened =
                transcript
                    .open(&node.catalog.converted)
                    .map_err(|refusal| match refusal {
                        OpenError::Missing => ReadError::NoSuchTranscript.into(),
                        OpenError::Unreadable(cause) => {
                            Error::from(FileError::unreadable(&location, cause))
                        }
                    })?;
            Ok((
                TailHead::new(
                    None,
                    transcript.runtime(),
                    transcript.id().as_str(),
                    &location,
                ),
                location,
                opened,
            ))
        };
        self.node
            .raw_tails
            .read(
                open,
                TailLimits {
                    records: tail,
                    bytes: None,
                },
            )
            .await
    }

    async fn changes(&self) -> Result<BoxStream<'static, Change>> {
        Ok(changes::follow(self.clone()).boxed())
    }

    async fn search(&self, query: &SearchQuery) -> Result<Hits> {
        search::find(self, query).await
    }

    async fn usage(&self, query: &UsageQuery) -> Result<UsageReport> {
        let (catalog, mut tally) = (&self.node.catalog, UsageAggregator::new(query));
        let (indexing, mut found): (_, Vec<_>) =
            (catalog.is_indexing(), self.visible(catalog.all()).collect());
        found.retain(|(transcript, snapshot)| {
            // Tokens may be recorded some time after the last entry.
            snapshot.last_entry().max(snapshot.header.stat.modified()) >= query.from
                && query.matches(transcript.runtime(), snapshot.header.facts.cwd.as_deref())
        });
        found.sort_by_key(|(transcript, snapshot)| {
            (
                snapshot.header.facts.started,
                snapshot.header.facts.updated,
                transcript.id().clone(),
            )
        });
        for (transcript, snapshot) in found {
            let responses = match catalog.responses(&transcript).await {
                Err(error) if error.code == Code::NotFound => continue,
                responses => responses?,
            };
            responses.into_iter().for_each(|each| {
                tally.add(
                    transcript.runtime(),
                    snapshot.header.facts.cwd.as_deref(),
                    each,
                )
            });
        }
        Ok(UsageReport {
            rows: tally.rows(self.scope.workspace()),
            indexing,
            unreachable: None,
        })
    }

    async fn memories(&self) -> Result<Memories> {
        self.node.catalog.wait_for_first_pass().await;
        let Self { node, scope } = self.clone();
        tokio::task::spawn_blocking(move || memories::read(&node, &scope)).await?
    }
}
