//! The fields of pi's files that loggia reads.

use crate::ingest::harness::json::{Shape, schema};

schema! { "camelCase";
    Line {
        r#type, id, parent_id, timestamp, cwd, version, model_id, summary, name, display, model,
        parent_session, branched_from,
        usage: Shape<'a, Tokens<'a>>,
        content: Shape<'a, Block<'a>>,
        message: Shape<'a, Message<'a>>,
    }
    Message {
        role, model, stop_reason, error_message, tool_call_id, is_error, command, output, exit_code,
        summary, details,
        content: Shape<'a, Block<'a>>,
        usage: Shape<'a, Tokens<'a>>,
    }
    Block { r#type, text, thinking, id, name, arguments, data, mime_type }
    Tokens { input, output, cache_read, cache_write, cache_write1h, cost: Shape<'a, Cost<'a>> }
    Cost { total }
    Details { patch, diff, exit_code }
    Settings { session_dir }
}
