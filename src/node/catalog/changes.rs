//! A transcript's entries beyond those that are stored elsewhere.

use std::sync::Arc;

use super::{Catalog, Transcript, refresh::Need};
use crate::{
    ingest::{
        harness::Key,
        index::{Fingerprint, IndexHeader, IndexTables, Renderer},
    },
    model::{Entry, ResponseUsage},
    node::{
        content::Content,
        errors::{MAX_READ_ATTEMPTS, being_rewritten},
    },
    store::archive::STORED_ENTRY_LIMIT,
    support::error::Result,
};

const BYTES_PER_RESPONSE: usize = 250;

pub(in crate::node) struct News {
    /// Which of those that were given it goes on from.
    pub edition: Option<usize>,
    pub mark: Fingerprint,
    pub entries: Vec<Entry>,
    pub responses: Vec<ResponseUsage>,
    pub links: Vec<(u64, String)>,
    /// At most, as JSON.
    pub bytes: usize,
}

impl Catalog {
    /// `known` has each edition's total and mark.
    pub async fn news(
        self: &Arc<Self>,
        transcript: &Arc<Transcript>,
        known: Vec<(u64, Option<Fingerprint>)>,
        room: usize,
    ) -> Result<News> {
        let mut news = match transcript.snapshot().filter(|snapshot| {
            known.last()
                == Some(&(
                    snapshot.header.facts.total,
                    Some(snapshot.header.fingerprint),
                ))
        }) {
            Some(snapshot) => {
                let (entries, responses, links) = Default::default();
                News {
                    edition: Some(known.len() - 1),
                    mark: snapshot.header.fingerprint,
                    entries,
                    responses,
                    links,
                    bytes: 0,
                }
            }
            None => self.read_news(transcript, known, room).await?,
        };
        let all = self.known.read();
        let started = all.children.get(transcript.id()).into_iter().flatten();
        news.links.extend(
            started
                .filter_map(|(child, call)| Some((Key::of(call.as_ref()?).0, child.to_string()))),
        );
        news.links.sort_unstable();
        Ok(news)
    }

    async fn read_news(
        self: &Arc<Self>,
        transcript: &Arc<Transcript>,
        known: Vec<(u64, Option<Fingerprint>)>,
        room: usize,
    ) -> Result<News> {
        for _ in 0..MAX_READ_ATTEMPTS {
            transcript.note_use();
            let (catalog, subject, known) = (self.clone(), transcript.clone(), known.clone());
            let read = move |content: &Content, header: &IndexHeader, tables: &IndexTables| {
                let holds = |(total, mark): &(u64, Option<Fingerprint>)| {
                    *total <= header.facts.total
                        && mark.is_some_and(|mark| {
                            mark.begins(&header.fingerprint, content).unwrap_or(false)
                        })
                };
                // The longest, so that nothing which is stored is sent again.
                let edition = (0..known.len())
                    .filter(|&index| holds(&known[index]))
                    .max_by_key(|&index| known[index].0);
                let (first, mut renderer) = (
                    edition.map_or(0, |index| known[index].0),
                    Renderer::new(content, subject.format(), tables),
                );
                let (mut entries, mut bytes) = (Vec::new(), 0);
                for n in first..header.facts.total {
                    let json = catalog
                        .whole_entry(&subject, &mut renderer, n)?
                        .encode(STORED_ENTRY_LIMIT);
                    bytes += json.get().len() + 1;
                    entries.push(serde_json::from_str(json.get())?);
                    if bytes >= room {
                        break;
                    }
                }
                let responses: Vec<_> = tables
                    .ledger
                    .responses(subject.id().as_str(), first..=first + entries.len() as u64)
                    .collect();
                bytes += responses.len() * BYTES_PER_RESPONSE;
                Ok(News {
                    edition,
                    mark: header.fingerprint,
                    entries,
                    responses,
                    links: tables.links().collect(),
                    bytes,
                })
            };
            if let Some(news) = self
                .read_content(
                    transcript,
                    self.hold(transcript, Need::IndexTables).await?,
                    read,
                )
                .await?
            {
                return Ok(news);
            }
        }
        Err(being_rewritten())
    }
}
