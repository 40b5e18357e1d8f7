//! A transcript's entries beyond those that are stored elsewhere.

use std::sync::Arc;

use serde_json::value::RawValue;

use super::{Catalog, Transcript, refresh::Need};
use crate::{
    ingest::{
        harness::Key,
        index::{Fingerprint, IndexHeader, IndexTables, Renderer},
        source::{FileError, MAX_READ_ATTEMPTS, Records},
    },
    model::ResponseUsage,
    store::archive::STORED_ENTRY_LIMIT,
    support::error::Result,
};

const BYTES_PER_RESPONSE: usize = 250;

pub(in crate::node) struct NewEntries {
    /// Which of those that were given it goes on from.
    pub generation: Option<usize>,
    pub fingerprint: Fingerprint,
    pub entries: Vec<Box<RawValue>>,
    pub responses: Vec<ResponseUsage>,
    pub links: Vec<(u64, String)>,
    /// At most, as JSON.
    pub bytes: usize,
}

impl Catalog {
    /// `known` has each edition's total and mark.
    pub async fn new_entries(
        self: &Arc<Self>,
        transcript: &Arc<Transcript>,
        known: Vec<(u64, Option<Fingerprint>)>,
        room: usize,
    ) -> Result<NewEntries> {
        let mut new_entries = match transcript.snapshot().filter(|snapshot| {
            known.last()
                == Some(&(
                    snapshot.header.facts.total,
                    Some(snapshot.header.fingerprint),
                ))
        }) {
            Some(snapshot) => {
                let (entries, responses, links) = Default::default();
                NewEntries {
                    generation: Some(known.len() - 1),
                    fingerprint: snapshot.header.fingerprint,
                    entries,
                    responses,
                    links,
                    bytes: 0,
                }
            }
            None => self.read_new_entries(transcript, known, room).await?,
        };
        let all = self.known.read();
        let started = all.children.get(transcript.id()).into_iter().flatten();
        new_entries.links.extend(
            started
                .filter_map(|(child, call)| Some((Key::of(call.as_ref()?).0, child.to_string()))),
        );
        new_entries.links.sort_unstable();
        Ok(new_entries)
    }

    async fn read_new_entries(
        self: &Arc<Self>,
        transcript: &Arc<Transcript>,
        known: Vec<(u64, Option<Fingerprint>)>,
        room: usize,
    ) -> Result<NewEntries> {
        for _ in 0..MAX_READ_ATTEMPTS {
            transcript.note_use();
            let (catalog, subject, known) = (self.clone(), transcript.clone(), known.clone());
            let read = move |content: &Records, header: &IndexHeader, tables: &IndexTables| {
                let holds = |(total, fingerprint): &(u64, Option<Fingerprint>)| {
                    *total <= header.facts.total
                        && fingerprint.is_some_and(|fingerprint| {
                            fingerprint
                                .begins(&header.fingerprint, content)
                                .unwrap_or(false)
                        })
                };
                // The longest, so that nothing which is stored is sent again.
                let generation = (0..known.len())
                    .filter(|&index| holds(&known[index]))
                    .max_by_key(|&index| known[index].0);
                let (first, mut renderer) = (
                    generation.map_or(0, |index| known[index].0),
                    Renderer::new(content, subject.format(), tables),
                );
                let (mut entries, mut bytes) = (Vec::new(), 0);
                for n in first..header.facts.total {
                    let json = catalog
                        .whole_entry(&subject, &mut renderer, n)?
                        .encode(STORED_ENTRY_LIMIT);
                    bytes += json.get().len() + 1;
                    entries.push(json);
                    if bytes >= room {
                        break;
                    }
                }
                let responses: Vec<_> = tables
                    .ledger
                    .responses(subject.id().as_str(), first..=first + entries.len() as u64)
                    .collect();
                bytes += responses.len() * BYTES_PER_RESPONSE;
                Ok(NewEntries {
                    generation,
                    fingerprint: header.fingerprint,
                    entries,
                    responses,
                    links: tables.links().collect(),
                    bytes,
                })
            };
            if let Some(new_entries) = self
                .read_content(
                    transcript,
                    self.hold(transcript, Need::IndexTables).await?,
                    read,
                )
                .await?
            {
                return Ok(new_entries);
            }
        }
        Err(FileError::BeingRewritten.into())
    }
}
