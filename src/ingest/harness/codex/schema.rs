//! The fields of Codex CLI's files that loggia reads.

use crate::ingest::harness::json::{Shape, schema};

// `Payload` and `Item` are large, and the parser moves each value many times, so they are boxed.
schema! { "snake_case";
    Line { r#type, timestamp, ordinal, payload: Shape<'a, Box<Payload<'a>>> }
    Payload {
        r#type, id, session_id, parent_thread_id, forked_from_id, source,
        subagent_history_start_ordinal, cwd, cli_version, model, role, message, text, phase, images,
        content, reason, num_turns, name, call_id, arguments, input, output, action, response_id,
        timestamp, turn_id, started_at, event_id, agent_thread_id, kind, status, result, tools,
        revised_prompt, invocation, user_facing_hint, review_output, goal, receiver_thread_id, changes,
        #[keys("turnId")] goal_turn_id,
        git: Shape<'a, Git<'a>>,
        history_base: Shape<'a, HistoryBase<'a>>,
        error: Shape<'a, Failure<'a>>,
        item: Shape<'a, Box<Item<'a>>>,
        usage: Shape<'a, Tokens<'a>>,
        info: Shape<'a, TokenCount<'a>>,
    }
    Item {
        r#type, id, text, phase, summary_text, raw_content, kind, agent_thread_id,
        command, source, status, exit_code, aggregated_output, changes, stdout, stderr,
        server, tool, arguments, result, error, fragments, revised_prompt, user_facing_hint,
        review_output, receiver_thread_ids,
        content: Shape<'a, Block<'a>>,
    }
    Block { r#type, text, image_url, encrypted_content }
    Invocation { server, tool, arguments }
    Outcome { #[keys("Ok")] ok, #[keys("Err")] err }
    FoundTool { name, tools }
    Review { overall_explanation, findings: Shape<'a, Finding<'a>> }
    Finding { title, body }
    Arguments { cmd }
    SubagentReport { agent_path, agent_id, status }
    Git { branch, repository_url }
    Change { r#type, content, unified_diff, move_path }
    HistoryBase { thread_id, end_ordinal_exclusive }
    Failure { message }
    TokenCount { total_token_usage, last_token_usage: Shape<'a, Tokens<'a>> }
    Tokens { input_tokens, cached_input_tokens, cache_write_input_tokens, output_tokens }
    TitleLine { id, thread_name }
}

schema! { "camelCase";
    Goal { objective, created_at }
    McpResult { is_error, structured_content, content: Shape<'a, McpBlock<'a>> }
    McpBlock { r#type, text, data, mime_type }
}
