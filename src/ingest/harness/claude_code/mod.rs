//! Claude Code: where its files are.

mod records;
mod schema;
mod status;
mod user_text;

use std::path::PathBuf;

use schema::{Line, SubagentMeta};

use super::{
    CLAUDE_CODE, Detail, Harness, Identity, LiveStatus, Origin, Record, Side, configured_folder,
    json::object,
};
use crate::ingest::roots::{Layout, Location, Root, SessionId};

static LAYOUT: Layout = Layout {
    runtime: CLAUDE_CODE,
    transcripts: &[
        "*/*.jsonl",
        "*/*/subagents/agent-*.jsonl",
        "*/*/subagents/*/agent-*.jsonl",
        "*/*/subagents/*/*/agent-*.jsonl",
    ],
    side_files: &[
        "*/*/subagents/agent-*.meta.json",
        "*/*/subagents/*/agent-*.meta.json",
        "*/*/subagents/*/*/agent-*.meta.json",
        "*/*/tool-results/*.txt",
        "*/memory/*.md",
    ],
};

pub(super) struct ClaudeCode;

fn subagent_id(top: &SessionId, agent: &str) -> Option<SessionId> {
    format!("{top}.{agent}")
        .parse()
        .ok()
        .filter(|_| !agent.is_empty())
}

impl Harness for ClaudeCode {
    fn layout(&self) -> &'static Layout {
        &LAYOUT
    }

    fn default_root(&self) -> Option<PathBuf> {
        Some(configured_folder("CLAUDE_CONFIG_DIR", ".claude")?.join("projects"))
    }

    fn identify(
        &self,
        file: &Location,
        first_record: &dyn Fn() -> Option<String>,
    ) -> Option<Identity> {
        let names = file.names();
        let stem = names.last()?.strip_suffix(".jsonl")?;
        let own = || stem.parse().ok().map(Identity::top_level);
        let Some(agent) = stem.strip_prefix("agent-") else {
            return own();
        };
        let top: SessionId = if names.len() > 2 {
            names[1].parse().ok()?
        } else {
            // Version 2.0 put a subagent beside its parent, which only its records name.
            let text = first_record()?;
            let session = object::<Line>(&text).and_then(|line| line.session_id.string());
            match session.filter(|session| session != stem) {
                Some(session) => session.parse().ok()?,
                None => return own(),
            }
        };
        subagent_id(&top, agent).map(|id| Identity::below(top, id))
    }

    fn places_for(&self, id: &SessionId) -> Vec<String> {
        let as_subagent = id
            .as_str()
            .rsplit_once('.')
            .map(|(top, agent)| [format!("*/{top}"), format!("*/agent-{agent}.jsonl")]);
        [format!("*/{id}.jsonl"), format!("*/{id}")]
            .into_iter()
            .chain(as_subagent.into_iter().flatten())
            .collect()
    }

    fn derive(&self, root: &Root, id: &SessionId, cwd: &str) -> Option<Location> {
        Some(root.derive(id, cwd))
    }

    fn beside(&self, file: &Location, identity: &Identity, side: Side) -> Option<Location> {
        let names = file.names();
        match side {
            Side::Origin => {
                let (name, folders) = names.split_last()?;
                let meta = format!("{}.meta.json", name.strip_suffix(".jsonl")?);
                file.root()
                    .locate(&[folders, &[&meta]].concat())
                    .filter(|_| folders.len() > 1)
            }
            Side::Output(name) => {
                file.root()
                    .locate(&[names[0], identity.top.as_str(), "tool-results", name])
            }
            Side::Notes => file.root().locate(&[names[0], "memory"]),
        }
    }

    fn origin(&self, text: &str, identity: &Identity) -> Option<Origin> {
        let meta: SubagentMeta = object(text)?;
        Some(Origin {
            call: meta.tool_use_id.string(),
            parent: subagent_id(&identity.top, &meta.parent_agent_id.str()),
        })
    }

    fn read<'a>(&self, text: &'a str, identity: &Identity, detail: Detail) -> Option<Record<'a>> {
        object(text)
            .as_mut()
            .map(|line| records::read(line, identity, detail))
    }

    fn status_root(&self, root: &Root) -> Option<Root> {
        Some(root.sibling("sessions", &status::LAYOUT))
    }

    fn live_status(&self, text: &str) -> Option<LiveStatus> {
        status::read(text)
    }

    fn is_record(&self, text: &str, could_be_nested: bool) -> bool {
        object::<Line>(text).is_some_and(|line| {
            line.r#type.has_text()
                && (!could_be_nested
                    || line.session_id.has_text()
                    || line.r#type.str().starts_with("file-history-"))
        })
    }
}
