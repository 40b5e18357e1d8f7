//! The fields of Claude Code's files that loggia reads.

use crate::ingest::harness::json::{Shape, schema};

/// A message's content, which is either a string or an array of blocks.
pub(super) type Content<'a> = Shape<'a, Block<'a>>;

schema! { "camelCase";
    Line {
        r#type, subtype, uuid, parent_uuid, session_id, timestamp, cwd, git_branch, version,
        entrypoint, is_sidechain, is_meta, is_compact_summary, is_api_error_message,
        content, error, custom_title, ai_title, request_id, request_session_id, forked_from,
        pending_workflow_count, continued_in_session_id, worktree_session,
        origin: Shape<'a, Sender<'a>>,
        #[keys("totalCostUSD")] total_cost_usd,
        message: Shape<'a, Message<'a>>,
        attachment: Shape<'a, Attachment<'a>>,
        tool_use_result: Shape<'a, ToolUseResult<'a>>,
    }
    Sender { kind }
    ForkOrigin { message_uuid }
    Attachment {
        r#type, prompt, content, message, hook_name, stderr, is_meta, origin: Shape<'a, Sender<'a>>,
    }
    ToolUseResult {
        agent_id, status, task_id, task_type, persisted_output_path, persisted_output_size,
        r#type, file_path, content, original_file, structured_patch,
    }
    Hunk { old_start, old_lines, new_start, new_lines, lines }
    WorktreeSession { original_cwd, worktree_path }
    SubagentMeta { tool_use_id, parent_agent_id }
    StatusFile { pid, session_id, proc_start, pid_domain, status, status_updated_at, waiting_for }
}

schema! { "snake_case";
    Message { id, model, stop_reason, content: Content<'a>, usage: Shape<'a, Tokens<'a>> }
    Block {
        r#type, text, thinking, id, name, input, tool_use_id, tool_name, is_error, content,
        source: Shape<'a, ImageSource<'a>>,
    }
    ImageSource { media_type, data }
    Tokens {
        input_tokens, output_tokens, cache_read_input_tokens, cache_creation_input_tokens,
        iterations, r#type, model, cache_creation: Shape<'a, CacheWrites<'a>>,
    }
    CacheWrites { ephemeral_1h_input_tokens }
    ServerResult { r#type, text, error_code, stdout, stderr, title, url }
}
