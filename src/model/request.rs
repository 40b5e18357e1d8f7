//! What a waiting session asks of a person, and the answer that the person gives.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, value::RawValue};
use strum::IntoStaticStr;
use utoipa::ToSchema;

use super::{Edit, ToolKind, is_default};
use crate::support::{
    error::{Code, Result},
    json::{MaybeKnown, UnknownFields, keep_unknown_fields, to_embeddable},
};

/// The most that each of a request's text, input, questions and edits may take.
const MAX_PART_BYTES: usize = 16 << 10;
const MAX_TOOL_NAME_BYTES: usize = 256;

/// What a waiting session asks of a person.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(remote = "Self")]
pub(crate) struct Request {
    /// An answer names this id, which is never used again.
    pub id: String,
    #[schema(value_type = RequestKind)]
    pub kind: MaybeKnown<RequestKind>,
    /// The command, the question or the plan.
    pub text: String,
    /// All that would be allowed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool: Option<RequestedTool>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub questions: Vec<Question>,
    /// The changes that the tool would make to files.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub edits: Vec<Edit>,
    /// True if the session's node can pass an answer on to the harness.
    pub answerable: bool,
    /// True if the request was too large to show whole, so that it can only be denied.
    #[serde(default, skip_serializing_if = "is_default")]
    pub cut: bool,
    /// Fields from a newer node that this version does not know, kept so that they are passed on.
    #[serde(flatten, skip_deserializing)]
    #[schema(ignore)]
    pub unknown_fields: UnknownFields,
}
keep_unknown_fields!(Request);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum RequestKind {
    Permission,
    Question,
    Plan,
}

impl RequestKind {
    /// Returns what a call of this tool asks for.
    pub fn of_tool(name: &str, kind: ToolKind) -> Self {
        match kind {
            ToolKind::Ask if name.to_lowercase().contains("plan") => Self::Plan,
            ToolKind::Ask => Self::Question,
            _ => Self::Permission,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub(crate) struct RequestedTool {
    pub name: String,
    /// The tool's arguments. If they were shortened, this is a string with the start of their JSON.
    #[schema(value_type = Value)]
    pub input: Box<RawValue>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub(crate) struct Question {
    pub question: String,
    /// The answers that are offered. Any other text is an answer too.
    pub options: Vec<String>,
    /// True if several options may be chosen. They are then joined with `, `.
    pub multiple: bool,
}

impl Request {
    /// Makes a request that has no id yet, and cannot be answered.
    pub fn new(kind: RequestKind, text: &str) -> Self {
        Self {
            id: String::new(),
            kind: kind.into(),
            text: start_of(text, MAX_PART_BYTES).into(),
            tool: None,
            questions: Vec::new(),
            edits: Vec::new(),
            answerable: false,
            cut: text.len() > MAX_PART_BYTES,
            unknown_fields: UnknownFields::new(),
        }
    }

    pub fn with_tool(mut self, name: &str, input: &Value) -> Self {
        let json = input.to_string();
        // Embedding changes an input that is nested very deeply.
        let whole = Some(&json)
            .filter(|json| json.len() <= MAX_PART_BYTES)
            .and_then(|json| to_embeddable(json))
            .filter(|embedded| embedded.get() == json);
        self.cut |= whole.is_none() || name.len() > MAX_TOOL_NAME_BYTES;
        let shortened = || {
            serde_json::value::to_raw_value(start_of(&json, MAX_PART_BYTES))
                .expect("a string is written to memory")
        };
        self.tool = Some(RequestedTool {
            name: start_of(name, MAX_TOOL_NAME_BYTES).into(),
            input: whole.unwrap_or_else(shortened),
        });
        self
    }

    /// Questions that are too large are left out.
    pub fn with_questions(mut self, questions: Vec<Question>) -> Self {
        if serde_json::json!(questions).to_string().len() > MAX_PART_BYTES {
            self.cut = true;
        } else {
            self.questions = questions;
        }
        self
    }

    /// Adds edits that show the tool's input in another form. So if they have to be shortened, the
    /// request itself is still whole.
    pub fn with_edits(mut self, edits: Vec<Edit>) -> Self {
        let mut bytes_left = 2 * MAX_PART_BYTES;
        for mut edit in edits {
            let Some(bytes_for_patch) = bytes_left.checked_sub(edit.path.len().max(100)) else {
                break;
            };
            edit.cut_patch(bytes_for_patch);
            bytes_left = bytes_for_patch - edit.patch.len();
            self.edits.push(edit);
        }
        self
    }

    /// Checks that the answer fits this request.
    pub fn check(&self, answer: &Answer) -> Result<()> {
        let refuse = |field, why: &str| Err(Code::BadRequest.with(why).for_field(field));
        if !self.answerable {
            return Err(Code::Conflict
                .with("This request cannot be answered from here; answer it at the terminal."));
        }
        if answer.decision == Decision::Deny {
            return Ok(());
        }
        if self.cut {
            return Err(Code::Conflict.with(
                "This request is too large to show whole, so it can only be denied from here.",
            ));
        }
        let is_asked = |text: &String| self.questions.iter().any(|asked| asked.question == *text);
        if !answer.answers.keys().all(is_asked) {
            return refuse(
                "answers",
                "Each key must be one of the request's questions.",
            );
        }
        let has_answer = |asked: &Question| {
            let text = answer.answers.get(&asked.question);
            text.is_some_and(|text| !text.trim().is_empty())
        };
        if !self.questions.iter().all(has_answer) {
            return refuse(
                "answers",
                "Give a text for each of the request's questions.",
            );
        }
        Ok(())
    }
}

fn start_of(text: &str, max_bytes: usize) -> &str {
    &text[..text.floor_char_boundary(max_bytes)]
}

/// A person's answer to a request.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub(crate) struct Answer {
    /// The id of the request.
    pub request: String,
    pub decision: Decision,
    /// The reason for a denial, which the agent is told.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// The answer to each of the request's questions, by the question's text.
    #[serde(default)]
    pub answers: BTreeMap<String, String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Decision {
    Allow,
    Deny,
}

impl Answer {
    /// Returns the reason for a denial, unless it is blank.
    pub fn reason(&self) -> Option<&str> {
        self.message
            .as_deref()
            .filter(|message| !message.trim().is_empty())
    }
}
