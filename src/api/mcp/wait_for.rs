//! The `wait_for` tool, which returns once a session reaches a state or gains a matching entry.

use std::time::Duration;

use futures_util::StreamExt;
use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::{Instant, timeout_at};

use super::{
    arguments,
    call::{Call, ReadKind},
    wait_for_any::wait_for_any,
};
use crate::{
    model::{
        Anchor, Change, EncodedEntry, Entry, PageQuery, ReadError, Reader, State, States, Summary,
        Target, one_line, searchable_text,
    },
    support::error::{Code, Result},
};

const DEFAULT_TIMEOUT_SECONDS: f64 = 30.0;
/// Clients give up on a call after 60 s. This and the grace period together stay below that.
const MAX_TIMEOUT: Duration = Duration::from_secs(50);
/// How long past the deadline the tool may go on checking entries that are already written. This
/// lets a call with a timeout of 0 look through more than one page.
const SCAN_GRACE_PERIOD: Duration = Duration::from_secs(5);
const MAX_REASON_CHARS: usize = 200;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct WaitFor {
    /// A session's id, or its start if that is unique. Without it, any session in `state` matches.
    id: Option<String>,
    workspace: Option<String>,
    /// Entries from this position on are new. By default, those that come after this call.
    since: Option<u64>,
    /// waiting, stuck, working, idle or ended. Several may be separated by commas. With no `id`, the
    /// default is waiting,stuck.
    state: Option<String>,
    /// In any case.
    text: Option<String>,
    /// Seconds: 30 by default. More than 50 counts as 50.
    timeout: Option<f64>,
    /// The most that the answer may take: 40000 by default. `more` says that entries were left out.
    max_bytes: Option<u64>,
}

pub(super) async fn wait_for(call: Call<'_>, args: WaitFor) -> Result<Value> {
    let states = parse_states(args.state.as_deref().unwrap_or_default())?;
    let deadline = Instant::now() + parse_timeout(args.timeout)?;
    let max_bytes = arguments::max_bytes(args.max_bytes)?;
    let text = args.text.filter(|text| !text.is_empty());
    let Some(id) = args.id else {
        if text.is_some() || args.since.is_some() {
            return Err(Code::BadRequest.with("`text` and `since` need a session's `id`."));
        }
        let states = if states.is_empty() {
            States::needing_attention()
        } else {
            States(states)
        };
        let grant = call.authorize(args.workspace, ReadKind::Waiting).await?;
        return tokio::select! {
            biased;
            () = grant.ended => Err(ReadError::WaitInterrupted.into()),
            answer = wait_for_any(&*grant.reader, states, deadline) => answer,
        };
    };
    let (grant, id) = call
        .authorize_transcript(&id, args.workspace, ReadKind::Waiting)
        .await?;
    let wait = Wait {
        reader: &*grant.reader,
        id: &id,
        target: Target::Transcript(id.clone()),
        states,
        lowercase_text: text.map(|text| text.to_lowercase()),
        deadline,
        max_bytes,
    };
    tokio::select! {
        biased;
        () = grant.ended => Err(ReadError::WaitInterrupted.into()),
        answer = wait.run(args.since) => answer,
    }
}

fn parse_states(comma_separated: &str) -> Result<Vec<State>> {
    comma_separated
        .split(',')
        .map(str::trim)
        .filter(|name| !name.is_empty())
        .map(|name| arguments::parse("state", name))
        .collect()
}

fn parse_timeout(seconds: Option<f64>) -> Result<Duration> {
    let seconds = seconds.unwrap_or(DEFAULT_TIMEOUT_SECONDS);
    match Duration::try_from_secs_f64(seconds.min(MAX_TIMEOUT.as_secs_f64())) {
        Ok(timeout) => Ok(timeout),
        Err(_) => Err(Code::BadRequest
            .with("Give a number of seconds, 0 or more.")
            .for_field("timeout")),
    }
}

/// What one call waits for. If it names neither a state nor a text, any new entry ends the wait.
struct Wait<'a> {
    reader: &'a dyn Reader,
    id: &'a str,
    target: Target,
    states: Vec<State>,
    lowercase_text: Option<String>,
    deadline: Instant,
    /// The size limit for the answer.
    max_bytes: usize,
}

/// How a wait ended.
struct Outcome {
    summary: Summary,
    matched: bool,
    /// The position of the entry that matched, if one did.
    matching_position: Option<u64>,
}

impl Wait<'_> {
    /// Waits, and returns the tool's answer. Entries from `since` on count as new.
    async fn run(&self, since: Option<u64>) -> Result<Value> {
        // Subscribe before reading anything, so that no change is missed in between.
        let changes = self.reader.changes().await?;
        let mut changes = changes.filter(|change| std::future::ready(self.is_relevant(change)));
        let end = self
            .reader
            .page(&self.target, &PageQuery::at(Anchor::End))
            .await?;
        let new_entries = entries_from(since.unwrap_or(end.total), &end.epoch);
        let mut unchecked_entries = new_entries.clone();
        let mut is_last_check = false;
        let outcome = loop {
            // The state is read first, so that the entries that led to it are in the answer.
            let summary = self.reader.summary(self.id).await?;
            let matching_position = self.find_matching_entry(&mut unchecked_entries).await?;
            let matched = matching_position.is_some()
                || self.states.iter().any(|state| summary.state == *state);
            if matched || is_last_check || self.cannot_reach_a_wanted_state(&summary) {
                break Outcome {
                    summary,
                    matched,
                    matching_position,
                };
            }
            let next_change = timeout_at(self.deadline, changes.next()).await;
            is_last_check = !matches!(next_change, Ok(Some(_)));
        };
        self.answer(outcome, new_entries).await
    }

    /// Returns the position of the first matching entry, and moves `unchecked` past what it read.
    async fn find_matching_entry(&self, unchecked: &mut PageQuery) -> Result<Option<u64>> {
        let waits_only_for_a_state = self.lowercase_text.is_none() && !self.states.is_empty();
        if waits_only_for_a_state {
            return Ok(None);
        }
        loop {
            let page = self.reader.page(&self.target, unchecked).await?;
            *unchecked = entries_from(page.cursor, &page.epoch);
            if let Some(line) = page.lines.iter().find(|line| self.entry_matches(line)) {
                return Ok(Some(line.position));
            }
            if !page.more || Instant::now() > self.deadline + SCAN_GRACE_PERIOD {
                return Ok(None);
            }
        }
    }

    /// A session that has ended changes state only by being resumed, and it is then `working`. So a
    /// wait for any other state returns at once.
    fn cannot_reach_a_wanted_state(&self, summary: &Summary) -> bool {
        summary.state == State::Ended
            && !self.states.is_empty()
            && !self.states.contains(&State::Working)
    }

    async fn answer(&self, outcome: Outcome, new_entries: PageQuery) -> Result<Value> {
        let Outcome {
            summary,
            matched,
            matching_position,
        } = outcome;
        let reason = summary
            .reason
            .map(|reason| one_line(&reason, MAX_REASON_CHARS));
        // The reason shares the size limit with the entries, but a page has a minimum size.
        let max_bytes = self
            .max_bytes
            .saturating_sub(json!(reason).to_string().len())
            .max(*PageQuery::MAX_BYTES_RANGE.start() as usize);
        let page_query = PageQuery {
            max_bytes,
            ..new_entries
        };
        let page = self.reader.page(&self.target, &page_query).await?;
        let mut answer = json!({
            "matched": matched,
            "state": summary.state,
            "cursor": page.cursor,
            "more": page.more,
            "lines": page.lines,
        });
        if let Some(reason) = reason {
            answer["reason"] = json!(reason);
        }
        if let Some(position) = matching_position
            && self.lowercase_text.is_some()
        {
            answer["n"] = json!(position);
        }
        if page.reset {
            answer["reset"] = json!(true);
        }
        Ok(answer)
    }

    fn entry_matches(&self, line: &EncodedEntry) -> bool {
        let Some(wanted) = &self.lowercase_text else {
            return true;
        };
        // A node of another version may send an entry that this one cannot read. It does not match.
        let Ok(entry) = serde_json::from_str::<Entry>(line.json.get()) else {
            return false;
        };
        let contains_wanted = |text: &str| text.to_lowercase().contains(wanted);
        contains_wanted(&entry.content)
            || searchable_text(&entry).is_some_and(|text| contains_wanted(&text))
    }

    /// Whether the change may have affected the session that is waited for.
    fn is_relevant(&self, change: &Change) -> bool {
        match change {
            Change::Summary(summary) => summary.id == self.id,
            Change::Gone(gone) => gone.id == self.id,
            Change::Unreachable(_) | Change::Refresh(_) => true,
        }
    }
}

/// Returns the query for the entries from `position` on, each with its position.
fn entries_from(position: u64, epoch: &str) -> PageQuery {
    PageQuery {
        epoch: Some(epoch.into()),
        streaming: true,
        ..PageQuery::at(Anchor::Since(position))
    }
}
