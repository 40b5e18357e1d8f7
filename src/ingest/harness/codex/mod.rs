//! Codex CLI: where its files are, and which features it has.
//!
//! A session is `<year>/<month>/<day>/rollout-<time>-<id>.jsonl`. It may later be compressed or
//! moved to an archive folder, and a rewind continues it in another file.
//!
//! `records` interprets the fields in `schema`. It passes a session's header to `header`, and what
//! was said in the user's name to `messages`. Tool calls go to `calls`, which uses `script` to look
//! inside JavaScript, and their outputs go to `outputs`. `hosted_tools` has the calls that are
//! recorded in forms of their own.
//!
//! `daemon` follows the running sessions, and `approvals` reads what they ask of a person.

mod approvals;
mod calls;
mod daemon;
mod edits;
mod header;
mod hooks;
mod hosted_tools;
mod messages;
mod outputs;
mod records;
mod schema;
mod script;

use std::path::PathBuf;

use hooks::{CodexHooks, HOME_VARIABLE};
use schema::{Line, Payload, TitleLine};
use semver::Version;
use serde_json::Value;

use super::{
    Daemon, DaemonProtocol, Detail, FileFormat, Harness, Identity, Record, Segment,
    configured_folder,
    features::{ArchiveFolder, Features, Segments, TitleIndex, WriterLocks},
    json::parse_object,
};
use crate::ingest::roots::{Layout, Location, Root, SessionId};

const RUNTIME: &str = "codex";
/// The patterns with no folders are for the archive, which is not divided by date.
static LAYOUT: Layout = Layout {
    runtime: RUNTIME,
    transcripts: &[
        "rollout-*.jsonl",
        "rollout-*.jsonl.zst",
        "*/*/*/rollout-*.jsonl",
        "*/*/*/rollout-*.jsonl.zst",
    ],
    side_files: &[],
};
/// The folder above the root holds the file of every session's title.
static TITLES_LAYOUT: Layout = Layout {
    runtime: RUNTIME,
    transcripts: &[],
    side_files: &["session_index.jsonl"],
};

static LOCKS_LAYOUT: Layout = Layout {
    runtime: RUNTIME,
    transcripts: &[],
    side_files: &["*.lock"],
};
const SOCKET: &str = "app-server-control.sock";
static DAEMON_LAYOUT: Layout = Layout {
    runtime: RUNTIME,
    transcripts: &[],
    side_files: &[SOCKET],
};
/// The earliest version that was seen to lock every session.
const LOCKS_SINCE: Version = Version::new(0, 177, 0);

pub(super) struct Codex;

impl Harness for Codex {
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
        Some(configured_folder(HOME_VARIABLE, ".codex")?.join("sessions"))
    }

    fn identify(
        &self,
        file: &Location,
        first_record: &dyn Fn() -> Option<String>,
    ) -> Option<Identity> {
        let text = first_record()?;
        let meta = parse_object::<Line>(&text)
            .filter(|line| line.r#type.str_or_empty() == "session_meta")
            .unwrap_or_default()
            .payload
            .into_object();
        let recorded_id = meta.id.str_or_empty().parse().ok();
        let id = recorded_id.or_else(|| id_in_file_name(self.segment(file).name))?;
        let is_automatic = header::automatic_task(&meta).is_some();
        let Some(parent) = parent_of(&id, &meta) else {
            return Some(Identity {
                is_automatic,
                ..Identity::top_level(id)
            });
        };
        Some(Identity {
            top: other_session(&meta.session_id.str_or_empty(), &id).unwrap_or(parent.clone()),
            parent: Some(parent),
            history_start: meta.subagent_history_start_ordinal.u64_or_zero(),
            is_automatic,
            id,
        })
    }

    fn search_patterns(&self, id: &SessionId) -> Vec<String> {
        vec![format!("*/*/*/rollout-*{id}*"), format!("rollout-*{id}*")]
    }

    fn parse<'a>(&self, text: &'a str, identity: &Identity, detail: Detail) -> Option<Record<'a>> {
        parse_object(text).map(|line| records::interpret(line, identity, detail))
    }

    fn is_record(&self, text: &str, could_be_nested: bool) -> bool {
        parse_object::<Line>(text).is_some_and(|line| {
            line.r#type.has_text() && (!could_be_nested || line.timestamp.has_text())
        })
    }

    fn features(&self) -> Features {
        Features {
            file_formats: Some(&Self),
            archive_folder: Some(&Self),
            title_index: Some(&Self),
            writer_locks: Some(&Self),
            daemon: Some(&Self),
            hooks: Some(&CodexHooks),
            setup: Some(&CodexHooks),
            resume: Some(&["codex", "resume", "{id}"]),
            ..Features::default()
        }
    }
}

/// Takes the id from `rollout-<time>-<id>`. A file that continues a rewind adds `_<uuid>` to that.
fn id_in_file_name(stem: &str) -> Option<SessionId> {
    const PREFIX_LEN: usize = "rollout-2026-01-31T23-59-59-".len();
    let ids = stem.get(PREFIX_LEN..).unwrap_or(stem);
    ids.split('_').next()?.parse().ok()
}

/// Returns the session that started a subagent. Its `session_meta` names it in one of two places.
fn parent_of(id: &SessionId, meta: &Payload) -> Option<SessionId> {
    other_session(&meta.parent_thread_id.str_or_empty(), id).or_else(|| {
        let source = meta.source.to_value()?;
        let parent = source.pointer("/subagent/thread_spawn/parent_thread_id")?;
        other_session(parent.as_str()?, id)
    })
}

/// Parses a session id, and returns it unless it is `own`.
fn other_session(text: &str, own: &SessionId) -> Option<SessionId> {
    text.parse().ok().filter(|id| id != own)
}

impl Segments for Codex {
    /// A rewind continues in a new file. Its name has a later time, so names give the order.
    fn segment<'a>(&self, file: &'a Location) -> Segment<'a> {
        let format = if file.name().ends_with(".zst") {
            FileFormat::CompressedLog
        } else {
            FileFormat::Log
        };
        Segment {
            name: file
                .name()
                .trim_end_matches(".zst")
                .trim_end_matches(".jsonl"),
            format,
        }
    }
}

impl ArchiveFolder for Codex {
    fn archive_root(&self, root: &Root) -> Root {
        root.sibling("archived_sessions", &LAYOUT)
    }
}

impl TitleIndex for Codex {
    fn titles_file(&self, root: &Root) -> Option<Location> {
        root.parent(&TITLES_LAYOUT).locate(&["session_index.jsonl"])
    }

    fn parse_title(&self, line: &str) -> Option<(SessionId, String)> {
        let line: TitleLine = parse_object(line)?;
        line.id
            .str_or_empty()
            .parse()
            .ok()
            .zip(line.thread_name.non_empty_string())
    }
}

impl WriterLocks for Codex {
    fn locks_root(&self, root: &Root) -> Root {
        root.sibling("thread-writer-locks", &LOCKS_LAYOUT)
    }

    fn always_locks(&self, version: &str) -> bool {
        Version::parse(version).is_ok_and(|version| version >= LOCKS_SINCE)
    }
}

impl Daemon for Codex {
    fn socket(&self, root: &Root) -> Option<Location> {
        root.sibling("app-server-control", &DAEMON_LAYOUT)
            .locate(&[SOCKET])
    }

    fn connect(&self) -> (Box<dyn DaemonProtocol>, Value) {
        let mut connection = daemon::Connection::default();
        let first_message = connection.first_message();
        (Box::new(connection), first_message)
    }
}
