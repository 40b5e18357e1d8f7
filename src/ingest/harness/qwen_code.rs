//! Qwen Code, whose logs have Claude Code's envelope around Gemini's parts.
//!
//! A session is `<project>/chats/<id>.jsonl`, and a subagent is
//! `<project>/subagents/<id>/agent-<agent>.jsonl`. A rewind shows as a branch in the records' tree.

use std::{io, path::PathBuf};

use super::{
    Detail, Fact, Harness, HookFormat, HookSetting, Identity, Lineage, McpFormat, ModelUsage,
    Origin, Part, PidFiles, Record, RecordedEdits, Settings, Setup, Shell, TitleRank, TurnEvent,
    common_hooks::CommonHooks,
    configured_folder,
    content::{Content, tool_result},
    document::pid_in_file,
    expand_home,
    features::{Features, OriginFiles},
    folder_in,
    json::{Field, Shape, has_strings, parse_object, schema},
    markup::element_text,
    record::EncodedImage,
    text::{is_nonzero_after, last_bytes},
    tool_names,
};
use crate::{
    ingest::roots::{Layout, Location, SessionId},
    model::{EntryType, Kind, Usage},
};

const HOME_VARIABLE: &str = "QWEN_HOME";
const RUNTIME_VARIABLE: &str = "QWEN_RUNTIME_DIR";
/// The id of a request for the session's own turn has this in it, and a subagent's does not.
const OWN_TURN: &str = "########";
/// How many bytes at the end of a command's output are searched for its exit code.
const EXIT_TRAILER_BYTES: usize = 200;
/// These kinds of `system` record only keep the harness's own books.
const IGNORED_SUBTYPES: [&str; 8] = [
    "agent_",
    "attribution_",
    "branch_",
    "file_history_",
    "goal_",
    "managed_",
    "session_",
    "turn_",
];
const EVENTS: [HookSetting; 6] = [
    HookSetting::new("SessionStart", 5),
    HookSetting::new("PermissionRequest", 5),
    HookSetting::new("PostToolUse", 5),
    HookSetting::new("PostToolUseFailure", 5),
    HookSetting::new("Stop", 5),
    HookSetting::new("SessionEnd", 5),
];

static LAYOUT: Layout = Layout {
    runtime: "qwen-code",
    transcripts: &[
        "*/chats/*.jsonl",
        "*/chats/archive/*.jsonl",
        "*/subagents/*/agent-*.jsonl",
    ],
    side_files: &["*/chats/*.runtime.json", "*/subagents/*/agent-*.meta.json"],
};

schema! { "camelCase";
    Line {
        r#type, subtype, uuid, parent_uuid, timestamp, cwd, version, git_branch, model, forked_from,
        message: Shape<'a, Message<'a>>,
        usage_metadata: Shape<'a, Tokens<'a>>,
        tool_call_result: Shape<'a, CallResult<'a>>,
        system_payload: Shape<'a, Payload<'a>>,
    }
    Message { parts: Shape<'a, Block<'a>> }
    Block { text, thought, inline_data, function_call: Shape<'a, Function<'a>>, function_response: Shape<'a, Function<'a>> }
    Function { id, name, args, parts, response: Shape<'a, Outcome<'a>> }
    Outcome { output, error }
    CallResult { status, result_display }
    Tokens { prompt_token_count, candidates_token_count, total_token_count, cached_content_token_count }
    Payload { display_text, custom_title, title_source, phase, raw_command, compressed_history, ui_event: Shape<'a, Event<'a>> }
}
schema! { "snake_case";
    Event { #[keys("event.name")] name, prompt_id, model, error_message, input_token_count, output_token_count, cached_content_token_count }
}

pub(super) struct QwenCode;

fn home_folder() -> Option<PathBuf> {
    let folder = configured_folder(HOME_VARIABLE, ".qwen")?;
    Some(expand_home(&folder).unwrap_or(folder))
}

impl Harness for QwenCode {
    fn layout(&self) -> &'static Layout {
        &LAYOUT
    }

    fn root_variables(&self) -> &'static [&'static str] {
        &[HOME_VARIABLE, RUNTIME_VARIABLE]
    }

    fn default_root(&self) -> Option<PathBuf> {
        let moved = folder_in(RUNTIME_VARIABLE).and_then(|folder| expand_home(&folder));
        Some(moved.or_else(home_folder)?.join("projects"))
    }

    fn identify(&self, file: &Location, _: &dyn Fn() -> Option<String>) -> Option<Identity> {
        let stem = file.name().strip_suffix(".jsonl")?;
        match file.names()[..] {
            [_, "subagents", top, _] => {
                let id = format!("{top}.{}", stem.strip_prefix("agent-")?);
                Some(Identity::subagent(top.parse().ok()?, id.parse().ok()?))
            }
            // A name with a second dot is that of another log of the same session.
            _ if stem.contains('.') => None,
            _ => stem.parse().ok().map(Identity::top_level),
        }
    }

    fn search_patterns(&self, id: &SessionId) -> Vec<String> {
        let top = id.as_str().split('.').next().unwrap_or_default();
        vec![
            format!("*/chats/{top}.jsonl"),
            format!("*/chats/archive/{top}.jsonl"),
            format!("*/subagents/{top}"),
        ]
    }

    fn parse<'a>(&self, text: &'a str, _: &Identity, detail: Detail) -> Option<Record<'a>> {
        parse_object(text).map(|line| interpret(line, detail))
    }

    fn is_record(&self, text: &str, could_be_nested: bool) -> bool {
        has_strings(text, &["type"]) && (!could_be_nested || has_strings(text, &["uuid"]))
    }

    fn features(&self) -> Features {
        Features {
            origin_files: Some(&Self),
            pid_files: Some(&Self),
            hooks: Some(&CommonHooks {
                program: "qwen",
                names_calls: true,
            }),
            setup: Some(&Self),
            resume: Some(&["qwen", "--resume", "{id}"]),
            ..Features::default()
        }
    }
}

impl OriginFiles for QwenCode {
    fn origin_file(&self, transcript: &Location) -> Option<Location> {
        transcript.with_extension("meta.json")
    }

    fn parse_origin(&self, text: &str, identity: &Identity) -> Option<Origin> {
        let meta = Some(Field::of(text)).filter(|meta| meta.is_present())?;
        let parent = meta.get("parentAgentId").as_str();
        Some(Origin {
            call: meta.get("toolUseId").non_empty_string(),
            parent: parent.and_then(|agent| format!("{}.{agent}", identity.top).parse().ok()),
        })
    }
}

impl PidFiles for QwenCode {
    fn pid_files(&self, transcript: &Location) -> io::Result<Vec<(Location, i32)>> {
        pid_in_file(transcript.with_extension("runtime.json"), "pid")
    }
}

impl Setup for QwenCode {
    fn settings(&self) -> Option<Settings> {
        let folder = home_folder()?;
        Some(Settings {
            hooks_file: folder.join("settings.json"),
            hooks: HookFormat::Groups {
                events: &EVENTS,
                windows_shell: Shell::PowerShell,
            },
            mcp: Some((folder.join("settings.json"), McpFormat::Json("{}"))),
            folder,
            advice: "Qwen Code takes up the hooks at its next start.",
        })
    }
}

fn interpret(line: Line<'_>, detail: Detail) -> Record<'_> {
    let mut record = Record {
        key: line.uuid.key(),
        parent: line.parent_uuid.key(),
        time: line.timestamp.time(),
        cwd: line.cwd.as_str(),
        branch: line.git_branch.as_str(),
        model: line.model.as_str(),
        lineage: line
            .forked_from
            .is_present()
            .then_some(Lineage::CopiedUpToHere),
        ..Record::default()
    };
    let blocks = line.message.into_object().parts.into_items();
    let payload = line.system_payload.into_object();
    let subtype = line.subtype.str_or_empty();
    match &*line.r#type.str_or_empty() {
        "user" => {
            record.add_version(line.version);
            let mut content = content_of(&blocks);
            // The parts also hold the files and the context that were added for the model.
            content.text = payload
                .display_text
                .non_empty_string()
                .unwrap_or(content.text);
            match &*subtype {
                "notification" | "cron" | "goal_runtime" => record.add_notification(content.text),
                _ => record.add_prompt_of(content),
            }
        }
        "assistant" => add_reply(&mut record, blocks, detail),
        "tool_result" => {
            let CallResult {
                status,
                result_display,
            } = line.tool_call_result.into_object();
            for block in blocks {
                if let Shape::Object(function) = block.function_response {
                    record
                        .parts
                        .push(result(function, status, result_display, detail));
                }
            }
            // A call that the user refuses or interrupts ends the turn.
            if status.is("cancelled") {
                record.add_turn_event(TurnEvent::Ended);
            }
        }
        "system" => add_system_record(&mut record, &subtype, payload),
        other => record.add_unknown_type(other),
    }
    if let Shape::Object(tokens) = line.usage_metadata {
        let input = tokens.prompt_token_count.u64_or_zero();
        // Only the total is sure to include the thinking, whichever provider gave the counts.
        let output = tokens
            .total_token_count
            .u64_or_zero()
            .saturating_sub(input)
            .max(tokens.candidates_token_count.u64_or_zero());
        let usage = Usage {
            input,
            output,
            cache_read: tokens.cached_content_token_count.u64_or_zero(),
            cache_write: 0,
        };
        record.facts.push(Fact::Usage(
            line.uuid.key(),
            usage.with_cache_taken_from_input(),
        ));
    }
    record
}

fn content_of<'a>(blocks: &[Block<'a>]) -> Content<'a> {
    let texts: Vec<_> = blocks
        .iter()
        .filter_map(|block| block.text.as_str())
        .collect();
    let images = blocks.iter().map(|block| {
        EncodedImage::new(
            block.inline_data.get("mimeType"),
            block.inline_data.get("data"),
        )
    });
    Content {
        text: texts.join("\n"),
        images: images
            .filter(|image| image.media_type.starts_with("image/"))
            .collect(),
    }
}

fn add_reply<'a>(record: &mut Record<'a>, blocks: Vec<Block<'a>>, detail: Detail) {
    for block in blocks {
        let r#type = if block.thought.is_true() {
            EntryType::Thinking
        } else {
            EntryType::Agent
        };
        record.add_text_entry(r#type, block.text, detail);
        if let Shape::Object(call) = block.function_call {
            record.parts.push(tool_names::call(
                call.id,
                &call.name.str_or_empty(),
                call.args,
                detail,
            ));
        }
    }
    // A subagent's response can be two records, of which the first has only its tokens.
    if !record.parts.is_empty() {
        record.end_turn_unless_calling();
    }
}

fn result<'a>(
    function: Function<'a>,
    status: Field,
    display: Field<'a>,
    detail: Detail,
) -> Part<'a> {
    let Outcome { output, error } = function.response.into_object();
    // A subagent's results have no status.
    let exited_badly = function.name.is("run_shell_command")
        && is_nonzero_after(
            last_bytes(output.json_or_empty(), EXIT_TRAILER_BYTES),
            "\\nExit Code:",
        ) == Some(true);
    let failed = error.is_present() || exited_badly || status.is("error") || status.is("cancelled");
    let mut part = tool_result(function.id, error.or(output), failed, detail);
    if detail == Detail::Full {
        part.images = content_of(
            &function
                .parts
                .parse::<Shape<Block>>()
                .unwrap_or_default()
                .into_items(),
        )
        .images;
        part.edits = Some(RecordedEdits::from_diff(
            display.get("filePath"),
            display.get("fileDiff"),
        ));
    }
    part
}

fn add_system_record(record: &mut Record, subtype: &str, payload: Payload) {
    match subtype {
        "ui_telemetry" => add_event(record, payload.ui_event.into_object()),
        "chat_compression" => {
            let first = payload
                .compressed_history
                .items()
                .into_iter()
                .next()
                .unwrap_or_default();
            let text = Content::of(first.get("parts")).text;
            let summary = element_text(&text, "state_snapshot")
                .unwrap_or(&text)
                .trim();
            record.add_compaction((!summary.is_empty()).then(|| summary.into()));
        }
        "custom_title" if payload.title_source.is("auto") => {
            record.add_title(TitleRank::Generated, payload.custom_title)
        }
        "custom_title" => record.add_title(TitleRank::Chosen, payload.custom_title),
        "slash_command" if payload.phase.is("invocation") => {
            record.add_entry(Kind::Command, payload.raw_command.str_or_empty())
        }
        "slash_command"
        | "at_command"
        | "rewind"
        | "parent_session"
        | "omni_recall"
        | "background_task_completed"
        | "user_text_elements" => {}
        _ if IGNORED_SUBTYPES
            .iter()
            .any(|start| subtype.starts_with(start)) => {}
        other => record.add_unknown_type(format!("system/{other}")),
    }
}

/// The events repeat every request, those of subagents too. Only they have failures, and the tokens
/// of a compaction.
fn add_event(record: &mut Record, event: Event) {
    let is_own_turn = event.prompt_id.str_or_empty().contains(OWN_TURN);
    match &*event.name.str_or_empty() {
        "qwen-code.api_error" if is_own_turn => {
            record.add_api_error(&event.error_message.str_or_empty())
        }
        "qwen-code.api_response" if event.prompt_id.starts_with("compress") => {
            let usage = Usage {
                input: event.input_token_count.u64_or_zero(),
                output: event.output_token_count.u64_or_zero(),
                cache_read: event.cached_content_token_count.u64_or_zero(),
                cache_write: 0,
            };
            let tokens = ModelUsage {
                model: event.model.str_or_empty().into(),
                usage: usage.with_cache_taken_from_input(),
            };
            record
                .facts
                .push(Fact::ModelUsage(record.key, tokens.into()));
        }
        _ => {}
    }
}
