//! What each of the records that are made from OpenCode's rows becomes.

use super::schema::{FileDiff, Line, Tokens};
use crate::{
    ingest::harness::{
        Condition, Detail, Fact, Key, Lineage, Part, Record, RecordedEdits, Situation, TurnEvent,
        content::{Content, tool_result},
        edits::edit_from_diff,
        json::Field,
        record::EncodedImage,
        tool_names,
    },
    model::{Edit, EditAction, EntryType, Kind, Usage},
};

const REMARK_ENDINGS: [&str; 2] = ["</shell_metadata>\"", "</bash_metadata>\""];

pub(super) fn interpret(line: Line<'_>, detail: Detail) -> Record<'_> {
    let mut record = Record {
        time: line.time.epoch_time(),
        model: line.model.as_str(),
        ..Record::default()
    };
    match &*line.r#type.str_or_empty() {
        // A fork's copies keep their times, which are earlier than the session's own.
        "session" if line.may_be_fork.is_true() => {
            record.lineage = record.time.map(Lineage::ForkedAt)
        }
        "session" | "tokens" => {}
        "user" => record.add_prompt(
            line.text.content_for(detail),
            Content::of(line.files).images,
        ),
        "system" => record.add_entry(Kind::Context, line.text.content_for(detail)),
        "file" => {
            let mut part = Part::of_kind(
                Kind::Context,
                format!("Attached {}", line.name.as_str().unwrap_or("a file".into())),
            );
            part.images.extend(
                line.content
                    .starts_with("data:image")
                    .then(|| EncodedImage::from_data_url(line.content)),
            );
            record.parts.push(part);
        }
        "subtask" => record.add_entry(Kind::Command, line.text.content_for(detail)),
        "command" => record.add_entry(Kind::Command, format!("! {}", line.command.str_or_empty())),
        "output" => record.add_shell_output(line.text.content_for(detail), line.exit.is_nonzero()),
        "reply" => record.add_turn_event(TurnEvent::Continued),
        "text" => record.add_text_entry(EntryType::Agent, line.text, detail),
        "reasoning" => record.add_text_entry(EntryType::Thinking, line.text, detail),
        "call" => record.parts.push(tool_names::call(
            line.call,
            &line.name.str_or_empty(),
            line.input,
            detail,
        )),
        "subagent" => record.facts.push(Fact::Subagent {
            call: line.call.str_or_empty().into(),
            id: line.session.str_or_empty().into(),
        }),
        "result" => record.parts.push(result(&line, detail)),
        "retry" => record.add_entry(
            Kind::Notice,
            format!("Retrying after: {}", message_of(line.error)),
        ),
        "compaction" if line.error.is_present() => record.add_entry(
            Kind::Notice,
            format!("The compaction failed: {}", message_of(line.error)),
        ),
        "compaction" => record.add_compaction(line.text.non_empty_string()),
        "summary" => record.add_entry(Kind::Summary, line.text.content_for(detail)),
        "end" if line.error.is_present() => add_failure(&mut record, line.error),
        "end" if line.ends_turn.is_true() => record.add_turn_event(TurnEvent::Ended),
        "end" => {}
        "idle" => add_idle(&mut record, &line),
        other => record.add_unknown_type(other),
    }
    if line.tokens.is_present() {
        // A fork's copy has new ids, but the same time and counts.
        let key = Key::of([line.time.json_or_empty(), line.tokens.json_or_empty()].concat());
        record
            .facts
            .push(Fact::Usage(Some(key), usage(line.tokens.object())));
    }
    record
}

fn usage(tokens: Tokens) -> Usage {
    let cache = tokens.cache.into_object();
    let read = Usage {
        input: tokens.input.u64_or_zero(),
        output: 0,
        cache_read: cache.read.u64_or_zero(),
        cache_write: cache.write.u64_or_zero(),
    };
    let (visible, reasoning) = (tokens.output.u64_or_zero(), tokens.reasoning.u64_or_zero());
    // Early releases count the reasoning in the output too, and their total shows that.
    let includes_reasoning = tokens.total.u64_or_zero() == read.total().saturating_add(visible);
    Usage {
        output: if includes_reasoning {
            visible
        } else {
            visible.saturating_add(reasoning)
        },
        ..read
    }
}

/// Version 1 has a string, or a `name` with `data`. Version 2 has a `type` with a `message`.
fn message_of(error: Field) -> String {
    let candidates = [
        error,
        error.get("message"),
        error.get("data").get("message"),
        error.get("name"),
    ];
    candidates
        .into_iter()
        .find_map(Field::non_empty_string)
        .unwrap_or("unknown error".into())
}

fn add_failure(record: &mut Record, error: Field) {
    if error.get("name").is("MessageAbortedError") || error.get("type").is("aborted") {
        record.add_interrupt("Interrupted");
    } else {
        record.add_api_error(&message_of(error));
    }
}

/// The turn's last reply has usually reported the same outcome already.
fn add_idle(record: &mut Record, line: &Line) {
    match &*line.status.str_or_empty() {
        "interrupted" => record.add_interrupt("Interrupted"),
        "failed" => add_failure(record, line.error),
        _ => record.add_turn_event(TurnEvent::Ended),
    }
    if let Some(part) = record.parts.pop() {
        record
            .parts
            .push(part.only(Condition::Unless(Situation::After(&[
                Kind::Interrupt,
                Kind::Error,
            ]))));
    }
}

fn result<'a>(line: &Line<'a>, detail: Detail) -> Part<'a> {
    // In version 1, a command that was stopped has no exit code, and a remark after its output.
    let has_remark = REMARK_ENDINGS
        .iter()
        .any(|end| line.content.json_or_empty().ends_with(end));
    let failed = line.status.is("error")
        || line.exit.is_nonzero()
        || (has_remark && !line.exit.is_present());
    let mut part = tool_result(line.call, line.content, failed, detail);
    if detail == Detail::Outline {
        return part;
    }
    if line.error.is_present() {
        part.content = [message_of(line.error), part.content]
            .join("\n")
            .trim_end()
            .into();
    }
    part.images.extend(Content::of(line.attachments).images);
    let files = line.files;
    part.edits = Some(match files.is_present() {
        true => RecordedEdits::new(move || {
            files
                .items()
                .into_iter()
                .flat_map(|file| edits_of(file.object()))
                .collect()
        }),
        false => RecordedEdits::from_diff(Field::default(), line.diff),
    });
    part
}

fn edits_of(file: FileDiff) -> Vec<Edit> {
    let path = file.file_path.or(file.file).str_or_empty();
    let Some(mut edit) = edit_from_diff(&path, &file.patch.or(file.diff).str_or_empty()) else {
        return Vec::new();
    };
    let action = match &*file.status.or(file.r#type).str_or_empty() {
        "added" | "add" => EditAction::Create,
        "deleted" | "delete" => EditAction::Delete,
        _ => EditAction::Update,
    };
    edit.action = Some(action.into());
    edit.moved_to(file.move_path.as_str().as_deref())
}
