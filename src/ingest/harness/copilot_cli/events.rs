//! What each of Copilot CLI's events becomes.

use std::collections::BTreeMap;

use crate::{
    ingest::harness::{
        Detail, Fact, Part, Record, TitleRank, TurnEvent,
        json::{Field, Shape, is_nonzero_after, schema, tail},
        patch,
        record::EncodedImage,
        tool_call,
    },
    model::{EntryType, Kind, ToolKind, Usage},
};

/// The end of its round says so sooner.
const REPLY_IS_FINAL_AFTER_MS: u32 = 30_000;
/// Bookkeeping that gives no entry and no fact.
const SILENT: [&str; 14] = [
    "assistant.intent",
    "assistant.reasoning",
    "assistant.usage",
    "session.auto_mode_resolved",
    "session.compaction_start",
    "session.idle",
    "session.mode_changed",
    "session.permissions_changed",
    "session.plan_changed",
    "session.truncation",
    "session.usage_checkpoint",
    "session.workspace_file_changed",
    "skill.invoked",
    "system.message",
];
const SILENT_FAMILIES: [&str; 2] = ["hook.", "subagent."];

schema! { "camelCase";
    Event { r#type, id, timestamp, agent_id, data: Shape<'a, Data<'a>> }
    Data {
        content, source, message, model, new_model, copilot_version, title, branch, reasoning_text, output_tokens,
        tool_call_id, tool_name, arguments, success, is_user_requested, summary_content, model_metrics,
        context: Shape<'a, Context<'a>>,
        tool_requests: Shape<'a, Request<'a>>,
        attachments: Shape<'a, Binary<'a>>,
        result: Shape<'a, Outcome<'a>>,
        error: Shape<'a, Outcome<'a>>,
        shell_execution: Shape<'a, Outcome<'a>>,
        permission_request: Shape<'a, Permission<'a>>,
        usage: Shape<'a, Tokens<'a>>,
    }
    Context { cwd, branch }
    Request { tool_call_id, name, arguments }
    Outcome { content, message, exit_code, binary_results_for_llm: Shape<'a, Binary<'a>> }
    Binary { data, mime_type }
    Permission { kind, full_command_text, file_name, path, url, intention }
    Metrics { usage: Shape<'a, Tokens<'a>> }
    Tokens { model, input_tokens, output_tokens, cache_read_tokens, cache_write_tokens }
}

pub(super) fn read(event: Event<'_>, detail: Detail) -> Record<'_> {
    let mut record = Record {
        key: event.id.key(),
        time: event.timestamp.time(),
        sidechain: event.agent_id.has_text(),
        ..Record::default()
    };
    let data = event.data.or_empty();
    match &*event.r#type.str() {
        "session.start" | "session.resume" => {
            let context = data.context.or_empty();
            (record.cwd, record.branch) = (context.cwd.text(), context.branch.text());
            record
                .facts
                .extend(data.copilot_version.string().map(Fact::Version));
            record.facts.push(Fact::Exited(false));
        }
        "session.shutdown" => {
            let models: BTreeMap<String, Shape<Metrics>> =
                data.model_metrics.parse().unwrap_or_default();
            let each = models
                .into_values()
                .map(|metrics| usage(&metrics.or_empty().usage.or_empty()));
            record.facts.extend([
                Fact::TotalUsage(each.sum()),
                Fact::Turn(TurnEvent::Ended),
                Fact::Exited(true),
            ]);
        }
        "session.usage_record" => {
            let tokens = data.usage.or_empty();
            record.model = tokens.model.text();
            record.facts.push(Fact::Usage(record.key, usage(&tokens)));
        }
        "session.context_changed" => record.branch = data.branch.text(),
        "session.model_change" => record.model = data.new_model.text(),
        "session.title_changed" => record.facts.extend(
            data.title
                .string()
                .map(|title| Fact::Title(TitleRank::Generated, title)),
        ),
        "session.info" | "session.warning" => record.note(Kind::Notice, data.message.str()),
        "session.error" => record.failed(&data.message.str()),
        "session.compaction_complete" if data.success.is_true() => {
            record.compacted(data.summary_content.string())
        }
        "session.compaction_complete" => record.note(Kind::Notice, "Compaction failed"),
        "session.task_complete" => record.turn(TurnEvent::Ended),
        "system.notification" => record.note(Kind::Notification, data.content.str()),
        "abort" => record.interrupted("Interrupted"),
        "user.message" => prompt(&mut record, data, detail),
        "assistant.turn_start" => record.turn(TurnEvent::WentOn),
        "assistant.turn_end" => record.turn(TurnEvent::RoundEnded),
        "assistant.message" => reply(&mut record, data, detail),
        "tool.execution_start" => record.parts.push(call(
            data.tool_call_id,
            data.tool_name,
            data.arguments,
            detail,
        )),
        "tool.execution_complete" => result(&mut record, data, detail),
        "tool.user_requested" => {
            let arguments = data.arguments.tree().unwrap_or_default();
            record.note(
                Kind::Command,
                format!(
                    "! {}",
                    arguments["command"]
                        .as_str()
                        .unwrap_or(&data.tool_name.str())
                ),
            );
        }
        "permission.requested" => {
            let Permission {
                kind,
                full_command_text,
                file_name,
                path,
                url,
                intention,
            } = data.permission_request.or_empty();
            let what = [full_command_text, file_name, path, url, intention, kind]
                .into_iter()
                .find_map(Field::string);
            let text = format!("Asks permission for {}", what.unwrap_or("a tool".into()));
            record.parts.push(Part {
                asks: true,
                ..Part::of_kind(Kind::Notice, text)
            });
        }
        "permission.completed" => record.facts.push(Fact::Answered),
        name if SILENT.contains(&name)
            || SILENT_FAMILIES
                .iter()
                .any(|family| name.starts_with(family)) => {}
        name => record.unknown(name),
    }
    record
}

/// Its input includes both kinds of cached tokens.
fn usage(tokens: &Tokens) -> Usage {
    let (cache_read, cache_write) = (
        tokens.cache_read_tokens.count(),
        tokens.cache_write_tokens.count(),
    );
    let input = tokens
        .input_tokens
        .count()
        .saturating_sub(cache_read)
        .saturating_sub(cache_write);
    Usage {
        input,
        output: tokens.output_tokens.count(),
        cache_read,
        cache_write,
    }
}

fn images<'a>(binaries: Shape<'a, Binary<'a>>) -> Vec<EncodedImage<'a>> {
    let images = binaries
        .items()
        .into_iter()
        .filter(|binary| binary.mime_type.str().starts_with("image/") && binary.data.has_text());
    images
        .map(|image| EncodedImage {
            media_type: image.mime_type,
            base64: image.data,
        })
        .collect()
}

fn prompt<'a>(record: &mut Record<'a>, data: Data<'a>, detail: Detail) {
    let (text, images) = (data.content.content(detail), images(data.attachments));
    if !data.content.has_text() && images.is_empty() {
        record.turn(TurnEvent::WentOn);
    } else if !record.sidechain && !matches!(&*data.source.str(), "" | "user") {
        record.note(Kind::Context, text);
    } else {
        record.parts.push(Part {
            images,
            ..Part::new(EntryType::User, text)
        });
        record.turn(TurnEvent::Began);
    }
}

fn reply<'a>(record: &mut Record<'a>, data: Data<'a>, detail: Detail) {
    record.say(EntryType::Thinking, data.reasoning_text, detail);
    record.say(EntryType::Agent, data.content, detail);
    let requests = data.tool_requests.items();
    record.turn(if requests.is_empty() {
        TurnEvent::Replied(REPLY_IS_FINAL_AFTER_MS)
    } else {
        TurnEvent::WentOn
    });
    record.parts.extend(requests.iter().map(|request| {
        call(
            request.tool_call_id,
            request.name,
            request.arguments,
            detail,
        )
    }));
    record.model = data.model.text();
    // Older versions give the other kinds only when they shut down.
    record.facts.push(Fact::RoughUsage(
        record.key,
        Usage {
            output: data.output_tokens.count(),
            ..Usage::default()
        },
    ));
}

fn call<'a>(id: Field, name: Field, arguments: Field, detail: Detail) -> Part<'a> {
    let (id, name) = (id.str(), name.str());
    let kind = match &*name {
        "view" => ToolKind::Read,
        "create" | "edit" | "apply_patch" => ToolKind::Edit,
        "grep" | "glob" | "rg" | "web_search" => ToolKind::Search,
        "bash" | "powershell" | "read_bash" | "write_bash" | "stop_bash" => ToolKind::Execute,
        "web_fetch" => ToolKind::Fetch,
        "task" => ToolKind::Agent,
        "ask_user" | "exit_plan_mode" => ToolKind::Ask,
        _ => ToolKind::Other,
    };
    let part = match name == "apply_patch" && arguments.has_text() {
        true => tool_call::call_with(
            id.to_string(),
            &name,
            kind,
            || patch::as_input(&arguments.str()),
            detail,
        ),
        false => tool_call::call(id.to_string(), &name, kind, arguments.json(), detail),
    };
    part.once("call", &id)
}

fn result<'a>(record: &mut Record<'a>, data: Data<'a>, detail: Detail) {
    let (id, outcome) = (data.tool_call_id.str(), data.result.or_empty());
    // Older versions give the exit code only in a last line.
    let trailer = tail(outcome.content.raw(), 60)
        .rsplit_once('<')
        .map(|(_, trailer)| trailer)
        .filter(|trailer| trailer.ends_with(">\""));
    let exit_code = data.shell_execution.or_empty().exit_code.parse::<i64>();
    let exited_badly = exit_code
        .map(|code| code != 0)
        .or_else(|| is_nonzero_after(trailer?, "with exit code"));
    let failed = data.success.raw() == "false" || exited_badly == Some(true);
    let text = if outcome.content.has_text() {
        outcome.content
    } else {
        data.error.or_empty().message
    }
    .content(detail);
    if data.is_user_requested.is_true() {
        return record.shell_output(text, failed);
    }
    let result = Part::result(id.to_string(), text, failed).once("result", &id);
    record.parts.push(Part {
        images: images(outcome.binary_results_for_llm),
        ..result
    });
}
