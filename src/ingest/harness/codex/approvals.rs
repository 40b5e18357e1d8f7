//! The requests with which Codex's daemon asks for an approval or an answer, and their replies.

use serde_json::{Map, Value, json};

use super::{
    calls::{COMMAND_TOOL, PATCH_TOOL},
    edits::update,
};
use crate::{
    ingest::harness::request::questions_in,
    model::{Answer, Decision, Edit, Request, RequestKind},
};

/// These parameters only identify a request or offer wider approvals, so they are not shown.
const BOOKKEEPING: [&str; 10] = [
    "threadId",
    "turnId",
    "itemId",
    "approvalId",
    "startedAtMs",
    "commandActions",
    "availableDecisions",
    "proposedExecpolicyAmendment",
    "proposedNetworkPolicyAmendments",
    "autoResolutionMs",
];

#[derive(Clone, Copy)]
pub(super) enum Approval {
    Command,
    FileChange,
    Permissions,
    Questions,
    /// An MCP server's form, or Codex's own question whether an MCP tool may run.
    Elicitation,
}

impl Approval {
    pub fn from_method(method: &str) -> Option<Self> {
        Some(match method {
            "item/commandExecution/requestApproval" => Self::Command,
            "item/fileChange/requestApproval" => Self::FileChange,
            "item/permissions/requestApproval" => Self::Permissions,
            "item/tool/requestUserInput" => Self::Questions,
            "mcpServer/elicitation/request" => Self::Elicitation,
            _ => return None,
        })
    }

    /// A request to change files does not have the `changes`, which come in another message.
    pub fn to_request(self, params: &Value, changes: Option<&Value>) -> Request {
        let fields = params.as_object().into_iter().flatten();
        let mut input: Map<_, _> = fields
            .filter(|(name, value)| !value.is_null() && !BOOKKEEPING.contains(&name.as_str()))
            .map(|(name, value)| (name.clone(), value.clone()))
            .collect();
        input.extend(changes.map(|changes| ("changes".into(), changes.clone())));
        let input = Value::Object(input);
        let text = |field: &str| params[field].as_str();
        let permission =
            |tool, text: &str| Request::new(RequestKind::Permission, text).with_tool(tool, &input);

        let (mut request, answerable) = match self {
            Self::Command => {
                let command = text("command").or(text("reason"));
                (
                    permission(COMMAND_TOOL, command.unwrap_or_default()),
                    command.is_some(),
                )
            }
            Self::FileChange => {
                let changes = changes.and_then(Value::as_array).into_iter().flatten();
                let edits: Vec<_> = changes.flat_map(edits_of).collect();
                let paths: Vec<_> = edits.iter().map(|edit| edit.path.as_str()).collect();
                let is_known = !edits.is_empty();
                (
                    permission(PATCH_TOOL, &paths.join("\n")).with_edits(edits),
                    is_known,
                )
            }
            Self::Permissions => {
                let text = params["permissions"].to_string();
                (permission("request_permissions", &text), true)
            }
            Self::Questions => {
                let questions = questions_in(params);
                let first = questions.first().map(|first| first.question.as_str());
                let request = Request::new(RequestKind::Question, first.unwrap_or_default());
                // A secret should be typed only at the terminal.
                let is_secret =
                    asked_questions(params).any(|question| question["isSecret"] == true);
                (
                    request
                        .with_tool("request_user_input", &input)
                        .with_questions(questions),
                    !is_secret,
                )
            }
            Self::Elicitation => {
                let message = text("message").unwrap_or_default();
                let about = &params["_meta"];
                match about["tool_name"].as_str() {
                    Some(tool) if about["codex_approval_kind"] == "mcp_tool_call" => {
                        (permission(tool, message), true)
                    }
                    _ => (Request::new(RequestKind::Question, message), false),
                }
            }
        };
        request.answerable = answerable;
        request
    }

    /// Returns the `result` of the reply. It allows the one call, or grants permissions for the turn.
    pub fn result(self, params: &Value, answer: &Answer) -> Value {
        let is_allowed = answer.decision == Decision::Allow;
        let verb = if is_allowed { "accept" } else { "decline" };
        match self {
            Self::Command | Self::FileChange => json!({"decision": verb}),
            Self::Elicitation => json!({"action": verb, "content": is_allowed.then(Map::new)}),
            Self::Permissions if is_allowed => {
                json!({"permissions": params["permissions"], "scope": "turn"})
            }
            Self::Permissions => json!({"permissions": {}, "scope": "turn"}),
            Self::Questions => {
                let to_answer = |question: &Value| {
                    let text = answer.answers.get(question["question"].as_str()?)?;
                    Some((
                        question["id"].as_str()?.to_owned(),
                        json!({"answers": [text]}),
                    ))
                };
                let answered = asked_questions(params).filter(|_| is_allowed);
                json!({"answers": answered.filter_map(to_answer).collect::<Map<_, _>>()})
            }
        }
    }
}

fn asked_questions(params: &Value) -> impl Iterator<Item = &Value> {
    params["questions"].as_array().into_iter().flatten()
}

fn edits_of(change: &Value) -> Vec<Edit> {
    let path = change["path"].as_str().unwrap_or_default();
    let diff = change["diff"].as_str().unwrap_or_default();
    // For a file that is added or deleted, `diff` is the file's content.
    match change["kind"]["type"].as_str() {
        Some("add") => vec![Edit::overwrite(path, diff)],
        Some("delete") => vec![Edit::deletion(path, Some(diff))],
        _ => update(path.into(), diff, change["kind"]["move_path"].as_str()),
    }
}
