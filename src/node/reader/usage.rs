//! Adds up the token usage of the transcripts that a reader may see.

use super::local::LocalReader;
use crate::{
    model::{UsageAggregator, UsageQuery, UsageReport},
    support::error::{Code, Result},
};

pub(super) async fn report(reader: &LocalReader, query: &UsageQuery) -> Result<UsageReport> {
    let catalog = &reader.parts.catalog;
    let mut aggregator = UsageAggregator::new(query);
    let indexing = catalog.is_incomplete();

    let mut transcripts: Vec<_> = reader.visible(catalog.all()).collect();
    transcripts.retain(|(transcript, snapshot)| {
        // Tokens may be recorded some time after the last entry, so the file's time counts too.
        let last_written = snapshot.last_entry().max(snapshot.header.stat.modified());
        last_written >= query.from
            && query.matches(transcript.runtime(), snapshot.header.facts.cwd.as_deref())
    });
    transcripts.sort_by_key(|(transcript, snapshot)| {
        let facts = &snapshot.header.facts;
        (facts.started, facts.updated, transcript.id().clone())
    });

    for (transcript, snapshot) in transcripts {
        let responses = match catalog.responses(&transcript).await {
            Ok(responses) => responses,
            // The transcript was deleted after it was listed.
            Err(error) if error.code == Code::NotFound => continue,
            Err(error) => return Err(error),
        };
        let cwd = snapshot.header.facts.cwd.as_deref();
        for response in responses {
            aggregator.add(transcript.runtime(), cwd, response);
        }
    }
    Ok(UsageReport {
        rows: aggregator.into_rows(reader.workspace()),
        indexing,
        unreachable: None,
    })
}
