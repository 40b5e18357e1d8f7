//! What each of the records that are made from Mistral Vibe's entries becomes.

use crate::{
    ingest::harness::{
        Detail, Fact, Part, Record, RecordedEdits, TurnEvent,
        content::{Content, tool_result},
        json::{Field, Shape, schema},
        tool_names,
    },
    model::{Edit, EntryType, Kind},
};

schema! { "camelCase";
    Line { r#type, id, time, role, source, kind, content, summary, name, input, session, state: Shape<'a, State<'a>> }
    State { status, output_text, error, reason, output: Shape<'a, Output<'a>> }
}
schema! { "snake_case";
    Output { r#type, content, error, structured_content, #[keys("_meta")] meta }
    Structured { content, stdout, stderr, returncode }
}

pub(super) fn interpret(line: Line<'_>, detail: Detail) -> Record<'_> {
    let mut record = Record {
        time: line.time.epoch_time(),
        ..Record::default()
    };
    match &*line.r#type.str_or_empty() {
        "message" if line.role.is("assistant") => {
            record.add_decoded_entry(EntryType::Agent, Content::of(line.content).text)
        }
        "message" if line.role.is("user") && !line.source.is("harness") => {
            record.add_prompt_of(Content::of(line.content))
        }
        "message" => record.add_entry_of(Kind::Context, Content::of(line.content)),
        "reasoning" => record.add_text_entry(EntryType::Thinking, line.content, detail),
        "call" => {
            // A tool's name starts with that of its group, as in `file_system.bash`.
            let name = line.name.str_or_empty();
            let kind = tool_names::tool_kind(name.rsplit('.').next().unwrap_or_default());
            record.parts.push(tool_names::call_of_kind(
                line.id, &name, kind, line.input, detail,
            ));
            record.add_turn_event(TurnEvent::Continued);
        }
        "result" => record
            .parts
            .push(result(line.id, line.state.into_object(), detail)),
        "subagent" => record.facts.push(Fact::Subagent {
            call: line.id.str_or_empty().into(),
            id: line.session.str_or_empty().into(),
        }),
        "checkpoint" if line.kind.is("compaction") => {
            record.add_compaction(line.summary.non_empty_string())
        }
        "checkpoint" | "notice" => record.add_entry_of(Kind::Notice, Content::of(line.content)),
        "callback" => {}
        other => record.add_unknown_type(other),
    }
    record
}

fn result<'a>(call: Field, state: State<'a>, detail: Detail) -> Part<'a> {
    let output = state.output.into_object();
    let Structured {
        content,
        stdout,
        stderr,
        returncode,
    } = output.structured_content.object();
    let failed =
        !state.status.is("completed") || output.r#type.is("failure") || returncode.is_nonzero();
    let mut part = tool_result(call, output.content, failed, detail);
    if detail == Detail::Outline {
        return part;
    }
    if part.content.is_empty() {
        let texts = [
            content,
            stdout,
            stderr,
            state.error.or(output.error).get("message"),
            state.reason,
        ];
        let texts: Vec<_> = texts
            .into_iter()
            .filter_map(Field::non_empty_string)
            .collect();
        part.content = match texts.is_empty() && !stdout.is_present() {
            true => state
                .output_text
                .non_empty_string()
                .unwrap_or(output.structured_content.json_or_empty().into()),
            false => texts.join("\n"),
        };
    }
    part.edits = Some(RecordedEdits::new(move || {
        Vec::from_iter(edit_of(output.structured_content, output.meta))
    }));
    part
}

/// A replacement records the file as it was, and the text that each block put in place of another.
fn edit_of(structured: Field, meta: Field) -> Option<Edit> {
    let recorded = meta.get("mistralai.vibe.sdk.search_replace");
    let old = recorded.get("previous_content").as_str()?;
    let mut new = old.to_string();
    for block in recorded.get("blocks").items() {
        let lines = |key| Some(block.get(key).parse::<Vec<String>>()?.join("\n"));
        let (removed, added) = lines("old_lines").zip(lines("new_lines"))?;
        // The blocks are in order, so the lines above this one are already the new file's.
        let above = block.get("new_start_line").u64_or_zero().saturating_sub(1) as usize;
        let line_start: usize = new.split_inclusive('\n').take(above).map(str::len).sum();
        let start = line_start + new[line_start..].find(&removed)?;
        new.replace_range(start..start + removed.len(), &added);
    }
    Some(Edit::between_files(
        structured.get("file").as_str()?,
        &old,
        &new,
    ))
}
