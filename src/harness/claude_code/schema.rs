//! The fields of Claude Code's records that loggia reads. The rest are skipped.

use serde::Deserialize;

use crate::harness::json::{Field, Shape};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub(super) struct Line<'a> {
    pub r#type: Field<'a>,
    pub subtype: Field<'a>,
    pub uuid: Field<'a>,
    pub parent_uuid: Field<'a>,
    pub session_id: Field<'a>,
    pub timestamp: Field<'a>,
    pub cwd: Field<'a>,
    pub git_branch: Field<'a>,
    pub is_sidechain: Field<'a>,
    pub is_meta: Field<'a>,
    pub is_compact_summary: Field<'a>,
    pub is_api_error_message: Field<'a>,
    pub message: Shape<'a, Message<'a>>,
    pub attachment: Shape<'a, Attachment<'a>>,
    pub tool_use_result: Shape<'a, ToolUseResult<'a>>,
    pub content: Field<'a>,
    pub error: Field<'a>,
    pub custom_title: Field<'a>,
    pub ai_title: Field<'a>,
    #[serde(rename = "totalCostUSD")]
    pub total_cost_usd: Field<'a>,
}

/// A string, or blocks.
pub(super) type Content<'a> = Shape<'a, Block<'a>>;

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub(super) struct Message<'a> {
    pub id: Field<'a>,
    pub model: Field<'a>,
    pub stop_reason: Field<'a>,
    pub content: Content<'a>,
    pub usage: Shape<'a, Tokens<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub(super) struct Block<'a> {
    pub r#type: Field<'a>,
    pub text: Field<'a>,
    pub thinking: Field<'a>,
    pub id: Field<'a>,
    pub name: Field<'a>,
    pub input: Field<'a>,
    pub tool_use_id: Field<'a>,
    pub tool_name: Field<'a>,
    pub is_error: Field<'a>,
    pub content: Field<'a>,
    pub source: Shape<'a, ImageSource<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub(super) struct ImageSource<'a> {
    pub media_type: Field<'a>,
    pub data: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub(super) struct Tokens<'a> {
    pub input_tokens: Field<'a>,
    pub output_tokens: Field<'a>,
    pub cache_read_input_tokens: Field<'a>,
    pub cache_creation_input_tokens: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub(super) struct Attachment<'a> {
    pub r#type: Field<'a>,
    pub prompt: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub(super) struct ToolUseResult<'a> {
    pub agent_id: Field<'a>,
    pub persisted_output_path: Field<'a>,
    pub persisted_output_size: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub(super) struct SubagentMeta<'a> {
    pub tool_use_id: Field<'a>,
    pub parent_agent_id: Field<'a>,
}
