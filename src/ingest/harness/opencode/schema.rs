//! The fields of OpenCode's rows that loggia reads, and those of the records that it makes.

use crate::ingest::harness::json::{Shape, schema};

schema! { "camelCase";
    Message {
        role, text, files, finish, tokens, error, summary, status, outcome, command, exit, output,
        #[keys("modelID")] model_id,
        model,
        time: Shape<'a, Times<'a>>,
        content: Shape<'a, Block<'a>>,
    }
    Block {
        r#type, id, name, text, tool, synthetic, ignored, tokens, mime, url, filename, prompt, error,
        #[keys("callID")] call_id,
        time: Shape<'a, Times<'a>>,
        state: Shape<'a, State<'a>>,
    }
    State {
        status, input, content, output, error, attachments,
        time: Shape<'a, Times<'a>>,
        metadata: Shape<'a, Metadata<'a>>,
    }
    Metadata { exit, diff, files, #[keys("sessionId", "sessionID")] session_id }
    Times { created, streamed, completed, ran, start, end }
    Tokens { total, input, output, reasoning, cache: Shape<'a, Cache<'a>> }
    Cache { read, write }
    FileDiff { file, file_path, move_path, status, r#type, patch, diff }
    Line {
        r#type, id, time, created, may_be_fork, text, files, model, call, name, input, session,
        content, error, exit, diff, attachments, tokens, ends_turn, status, command,
    }
}

impl Message<'_> {
    pub fn is_complete(&self) -> bool {
        matches!(&self.time, Shape::Object(time) if time.completed.is_present())
    }
}
