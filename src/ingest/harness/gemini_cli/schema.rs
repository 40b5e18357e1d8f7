//! The fields of Gemini CLI's files that loggia reads.

use crate::ingest::harness::json::{Shape, schema};

/// A message's content, which is either a string or an array of blocks.
pub(super) type Content<'a> = Shape<'a, Block<'a>>;

schema! { "camelCase";
    Line {
        r#type, id, timestamp, model, session_id, project_hash,
        #[keys("$patch")] patch,
        #[keys("$rewindTo")] rewind_to,
        #[keys("$set")] set: Shape<'a, Set<'a>>,
        content: Content<'a>,
        display_content: Content<'a>,
        thoughts: Shape<'a, Thought<'a>>,
        tool_calls: Shape<'a, Call<'a>>,
        tokens: Shape<'a, Tokens<'a>>,
    }
    Set { summary, messages }
    Block {
        text, thought,
        inline_data: Shape<'a, Binary<'a>>,
        function_response: Shape<'a, Response<'a>>,
    }
    Binary { data, mime_type }
    Response { id, name, parts, response: Shape<'a, Outcome<'a>> }
    Outcome { output, error }
    Thought { subject, description }
    Call { id, name, args, status, timestamp, agent_id, result_display, result: Content<'a> }
    Display { file_diff, file_path, file_name, is_new_file }
    Tokens { input, output, cached, thoughts, tool }
}
