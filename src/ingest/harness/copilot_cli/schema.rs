//! The fields of Copilot CLI's files that loggia reads.

use crate::ingest::harness::json::{Shape, schema};

schema! { "camelCase";
    Line { r#type, id, timestamp, agent_id, data: Shape<'a, Data<'a>> }
    Data {
        content, source, message, model, new_model, copilot_version, title, branch, reasoning_text,
        output_tokens, tool_call_id, tool_name, arguments, success, is_user_requested,
        summary_content, model_metrics, selected_model, summary, is_autopilot_continuation,
        asset_id, mime_type, data, agent_name, agent_display_name, hook_type, output,
        session_id, info_type,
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
    Outcome {
        content, detailed_content, message, exit_code,
        binary_results_for_llm: Shape<'a, Binary<'a>>,
    }
    Binary { data, mime_type, asset_id }
    HookOutput { decision, reason }
    TaskArguments { name }
    Permission { kind, full_command_text, file_name, path, url, intention }
    Metrics { usage: Shape<'a, Tokens<'a>>, requests: Shape<'a, Requests<'a>> }
    Requests { count }
    Tokens { model, input_tokens, output_tokens, cache_read_tokens, cache_write_tokens }
}
