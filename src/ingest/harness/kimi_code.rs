//! Kimi Code, which writes a log of events for each agent of a session.
//!
//! The logs are `<workspace>/<id>/agents/<main or agent-N>/wire.jsonl`, and `<id>/state.json` has
//! the title and each subagent's parent. Most events repeat others, and are ignored.

use std::path::PathBuf;

use super::{
    Detail, Fact, Harness, HookFormat, HookSetting, Identity, Key, Labels, Lineage, McpFormat,
    Origin, PERMISSION_NOTICE, Part, Record, Rewind, Settings, Setup, TitleRank, TurnEvent,
    common_hooks::CommonHooks,
    configured_folder,
    content::{Content, tool_result},
    features::{Companions, Features, LabelFiles, OriginFiles},
    json::{Field, Shape, has_strings, parse_object, schema},
    tool_names,
};
use crate::{
    ingest::roots::{Layout, Location, SessionId},
    model::{EntryType, Kind, Usage},
};

const HOME_VARIABLE: &str = "KIMI_CODE_HOME";
const MAIN_AGENT: &str = "main";
/// The events whose names start with these words, up to a dot, add nothing to those that are read.
const IGNORED_GROUPS: [&str; 23] = [
    "agent",
    "config",
    "cron",
    "file_history",
    "full_compaction",
    "goal",
    "llm",
    "mcp",
    "metadata",
    "permission",
    "plan",
    "plan_mode",
    "plugin",
    "prompt",
    "runtime",
    "subagent",
    "swarm_mode",
    "task",
    "token_counting",
    "tools",
    "tower_mode",
    "turn",
    "interaction",
];
/// The log has each prompt for permission, so hooks are needed only to know the process.
const EVENTS: [HookSetting; 3] = [
    HookSetting::new("SessionStart", 5),
    HookSetting::new("UserPromptSubmit", 5),
    HookSetting::new("SessionEnd", 5),
];

static LAYOUT: Layout = Layout {
    runtime: "kimi-code",
    transcripts: &["*/*/agents/*/wire.jsonl"],
    side_files: &["*/*/state.json"],
};

schema! { "camelCase";
    Line {
        r#type, time, kind, input, origin, message, model, usage, request, summary, reason, error, count,
        subagent_id, parent_tool_call_id, environment_disclosure,
        #[keys("protocol_version")] protocol_version,
        event: Shape<'a, Event<'a>>,
    }
    Event { r#type, tool_call_id, name, args, part: Shape<'a, Block<'a>>, result: Shape<'a, Outcome<'a>> }
    Block { text, think }
    Outcome { output, is_error }
    Tokens { input_other, output, input_cache_read, input_cache_creation }
}

pub(super) struct KimiCode;

impl Harness for KimiCode {
    fn layout(&self) -> &'static Layout {
        &LAYOUT
    }

    fn root_variables(&self) -> &'static [&'static str] {
        &[HOME_VARIABLE]
    }

    fn default_root(&self) -> Option<PathBuf> {
        Some(configured_folder(HOME_VARIABLE, ".kimi-code")?.join("sessions"))
    }

    fn identify(&self, file: &Location, _: &dyn Fn() -> Option<String>) -> Option<Identity> {
        let top: SessionId = file.names()[1].parse().ok()?;
        let id = transcript_id(&top, file.folder_name()?).parse().ok()?;
        Some(Identity::subagent(top, id))
    }

    fn search_patterns(&self, id: &SessionId) -> Vec<String> {
        vec![format!(
            "*/{}/agents",
            id.as_str().split('.').next().unwrap_or_default()
        )]
    }

    fn parse<'a>(&self, text: &'a str, identity: &Identity, detail: Detail) -> Option<Record<'a>> {
        parse_object(text).map(|line| interpret(line, identity, detail))
    }

    fn is_record(&self, text: &str, could_be_nested: bool) -> bool {
        has_strings(text, &["type"])
            && (!could_be_nested || Field::of(text).get("time").is_present())
    }

    fn features(&self) -> Features {
        Features {
            label_files: Some(&Self),
            companions: Some(&Self),
            origin_files: Some(&Self),
            hooks: Some(&CommonHooks {
                // It gives its process this name.
                program: "kimi-code",
                names_calls: false,
            }),
            setup: Some(&Self),
            resume: Some(&["kimi", "-S", "{id}"]),
            ..Features::default()
        }
    }
}

fn transcript_id(top: &SessionId, agent: &str) -> String {
    if agent == MAIN_AGENT {
        top.to_string()
    } else {
        format!("{top}.{agent}")
    }
}

fn state_file(transcript: &Location) -> Option<Location> {
    let names = transcript.names();
    transcript
        .root()
        .locate(&[names[0], names[1], "state.json"])
}

impl LabelFiles for KimiCode {
    fn label_files(&self, transcript: &Location) -> Vec<Location> {
        Vec::from_iter(state_file(transcript))
    }

    fn parse_labels(&self, text: &str, transcript: &Location) -> Option<Labels> {
        let state = Field::of(text);
        let title = state
            .get("title")
            .non_empty_string()
            .filter(|_| transcript.folder_name() == Some(MAIN_AGENT));
        Some(Labels {
            cwd: state.get("cwd").non_empty_string(),
            title: title.map(|title| (TitleRank::Chosen, title)),
            ..Labels::default()
        })
    }
}

impl Companions for KimiCode {
    fn companions(&self, transcript: &Location) -> Vec<Location> {
        self.label_files(transcript)
    }
}

impl OriginFiles for KimiCode {
    fn origin_file(&self, transcript: &Location) -> Option<Location> {
        state_file(transcript)
    }

    fn parse_origin(&self, text: &str, identity: &Identity) -> Option<Origin> {
        let (_, agent) = identity.id.as_str().rsplit_once('.')?;
        let parent = Field::of(text)
            .get("agents")
            .get(agent)
            .get("parentAgentId")
            .as_str()?;
        Some(Origin {
            call: None,
            parent: transcript_id(&identity.top, &parent).parse().ok(),
        })
    }
}

impl Setup for KimiCode {
    fn settings(&self) -> Option<Settings> {
        let folder = configured_folder(HOME_VARIABLE, ".kimi-code")?;
        Some(Settings {
            hooks_file: folder.join("config.toml"),
            hooks: HookFormat::TomlList { events: &EVENTS },
            mcp: Some((folder.join("mcp.json"), McpFormat::Json("{}"))),
            folder,
            advice: "Kimi Code takes up the hooks at its next start.",
        })
    }
}

fn interpret<'a>(line: Line<'a>, identity: &Identity, detail: Detail) -> Record<'a> {
    let mut record = Record {
        time: line.time.epoch_time(),
        ..Record::default()
    };
    let subagent = || transcript_id(&identity.top, &line.subagent_id.str_or_empty());
    match &*line.r#type.str_or_empty() {
        "metadata" => record.facts.extend(
            line.protocol_version
                .as_str()
                .map(|version| Fact::Version(format!("format-{version}"))),
        ),
        "profile.bind" => record.cwd = line.environment_disclosure.get("cwd").as_str(),
        "turn.prompt" | "turn.steer" => {
            add_input(&mut record, Content::of(line.input), line.origin)
        }
        "context.append_message" => {
            let kind = match &*line.message.get("origin").get("kind").str_or_empty() {
                "injection" | "hook_result" => Kind::Context,
                "shell_command" => Kind::Output,
                _ => return record,
            };
            record.add_entry_of(kind, Content::of(line.message.get("content")));
        }
        "context.append_loop_event" => add_event(&mut record, line.event.into_object(), detail),
        "llm.request" if line.kind.is("loop") => record.model = line.model.as_str(),
        "usage.record" => {
            let tokens: Tokens = line.usage.object();
            let usage = Usage {
                input: tokens.input_other.u64_or_zero(),
                output: tokens.output.u64_or_zero(),
                cache_read: tokens.input_cache_read.u64_or_zero(),
                cache_write: tokens.input_cache_creation.u64_or_zero(),
            };
            // A fork copies the record as it is.
            let key = Key::of([line.time.json_or_empty(), line.usage.json_or_empty()].concat());
            record.facts.push(Fact::Usage(Some(key), usage));
        }
        "interaction.request" => record.parts.push(request(line.kind, line.request)),
        "interaction.resolved" => record.facts.push(Fact::Answered),
        "turn.ended" => {
            match &*line.reason.str_or_empty() {
                "cancelled" => record.add_interrupt("Interrupted"),
                "failed" => record.add_api_error(&Content::of(line.error).text),
                _ => record.add_turn_event(TurnEvent::Ended),
            }
            record.facts.push(Fact::Answered);
        }
        "subagent.spawned" => record.facts.push(Fact::Subagent {
            call: line.parent_tool_call_id.str_or_empty().into(),
            id: subagent(),
        }),
        "subagent.completed" => record.facts.push(Fact::SubagentEnded(Key::of(subagent()))),
        "subagent.failed" | "subagent.cancelled" => record
            .facts
            .push(Fact::SubagentStopped(Key::of(subagent()))),
        "context.apply_compaction" => record
            .add_compaction(Some(Content::of(line.summary).text).filter(|text| !text.is_empty())),
        "context.undo" => record.add_rewind(Rewind::LastPrompts(line.count.u64_or_zero()), None),
        "context.clear" => record.add_entry(Kind::Notice, "Conversation cleared"),
        "forked" => record.lineage = Some(Lineage::CopiedUpToHere),
        other if IGNORED_GROUPS.contains(&other.split('.').next().unwrap_or_default()) => {}
        other => record.add_unknown_type(other),
    }
    record
}

fn add_input<'a>(record: &mut Record<'a>, input: Content<'a>, origin: Field) {
    match &*origin.get("kind").str_or_empty() {
        "user" | "" => record.add_prompt_of(input),
        "system_trigger" if origin.get("name").is("subagent") => record.add_prompt_of(input),
        "skill_activation" | "plugin_command" => {
            record.add_entry_of(Kind::Command, input);
            record.add_turn_event(TurnEvent::Began);
        }
        _ if input.is_empty() => record.add_turn_event(TurnEvent::Continued),
        _ => record.add_notification(input.text),
    }
}

fn add_event<'a>(record: &mut Record<'a>, event: Event<'a>, detail: Detail) {
    match &*event.r#type.str_or_empty() {
        "content.part" => {
            let Block { text, think } = event.part.into_object();
            record.add_text_entry(EntryType::Thinking, think, detail);
            record.add_text_entry(EntryType::Agent, text, detail);
        }
        "tool.call" => record.parts.push(tool_names::call(
            event.tool_call_id,
            &event.name.str_or_empty(),
            event.args,
            detail,
        )),
        "tool.result" => {
            let Outcome { output, is_error } = event.result.into_object();
            record.parts.push(tool_result(
                event.tool_call_id,
                output,
                is_error.is_true(),
                detail,
            ));
        }
        "step.begin" => record.add_turn_event(TurnEvent::Continued),
        "step.end" => {}
        other => record.add_unknown_type(format!("event/{other}")),
    }
}

/// A call is not written until it is approved, so this notice is all that shows what is asked.
fn request<'a>(kind: Field, request: Field) -> Part<'a> {
    let display = request.get("display");
    let subject = display
        .get("command")
        .or(display.get("path"))
        .or(request.get("action"));
    let question = request
        .get("questions")
        .items()
        .into_iter()
        .next()
        .unwrap_or_default()
        .get("question");
    let text = match kind.is("approval") {
        true => format!(
            "{PERMISSION_NOTICE}{}: {}",
            request.get("toolName").str_or_empty(),
            subject.str_or_empty()
        ),
        false => question
            .non_empty_string()
            .unwrap_or("Waits for an answer".into()),
    };
    Part {
        awaits_user: true,
        ..Part::of_kind(Kind::Notice, text)
    }
}
