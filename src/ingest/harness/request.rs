//! Describes a tool call as a request to a person, in the same way for every harness.

use serde_json::Value;

use super::{
    edits::edits_in_input,
    hooks::{HookCall, HookEvent},
    tool_call::{main_argument, named_argument},
};
use crate::{
    model::{Directory, Question, Request, RequestKind, ToolKind, one_line},
    support::json::parse_bounded,
};

/// A reason or an entry that tells of a permission prompt starts like this.
pub(crate) const PERMISSION_NOTICE: &str = "Asks permission for ";

pub(crate) fn request_for_call(
    name: &str,
    kind: ToolKind,
    input: &Value,
    cwd: Option<&str>,
) -> Request {
    // Any one argument of a tool that loggia does not know could mislead, so all are shown.
    let text = named_argument(input)
        .filter(|_| kind != ToolKind::Other)
        .map_or_else(|| input.to_string(), Into::into);
    let request = Request::new(RequestKind::of_tool(name, kind), &text).with_tool(name, input);
    match kind {
        ToolKind::Ask if request.kind == RequestKind::Question => {
            request.with_questions(questions_in(input))
        }
        ToolKind::Edit => {
            let mut edits = edits_in_input(input);
            for (edit, cwd) in edits.iter_mut().filter_map(|edit| Some((edit, cwd?))) {
                edit.path = Directory::new(cwd).join(&edit.path);
            }
            request.with_edits(edits)
        }
        _ => request,
    }
}

/// Returns the start of a call's main argument. A hook and a transcript may name one tool
/// differently, so this is what says that both mean the same call.
pub(crate) fn argument_start(main_argument: &str) -> String {
    const MAX_CHARACTERS: usize = 200;
    one_line(main_argument, MAX_CHARACTERS)
}

/// Returns the start of the main argument of the call that a request is for.
pub(crate) fn requested_argument(request: &Request) -> String {
    let input = request
        .tool
        .as_ref()
        .and_then(|tool| parse_bounded(tool.input.get()));
    let argument = input
        .as_ref()
        .filter(|_| !request.cut)
        .and_then(main_argument);
    argument_start(argument.unwrap_or(&request.text))
}

/// Returns the event for a hook that runs after a tool, and has its input in `tool_input`.
pub(super) fn finished_call(call: &HookCall) -> HookEvent {
    let input = &call.payload["tool_input"];
    let argument = main_argument(input);
    HookEvent::CallFinished(argument_start(argument.unwrap_or(&input.to_string())))
}

/// Reads a list of questions, or else a single question that is the whole input.
pub(super) fn questions_in(input: &Value) -> Vec<Question> {
    let items = input["questions"].as_array().map(Vec::as_slice);
    let to_question = |item: &Value| {
        let text = item["question"].as_str().or(item["message"].as_str())?;
        let form_fields = item["requestedSchema"]["properties"].as_object();
        let only_field = form_fields
            .filter(|fields| fields.len() == 1)
            .and_then(|fields| fields.values().next());
        let offered = [&item["options"], &item["choices"]]
            .into_iter()
            .chain(only_field.map(|field| &field["enum"]))
            .find_map(Value::as_array);
        let labels = offered
            .into_iter()
            .flatten()
            .filter_map(|option| option["label"].as_str().or(option.as_str()));
        Some(Question {
            question: text.into(),
            options: labels.map(Into::into).collect(),
            multiple: item["multiSelect"] == true,
        })
    };
    let items = items.unwrap_or(std::slice::from_ref(input));
    items.iter().filter_map(to_question).collect()
}
