//! Reads a task of Cline 2 or of an extension, which is the list of what its interface showed.
//!
//! A call has no id, so its time serves as one. Its result is not among the items: it is at the
//! start of the next request to the model.

use std::{collections::VecDeque, io, sync::LazyLock};

use regex::Regex;

use super::{task_history, task_records::TYPE};
use crate::{
    ingest::{
        harness::{
            Cursor, FileSetFormat, Identity, Labels, RecordSink, Stop,
            document::Document,
            json::{parse_object, schema},
            store::RecordBuilder,
        },
        roots::Location,
    },
    model::Usage,
};

const CALLS: [&str; 5] = [
    "tool",
    "command",
    "followup",
    "use_mcp_server",
    "browser_action_launch",
];
/// A request has this at its end until it is sent.
const PLACEHOLDER: &str = "Loading...";
static RESULT_HEADER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?ms)^\[\w+(?: for '.*?'[^\]\n]*)?\] Result:\n*").expect("the pattern is valid")
});
/// Cline adds these after the results.
const TRAILERS: [&str; 3] = [
    "\n# task_progress",
    "\n# TODO LIST",
    "<environment_details>",
];

schema! { "camelCase";
    Item { ts, say, ask, text, images, partial, model_info, context_condense }
    Request { request, tokens_in, tokens_out, cache_reads, cache_writes, cost, cancel_reason }
}

pub(super) struct Tasks;

impl FileSetFormat for Tasks {
    fn identify(&self, file: &Location) -> io::Result<Option<Identity>> {
        Ok(file
            .folder_name()
            .and_then(|id| id.parse().ok())
            .map(Identity::top_level))
    }

    fn read(&self, file: &Location, _: &Cursor, sink: &mut dyn RecordSink) -> io::Result<Labels> {
        let document = Document::read(file)?;
        let list = document.list(None)?;
        let mut task = Task {
            labels: Labels {
                cwd: task_history::directory_of(file)?,
                ..Labels::default()
            },
            ..Task::default()
        };
        for (index, item) in list.items.iter().enumerate() {
            task.add(index, &item.object(), sink);
        }
        list.write_damage(sink);
        Ok(task.labels)
    }
}

#[derive(Default)]
struct Task {
    labels: Labels,
    /// The calls that have no result yet, each with what its command has printed.
    open_calls: VecDeque<(String, String)>,
}

fn record(kind: &str, item: &Item) -> RecordBuilder {
    RecordBuilder::new(TYPE)
        .value("kind", kind)
        .field("ts", item.ts)
}

impl Task {
    fn add(&mut self, index: usize, item: &Item, sink: &mut dyn RecordSink) {
        if item.partial.is_true() {
            return;
        }
        let kind = item.say.or(item.ask).str_or_empty();
        let text = item.text.str_or_empty();
        self.labels.stop = None;
        self.labels.model = item
            .model_info
            .get("modelId")
            .non_empty_string()
            .or(self.labels.model.take());
        match &*kind {
            "api_req_started" | "deleted_api_reqs" => {
                self.add_request(item, parse_object(&text).unwrap_or_default(), sink)
            }
            "command_output" => self
                .open_calls
                .back_mut()
                .into_iter()
                .for_each(|(_, output)| *output += &text),
            _ if CALLS.contains(&&*kind) => {
                let id = item.ts.json_or_empty().to_owned();
                record(&kind, item)
                    .value("call", &id)
                    .value("text", text)
                    .write(sink);
                self.open_calls.push_back((id, String::new()));
                self.labels.stop = item.ask.is_present().then_some(Stop::Permission);
            }
            // This only asks what to do after the result that was just given.
            "completion_result" if item.ask.is_present() => {}
            "condense_context" => record(&kind, item)
                .field("text", item.context_condense.get("summary"))
                .write(sink),
            _ => {
                if kind.starts_with("resume_") {
                    self.close_unanswered_calls(item, sink);
                }
                // Roo Code's first item is the prompt, though it is a `text` like a reply.
                let kind = if index == 0 && kind == "text" {
                    "task"
                } else {
                    &kind
                };
                // Cline appends this once it has compared the files.
                let text = text.trim_end_matches("HAS_CHANGES");
                record(kind, item)
                    .value("text", text)
                    .field("images", item.images)
                    .write(sink);
            }
        }
    }

    /// A request's tokens change while its response arrives, so they are added to the totals.
    fn add_request(&mut self, item: &Item, request: Request, sink: &mut dyn RecordSink) {
        let usage = Usage {
            input: request.tokens_in.u64_or_zero(),
            output: request.tokens_out.u64_or_zero(),
            cache_read: request.cache_reads.u64_or_zero(),
            cache_write: request.cache_writes.u64_or_zero(),
        };
        // The input is as the provider counts it, and Anthropic leaves the cached tokens out.
        let includes_cache = !item.model_info.get("providerId").is("anthropic")
            && usage.input >= usage.cache_read.saturating_add(usage.cache_write);
        let usage = if includes_cache {
            usage.with_cache_taken_from_input()
        } else {
            usage
        };
        self.labels
            .add_tokens(item.model_info.get("modelId").non_empty_string(), usage);
        if let Some(cost) = request.cost.cost() {
            *self.labels.cost_usd.get_or_insert_default() += cost;
        }
        let text = request.request.str_or_empty();
        if item.say.is("api_req_started") && !text.ends_with(PLACEHOLDER) {
            let end = TRAILERS
                .iter()
                .filter_map(|trailer| text.rfind(trailer))
                .min()
                .unwrap_or(text.len());
            let mut results: VecDeque<_> = RESULT_HEADER.split(&text[..end]).collect();
            // What comes before the first header is no result, unless there is no header.
            if results.len() > 1 {
                results.pop_front();
            }
            for (call, printed) in self.open_calls.drain(..) {
                let result = results
                    .pop_front()
                    .map(str::trim_end)
                    .filter(|result| !result.is_empty());
                record("result", item)
                    .value("call", call)
                    .value("text", result.unwrap_or(&printed))
                    .write(sink);
            }
            record("api_req_started", item).write(sink);
        }
        if request.cancel_reason.is("user_cancelled") {
            record("cancelled", item).write(sink);
        }
    }

    /// After a task was stopped, no request has the results, but a command may have printed some.
    fn close_unanswered_calls(&mut self, item: &Item, sink: &mut dyn RecordSink) {
        for (call, printed) in self
            .open_calls
            .drain(..)
            .filter(|(_, printed)| !printed.is_empty())
        {
            record("result", item)
                .value("call", call)
                .value("text", printed)
                .write(sink);
        }
    }
}
