//! Claude Code: where its files are, and which features it has.
//!
//! A session is `<project>/<id>.jsonl`, where `project_folder` computes `<project>`. Its subagents
//! and large tool outputs are under `<project>/<id>/`. `records` interprets the fields in `schema`,
//! with help from `assistant`, `content` and `user_text`.
//! `status` reads the files of running processes.

mod assistant;
mod content;
mod edits;
mod hooks;
mod ids;
mod project_folder;
mod records;
mod schema;
mod status;
mod user_text;

use std::path::PathBuf;

use hooks::ClaudeCodeHooks;
pub(crate) use ids::CLAUDE_CODE;
use ids::{HOME_VARIABLE, subagent_id};
pub(crate) use project_folder::session_path;
use schema::{Line, SubagentMeta};

use super::{
    Detail, Harness, Identity, LiveStatus, Origin, Record, configured_folder,
    features::{Features, Notes, OriginFiles, OutputFiles, PredictablePaths, StatusFiles},
    json::{parse_object, parse_object_into},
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

impl Harness for ClaudeCode {
    fn layout(&self) -> &'static Layout {
        &LAYOUT
    }

    fn numbering(&self) -> u32 {
        2
    }

    fn root_variables(&self) -> &'static [&'static str] {
        &[HOME_VARIABLE]
    }

    fn default_root(&self) -> Option<PathBuf> {
        Some(configured_folder(HOME_VARIABLE, ".claude")?.join("projects"))
    }

    fn identify(
        &self,
        file: &Location,
        first_record: &dyn Fn() -> Option<String>,
    ) -> Option<Identity> {
        let names = file.names();
        let stem = names.last()?.strip_suffix(".jsonl")?;
        let top_level = || stem.parse().ok().map(Identity::top_level);
        let Some(agent) = stem.strip_prefix("agent-") else {
            return top_level();
        };
        let top: SessionId = if names.len() > 2 {
            names[1].parse().ok()?
        } else {
            // Version 2.0 put a subagent's file beside its parent's, so only the records name
            // the parent.
            let text = first_record()?;
            let session =
                parse_object::<Line>(&text).and_then(|line| line.session_id.non_empty_string());
            match session.filter(|session| session != stem) {
                Some(session) => session.parse().ok()?,
                None => return top_level(),
            }
        };
        subagent_id(&top, agent).map(|id| Identity::subagent(top, id))
    }

    fn search_patterns(&self, id: &SessionId) -> Vec<String> {
        let mut patterns = vec![format!("*/{id}.jsonl"), format!("*/{id}")];
        // An id with a dot may be a subagent's.
        if let Some((top, agent)) = id.as_str().rsplit_once('.') {
            patterns.push(format!("*/{top}"));
            patterns.push(format!("*/agent-{agent}.jsonl"));
        }
        patterns
    }

    fn parse<'a>(&self, text: &'a str, identity: &Identity, detail: Detail) -> Option<Record<'a>> {
        let mut line = Line::default();
        parse_object_into(text, &mut line)?;
        Some(records::interpret(&mut line, identity, detail))
    }

    fn is_record(&self, text: &str, could_be_nested: bool) -> bool {
        parse_object::<Line>(text).is_some_and(|line| {
            line.r#type.has_text()
                && (!could_be_nested
                    || line.session_id.has_text()
                    || line.r#type.str_or_empty().starts_with("file-history-"))
        })
    }

    fn features(&self) -> Features {
        Features {
            predictable_paths: Some(&Self),
            origin_files: Some(&Self),
            output_files: Some(&Self),
            notes: Some(&Self),
            status_files: Some(&Self),
            hooks: Some(&ClaudeCodeHooks),
            setup: Some(&ClaudeCodeHooks),
            resume: Some(&["claude", "--resume", "{id}"]),
            ..Features::default()
        }
    }
}

impl PredictablePaths for ClaudeCode {
    fn expected_path(&self, root: &Root, id: &SessionId, cwd: &str) -> Option<Location> {
        session_path(root, id, cwd)
    }
}

impl OriginFiles for ClaudeCode {
    fn origin_file(&self, transcript: &Location) -> Option<Location> {
        let names = transcript.names();
        let (name, folders) = names.split_last()?;
        // Version 2.0 put subagents directly in the project's folder, with no such file.
        if folders.len() <= 1 {
            return None;
        }
        let meta = format!("{}.meta.json", name.strip_suffix(".jsonl")?);
        transcript.root().locate(&[folders, &[&meta]].concat())
    }

    fn parse_origin(&self, text: &str, identity: &Identity) -> Option<Origin> {
        let meta: SubagentMeta = parse_object(text)?;
        Some(Origin {
            call: meta.tool_use_id.non_empty_string(),
            parent: subagent_id(&identity.top, &meta.parent_agent_id.str_or_empty()),
        })
    }
}

impl OutputFiles for ClaudeCode {
    fn marker(&self) -> &'static str {
        "persistedOutputPath"
    }

    fn output_file(
        &self,
        transcript: &Location,
        identity: &Identity,
        name: &str,
    ) -> Option<Location> {
        let project = transcript.names()[0];
        transcript
            .root()
            .locate(&[project, identity.top.as_str(), "tool-results", name])
    }
}

impl Notes for ClaudeCode {
    fn notes_folder(&self, transcript: &Location) -> Option<Location> {
        let project = transcript.names()[0];
        transcript.root().locate(&[project, "memory"])
    }
}

impl StatusFiles for ClaudeCode {
    fn status_root(&self, root: &Root) -> Root {
        root.sibling("sessions", &status::LAYOUT)
    }

    fn parse_status(&self, text: &str) -> Option<LiveStatus> {
        status::parse(text)
    }
}
