//! `wait_for`

use std::time::Duration;

use futures_util::StreamExt;
use rmcp::schemars::{
    JsonSchema, {self},
};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::{Instant, timeout_at};

use super::{Call, reading::budget};
use crate::{
    model::{
        Anchor, Change, EncodedEntry, Entry, PageQuery, ReadError, Reader, State, Target, one_line,
        searchable_text,
    },
    support::error::{Code, Error, Result},
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct WaitFor {
    id: String,
    workspace: Option<String>,
    /// Entries from this position on are new. By default, those that come after this call.
    since: Option<u64>,
    /// waiting, stuck, working, idle or ended. Several may be separated by commas.
    state: Option<String>,
    /// In any case.
    text: Option<String>,
    /// Seconds: 30 by default, and 60 at most.
    timeout: Option<f64>,
    /// The most that the answer may take: 40000 by default. `more` says that entries were left out.
    max_bytes: Option<u64>,
}

pub(super) async fn wait_for(call: Call<'_>, asked: WaitFor) -> Result<Value> {
    let names = asked
        .state
        .iter()
        .flat_map(|states| states.split(','))
        .map(str::trim)
        .filter(|name| !name.is_empty());
    let states = names
        .map(str::parse)
        .collect::<Result<_>>()
        .map_err(|error: Error| error.for_field("state"))?;
    let patience = Duration::try_from_secs_f64(asked.timeout.unwrap_or(30.0));
    let patience = patience.map_err(|_| {
        Code::BadRequest
            .with("Give a number of seconds, 0 or more.")
            .for_field("timeout")
    })?;
    let (bytes, deadline) = (
        budget(asked.max_bytes)?,
        Instant::now() + patience.min(PageQuery::MAX_WAIT),
    );
    let pass = call
        .open_transcript(&asked.id, asked.workspace, true)
        .await?;
    let text = asked
        .text
        .filter(|text| !text.is_empty())
        .map(|text| text.to_lowercase());
    let wait = Wait {
        reader: &*pass.reader,
        target: Target::Transcript(asked.id.clone()),
        id: &asked.id,
        states,
        text,
    };
    tokio::select! {
        biased;
        () = pass.ended => Err(ReadError::WaitInterrupted.into()),
        answer = wait.until(deadline, asked.since, bytes) => answer,
    }
}

struct Wait<'a> {
    reader: &'a dyn Reader,
    id: &'a str,
    target: Target,
    states: Vec<State>,
    text: Option<String>,
}

impl Wait<'_> {
    async fn until(&self, deadline: Instant, since: Option<u64>, bytes: usize) -> Result<Value> {
        let mut changes = self.reader.changes().await?;
        let end = self
            .reader
            .page(&self.target, &PageQuery::at(Anchor::End))
            .await?;
        let from = |position, epoch: &str| PageQuery {
            epoch: Some(epoch.into()),
            streaming: true,
            ..PageQuery::at(Anchor::Since(position))
        };
        let first = from(since.unwrap_or(end.total), &end.epoch);
        let (mut unread, mut found, mut is_late) = (first.clone(), None, false);
        let (summary, matched) = loop {
            // The state is read first, so that the entries that led to it are in the answer.
            let summary = self.reader.summary(self.id).await?;
            while found.is_none() && (self.text.is_some() || self.states.is_empty()) {
                let page = self.reader.page(&self.target, &unread).await?;
                found = page
                    .lines
                    .iter()
                    .find(|line| self.is_wanted(line))
                    .map(|line| line.position);
                unread = from(page.cursor, &page.epoch);
                if !page.more || Instant::now() > deadline + Duration::from_secs(5) {
                    break;
                }
            }
            let matched =
                found.is_some() || self.states.iter().any(|state| summary.state == *state);
            // Only being resumed would take it out of that state, and it would then be working.
            let is_hopeless = summary.state == State::Ended
                && !self.states.is_empty()
                && !self.states.contains(&State::Working);
            if matched || is_hopeless || is_late {
                break (summary, matched);
            }
            let mut relevant = changes
                .by_ref()
                .filter(|change| std::future::ready(self.concerns(change)));
            is_late = timeout_at(deadline, relevant.next())
                .await
                .ok()
                .flatten()
                .is_none();
        };
        let reason = summary.reason.map(|reason| one_line(&reason, 200));
        let max_bytes = bytes
            .saturating_sub(json!(reason).to_string().len())
            .max(*PageQuery::MAX_BYTES.start() as usize);
        let page = self
            .reader
            .page(&self.target, &PageQuery { max_bytes, ..first })
            .await?;
        let mut answer = json!({"matched": matched, "state": summary.state, "cursor": page.cursor, "more": page.more, "lines": page.lines});
        let optional = [
            ("reason", json!(reason)),
            ("n", json!(found.filter(|_| self.text.is_some()))),
            ("reset", json!(page.reset.then_some(true))),
        ];
        optional
            .into_iter()
            .filter(|(_, value)| !value.is_null())
            .for_each(|(name, value)| answer[name] = value);
        Ok(answer)
    }

    fn is_wanted(&self, line: &EncodedEntry) -> bool {
        self.text.as_ref().is_none_or(|wanted| {
            let holds = |text: &str| text.to_lowercase().contains(wanted);
            let entry = serde_json::from_str::<Entry>(line.json.get());
            entry.is_ok_and(|entry| {
                holds(&entry.content) || searchable_text(&entry).is_some_and(|text| holds(&text))
            })
        })
    }

    fn concerns(&self, change: &Change) -> bool {
        match change {
            Change::Summary(summary) => summary.id == self.id,
            Change::Gone(gone) => gone.id == self.id,
            Change::Unreachable(_) | Change::Refresh(_) => true,
        }
    }
}
