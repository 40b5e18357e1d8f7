//! The tools that list, read and search. Each answer fits a budget, and says where to go on from.

use rmcp::schemars::{
    JsonSchema, {self},
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Call, ReadGrant, tools::parsed};
use crate::{
    ingest::roots::SessionId,
    model::{Anchor, EntryTypes, ListQuery, PAGE_LIMIT, PageQuery, SearchQuery, Target},
    support::error::{Code, Error, Result},
};

const DEFAULT_BYTES: u64 = 40_000;
/// Room for all of an answer but its items.
const ENVELOPE: usize = 600;

/// Entry types, as a list or separated by commas.
#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
#[schemars(inline)]
pub(super) enum Names {
    Joined(String),
    Each(Vec<String>),
}

fn types(given: Option<Names>) -> Result<EntryTypes> {
    let joined = given.map(|names| match names {
        Names::Joined(joined) => joined,
        Names::Each(each) => each.join(","),
    });
    Ok(parsed("types", joined)?.unwrap_or(EntryTypes::ALL))
}

pub(super) fn budget(max_bytes: Option<u64>) -> Result<usize> {
    let bytes = Some(max_bytes.unwrap_or(DEFAULT_BYTES))
        .filter(|bytes| PageQuery::MAX_BYTES.contains(bytes));
    bytes
        .map(|bytes| bytes.min(PAGE_LIMIT as u64) as usize)
        .ok_or_else(|| {
            Code::BadRequest
                .with("Give 2000 or more.")
                .for_field("maxBytes")
        })
}

fn count(limit: Option<u64>) -> Result<usize> {
    let limit = Some(limit.unwrap_or(SearchQuery::DEFAULT_LIMIT))
        .filter(|limit| (1..=SearchQuery::MAX_LIMIT).contains(limit));
    limit.map(|limit| limit as usize).ok_or_else(|| {
        Code::BadRequest
            .with("Give a whole number from 1 to 1000.")
            .for_field("limit")
    })
}

/// Keeps the first items that fit, and at least one. Gives the last, if any was left out.
fn fit<T: Serialize>(items: &mut Vec<T>, bytes: usize) -> Option<&T> {
    let mut used = ENVELOPE;
    let over = items.iter().position(|item| {
        used += json!(item).to_string().len() + 1;
        used > bytes
    });
    items.truncate(over.filter(|_| items.len() > 1)?.max(1));
    items.last()
}

impl Call<'_> {
    /// A pass to one transcript, wherever it is.
    pub(super) async fn open_transcript(
        &self,
        id: &str,
        workspace: Option<String>,
        waits: bool,
    ) -> Result<ReadGrant> {
        self.note.session(
            id.parse::<SessionId>()
                .map_err(|error| error.for_field("id"))?,
        );
        let pass = self
            .authorizer
            .open(self.request, parsed("workspace", workspace)?, waits)
            .await?;
        if !pass.spans_workspaces {
            return Ok(pass);
        }
        let reader = pass.reader;
        drop(pass.ended);
        self.authorizer
            .open(
                self.request,
                parsed("workspace", reader.summary(id).await?.workspace)?,
                waits,
            )
            .await
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct ListTranscripts {
    #[schemars(extend("enum" = ["waiting", "stuck", "working", "idle", "ended", null]))]
    state: Option<String>,
    /// Only those that started in this directory or below.
    cwd: Option<String>,
    runtime: Option<String>,
    /// List this session's subagents.
    parent: Option<String>,
    workspace: Option<String>,
    /// 20 by default.
    limit: Option<u64>,
    after: Option<String>,
    /// The most that the answer may take: 40000 by default.
    max_bytes: Option<u64>,
}

pub(super) async fn list_transcripts(call: Call<'_>, asked: ListTranscripts) -> Result<Value> {
    let ListTranscripts {
        state,
        cwd,
        runtime,
        parent,
        workspace,
        limit,
        after,
        max_bytes,
    } = asked;
    let query = ListQuery {
        state: parsed("state", state)?,
        runtime,
        cwd,
        parent,
        limit: count(limit)?,
        after: parsed("after", after)?,
    };
    let (bytes, pass) = (
        budget(max_bytes)?,
        call.authorizer
            .open(call.request, parsed("workspace", workspace)?, false)
            .await?,
    );
    let mut listing = pass.reader.list(&query).await?;
    listing.next = fit(&mut listing.transcripts, bytes)
        .map(|last| last.cursor().to_string())
        .or(listing.next);
    Ok(json!(listing))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct ReadTranscript {
    id: String,
    workspace: Option<String>,
    /// The oldest entries from this position on.
    since: Option<u64>,
    /// The newest entries below this position.
    before: Option<u64>,
    limit: Option<std::num::NonZero<u64>>,
    /// From user, agent, thinking, tool_call, tool_result and system.
    types: Option<Names>,
    /// The `epoch` that `since` is from. If the file was rewritten since, the page says `reset`.
    epoch: Option<String>,
    /// The most that the answer may take: 40000 by default. A longer entry is shortened.
    max_bytes: Option<u64>,
}

pub(super) async fn read_transcript(call: Call<'_>, asked: ReadTranscript) -> Result<Value> {
    let page_query = PageQuery {
        limit: asked.limit.map(Into::into),
        max_bytes: budget(asked.max_bytes)?,
        types: types(asked.types)?,
        epoch: asked.epoch,
        ..PageQuery::at(Anchor::of(asked.since, asked.before)?)
    };
    let pass = call
        .open_transcript(&asked.id, asked.workspace, false)
        .await?;
    Ok(json!(
        pass.reader
            .page(&Target::Session(asked.id), &page_query)
            .await?
    ))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct SearchTranscripts {
    /// Words, in any case. Quotes make a phrase, and nothing else is syntax.
    q: String,
    runtime: Option<String>,
    /// Only sessions that started in this directory or below.
    cwd: Option<String>,
    session: Option<String>,
    workspace: Option<String>,
    /// From user, agent, thinking, tool_call and tool_result.
    types: Option<Names>,
    /// 20 by default.
    limit: Option<u64>,
    after: Option<String>,
    /// The most that the answer may take: 40000 by default.
    max_bytes: Option<u64>,
}

pub(super) async fn search_transcripts(call: Call<'_>, asked: SearchTranscripts) -> Result<Value> {
    let session = parsed::<SessionId>("session", asked.session)?
        .inspect(|session| call.note.session(session));
    let query = SearchQuery {
        phrases: asked
            .q
            .parse()
            .map_err(|error: Error| error.for_field("q"))?,
        runtime: asked.runtime,
        cwd: asked.cwd,
        session: session.map(|session| session.to_string()),
        types: types(asked.types)?,
        limit: count(asked.limit)?,
        after: parsed("after", asked.after)?,
    };
    let (bytes, pass) = (
        budget(asked.max_bytes)?,
        call.authorizer
            .open(call.request, parsed("workspace", asked.workspace)?, false)
            .await?,
    );
    let mut found = pass.reader.search(&query).await?;
    found.next = fit(&mut found.hits, bytes)
        .map(|last| last.cursor().to_string())
        .or(found.next);
    Ok(json!(found))
}
