//! Makes entries for the tools and modes that Codex CLI records in forms of their own: MCP servers,
//! the search for tools, image generation and code review.

use super::{
    calls::{call_part, mcp_alias},
    schema::{Failure, FoundTool, Invocation, Item, McpResult, Outcome, Payload, Review},
};
use crate::{
    ingest::harness::{
        CallLink, Detail, Part, Record,
        json::{Field, Shape},
        record::EncodedImage,
    },
    model::Kind,
};

fn object<'a, T: serde::Deserialize<'a> + Default>(field: Field<'a>) -> T {
    field.parse::<Shape<T>>().unwrap_or_default().into_object()
}

/// Adds an MCP call from the newer dialect's item.
pub(super) fn add_mcp_item<'a>(record: &mut Record<'a>, item: &Item<'a>, detail: Detail) {
    let invocation = Invocation {
        server: item.server,
        tool: item.tool,
        arguments: item.arguments,
    };
    let error = object::<Failure>(item.error).message;
    let mut result = mcp_result(item.id, item.result, error, detail);
    result.error |= item.status.str_or_empty() == "failed";
    add_mcp_report(record, item.id, &invocation, result, detail);
}

/// Adds an MCP call from the older dialect's event.
pub(super) fn add_mcp_event<'a>(record: &mut Record<'a>, event: &Payload<'a>, detail: Detail) {
    let outcome: Outcome = object(event.result);
    let result = mcp_result(event.call_id, outcome.ok, outcome.err, detail);
    add_mcp_report(
        record,
        event.call_id,
        &object(event.invocation),
        result,
        detail,
    );
}

/// Only this report says whether the call failed. The output for the model comes later, and is
/// dropped as a repeat.
fn add_mcp_report<'a>(
    record: &mut Record<'a>,
    id: Field,
    invocation: &Invocation,
    result: Part<'a>,
    detail: Detail,
) {
    let name = format!(
        "mcp__{}__{}",
        invocation.server.str_or_empty(),
        invocation.tool.str_or_empty()
    );
    let input = || invocation.arguments.to_value().unwrap_or_default();
    let mut call = call_part(&id.str_or_empty(), &name, input, detail);
    call.link = Some(CallLink::Reports(mcp_alias(&name)));
    record.mark_new_in(2);
    record.parts.extend([call, result]);
}

fn mcp_result<'a>(id: Field, result: Field<'a>, error: Field, detail: Detail) -> Part<'a> {
    let result: McpResult = object(result);
    let mut texts = Vec::from_iter(error.non_empty_string());
    let mut images = Vec::new();
    for block in result.content.into_items() {
        match &*block.r#type.str_or_empty() {
            "text" => texts.push(block.text.content_for(detail)),
            "image" => images.push(EncodedImage::new(block.mime_type, block.data)),
            other => texts.push(format!("[{other}]")),
        }
    }
    if texts.is_empty() {
        texts.push(result.structured_content.json_or_empty().into());
    }
    let id = id.str_or_empty();
    let failed = error.has_text() || result.is_error.is_true();
    Part {
        images,
        ..Part::tool_result(id.to_string(), texts.join("\n"), failed)
    }
    .deduplicated("result", &id)
}

pub(super) fn add_tool_search_call(record: &mut Record, call: &Payload, detail: Detail) {
    let input = || call.arguments.to_value().unwrap_or_default();
    record.mark_new_in(2);
    record.parts.push(call_part(
        &call.call_id.str_or_empty(),
        "tool_search",
        input,
        detail,
    ));
}

/// Adds the names of the tools that a search found. A namespace holds further tools.
pub(super) fn add_tool_search_output(record: &mut Record, output: &Payload) {
    fn tools(list: Field<'_>) -> Vec<FoundTool<'_>> {
        list.parse::<Shape<FoundTool>>()
            .unwrap_or_default()
            .into_items()
    }
    let mut names = Vec::new();
    for found in tools(output.tools) {
        let name = found.name.str_or_empty();
        let members = tools(found.tools);
        if members.is_empty() {
            names.push(name.to_string());
        }
        names.extend(
            members
                .iter()
                .map(|member| format!("{name}.{}", member.name.str_or_empty())),
        );
    }
    let id = output.call_id.str_or_empty();
    record.mark_new_in(2);
    record.parts.push(
        Part::tool_result(id.to_string(), names.join("\n"), false).deduplicated("result", &id),
    );
}

/// Adds a generated image, which is written both for the model and for the interface.
pub(super) fn add_generated_image<'a>(
    record: &mut Record<'a>,
    id: Field,
    prompt: Field,
    png: Field<'a>,
    detail: Detail,
) {
    let id = id.str_or_empty();
    let input = || serde_json::json!({"prompt": prompt.str_or_empty()});
    let failed = !png.has_text();
    let mut result = Part::tool_result(id.to_string(), String::new(), failed);
    if !failed {
        result.images.push(EncodedImage::png(png));
    }
    record.mark_new_in(2);
    record
        .parts
        .push(call_part(&id, "image_generation", input, detail));
    record.parts.push(result.deduplicated("result", &id));
}

pub(super) fn add_review_start(record: &mut Record, hint: Field) {
    let subject = hint.non_empty_string().map(|hint| format!(": {hint}"));
    record.mark_new_in(2);
    record.add_entry(
        Kind::Notice,
        format!("Review started{}", subject.unwrap_or_default()),
    );
}

pub(super) fn add_review_end(record: &mut Record, output: Field) {
    let review: Review = object(output);
    let mut paragraphs = vec!["Review finished".to_owned()];
    paragraphs.extend(review.overall_explanation.non_empty_string());
    for finding in review.findings.into_items() {
        paragraphs.push(format!(
            "{}\n{}",
            finding.title.str_or_empty(),
            finding.body.str_or_empty()
        ));
    }
    record.mark_new_in(2);
    record.add_entry(Kind::Notification, paragraphs.join("\n\n"));
}
