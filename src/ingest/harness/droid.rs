//! Factory's Droid, which writes a log of messages in Anthropic's format.
//!
//! A session is `<folder for its directory>/<id>.jsonl`. Its tokens are only in
//! `<id>.settings.json`, which is rewritten.

use std::path::PathBuf;

use super::{
    Detail, Fact, Harness, HookFormat, HookSetting, Identity, Labels, McpFormat, Origin, Record,
    RecordedEdits, Settings, Setup, Shell, TitleRank, TurnEvent,
    common_hooks::CommonHooks,
    configured_folder,
    content::{Block, Blocks, Content, tool_result},
    features::{Companions, Features, LabelFiles, OriginFiles},
    json::{Field, Shape, has_strings, parse_object, schema},
};
use crate::{
    ingest::roots::{Layout, Location, SessionId},
    model::{Edit, EditAction, Kind, Usage},
};

/// It replaces the home folder, and not `.factory`.
const HOME_VARIABLE: &str = "FACTORY_HOME_OVERRIDE";
const EVENTS: [HookSetting; 5] = [
    HookSetting::new("SessionStart", 5),
    HookSetting::new("Notification", 5),
    HookSetting::new("PostToolUse", 5),
    HookSetting::new("Stop", 5),
    HookSetting::new("SessionEnd", 5),
];

static LAYOUT: Layout = Layout {
    runtime: "droid",
    transcripts: &["*/*.jsonl", "*.jsonl"],
    side_files: &["*/*.settings.json", "*.settings.json"],
};

schema! { "camelCase";
    Line {
        r#type, id, timestamp, cwd, title, session_title, version, reason, summary_text,
        calling_session_id, calling_tool_use_id,
        message: Shape<'a, Message<'a>>,
    }
    Message { role, visibility, model_id, content: Blocks<'a> }
    Tokens { input_tokens, output_tokens, cache_read_tokens, cache_creation_tokens }
    DiffLine { r#type, content, line_number }
}

pub(super) struct Droid;

fn factory_folder() -> Option<PathBuf> {
    Some(configured_folder(HOME_VARIABLE, "")?.join(".factory"))
}

impl Harness for Droid {
    fn layout(&self) -> &'static Layout {
        &LAYOUT
    }

    fn root_variables(&self) -> &'static [&'static str] {
        &[HOME_VARIABLE]
    }

    fn default_root(&self) -> Option<PathBuf> {
        Some(factory_folder()?.join("sessions"))
    }

    fn identify(
        &self,
        file: &Location,
        first_record: &dyn Fn() -> Option<String>,
    ) -> Option<Identity> {
        let id: SessionId = file.name().strip_suffix(".jsonl")?.parse().ok()?;
        let header = first_record()?;
        let caller = parse_object::<Line>(&header)
            .and_then(|header| header.calling_session_id.as_str()?.parse().ok());
        Some(Identity::subagent(caller.unwrap_or(id.clone()), id))
    }

    fn search_patterns(&self, id: &SessionId) -> Vec<String> {
        vec![format!("*/{id}.jsonl"), format!("{id}.jsonl")]
    }

    fn parse<'a>(&self, text: &'a str, _: &Identity, detail: Detail) -> Option<Record<'a>> {
        parse_object(text).map(|line| interpret(line, detail))
    }

    fn is_record(&self, text: &str, could_be_nested: bool) -> bool {
        has_strings(text, &["type"]) && (!could_be_nested || has_strings(text, &["timestamp"]))
    }

    fn features(&self) -> Features {
        Features {
            label_files: Some(&Self),
            companions: Some(&Self),
            origin_files: Some(&Self),
            hooks: Some(&CommonHooks {
                program: "droid",
                names_calls: false,
            }),
            setup: Some(&Self),
            resume: Some(&["droid", "--resume", "{id}"]),
            ..Features::default()
        }
    }
}

impl LabelFiles for Droid {
    fn label_files(&self, transcript: &Location) -> Vec<Location> {
        Vec::from_iter(transcript.with_extension("settings.json"))
    }

    fn parse_labels(&self, text: &str, _: &Location) -> Option<Labels> {
        let tokens: Tokens = Field::of(text).get("tokenUsage").object();
        Some(Labels::default().with_total(Usage {
            input: tokens.input_tokens.u64_or_zero(),
            output: tokens.output_tokens.u64_or_zero(),
            cache_read: tokens.cache_read_tokens.u64_or_zero(),
            cache_write: tokens.cache_creation_tokens.u64_or_zero(),
        }))
    }
}

impl Companions for Droid {
    fn companions(&self, transcript: &Location) -> Vec<Location> {
        self.label_files(transcript)
    }
}

/// A subagent's own first record names the call that started it.
impl OriginFiles for Droid {
    fn origin_file(&self, transcript: &Location) -> Option<Location> {
        Some(transcript.clone())
    }

    fn parse_origin(&self, text: &str, _: &Identity) -> Option<Origin> {
        let header: Line = parse_object(text.trim_start().lines().next()?)?;
        Some(Origin {
            call: header.calling_tool_use_id.non_empty_string(),
            parent: None,
        })
    }
}

impl Setup for Droid {
    fn settings(&self) -> Option<Settings> {
        let folder = factory_folder()?;
        Some(Settings {
            hooks_file: folder.join("settings.json"),
            hooks: HookFormat::Groups {
                events: &EVENTS,
                windows_shell: Shell::PowerShell,
            },
            mcp: Some((
                folder.join("mcp.json"),
                McpFormat::Json(r#"{"type": "stdio"}"#),
            )),
            folder,
            advice: "Droid takes up the hooks at its next start. An event in its hooks.json overrides them.",
        })
    }
}

fn interpret(line: Line<'_>, detail: Detail) -> Record<'_> {
    let mut record = Record {
        time: line.timestamp.time(),
        ..Record::default()
    };
    match &*line.r#type.str_or_empty() {
        "session_start" => {
            record.cwd = line.cwd.as_str();
            record.facts.push(Fact::Version(format!(
                "format-{}",
                line.version.u64_or_zero().max(1)
            )));
            let title = line.session_title.or(line.title);
            if !title.is("New Session") {
                record.add_title(TitleRank::Generated, title);
            }
        }
        "message" => {
            record.key = line.id.key();
            add_message(&mut record, line.message.into_object(), detail);
        }
        "compaction_state" => record.add_compaction(line.summary_text.non_empty_string()),
        "agent_turn_outcome" => match &*line.reason.str_or_empty() {
            "cancelled" => record.add_interrupt("Interrupted"),
            "completed" | "permission_rejected" | "spec_handoff" | "process_exit" | "" => {
                record.add_turn_event(TurnEvent::Ended)
            }
            failure => record.add_api_error(failure),
        },
        "todo_state" | "session_end" => {}
        other => record.add_unknown_type(other),
    }
    record
}

fn add_message<'a>(record: &mut Record<'a>, message: Message<'a>, detail: Detail) {
    if message.role.is("assistant") {
        record.model = message.model_id.as_str();
        record.add_reply_blocks(message.content, detail);
        return record.end_turn_unless_calling();
    }
    let blocks = match message.content {
        Shape::Text(text) => return record.add_prompt(text.into(), Vec::new()),
        blocks => blocks.into_items(),
    };
    let (results, rest): (Vec<_>, Vec<_>) = blocks
        .into_iter()
        .partition(|block| block.r#type.is("tool_result"));
    for Block {
        tool_use_id,
        content,
        is_error,
        ..
    } in results
    {
        let mut part = tool_result(tool_use_id, content, is_error.is_true(), detail);
        part.edits = (detail == Detail::Full)
            .then(|| RecordedEdits::new(move || Vec::from_iter(edit_of(content))));
        record.parts.push(part);
    }
    let is_injected =
        |block: &Block| message.visibility.is("llm_only") || block.text.starts_with("<system-");
    let (injected, typed): (Vec<_>, Vec<_>) = rest.into_iter().partition(is_injected);
    record.add_entry_of(Kind::Context, Content::of_blocks(&injected));
    if message.visibility.is("user_only") {
        record.add_entry_of(Kind::Notice, Content::of_blocks(&typed));
    } else {
        record.add_prompt_of(Content::of_blocks(&typed));
    }
}

/// An edit's result is a string of JSON, which lists the lines of a diff with their numbers.
fn edit_of(content: Field) -> Option<Edit> {
    let text = content.as_str().filter(|text| text.starts_with('{'))?;
    let result = Field::of(&text);
    let lines: Vec<DiffLine> = result
        .get("diffLines")
        .items()
        .into_iter()
        .map(Field::object)
        .collect();
    let mut edit = Edit::new(result.get("file_path").as_str()?, EditAction::Update);
    // A line without a number stands for lines that are left out.
    for hunk in lines
        .split(|line| !line.line_number.is_present())
        .filter(|hunk| !hunk.is_empty())
    {
        let range = |side| {
            let numbers: Vec<u64> = hunk
                .iter()
                .filter_map(|line| line.line_number.get(side).parse())
                .collect();
            format!("{},{}", numbers.first().unwrap_or(&0), numbers.len())
        };
        edit.push_diff_line(&format!("@@ -{} +{} @@", range("old"), range("new")));
        for line in hunk {
            let sign = match &*line.r#type.str_or_empty() {
                "added" => "+",
                "removed" => "-",
                _ => " ",
            };
            edit.push_diff_line(&format!("{sign}{}", line.content.str_or_empty()));
        }
    }
    Some(edit).filter(|edit| !edit.patch.is_empty())
}
