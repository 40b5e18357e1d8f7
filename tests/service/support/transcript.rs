//! Writes a transcript in Claude Code's format, one record at a time.

use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
    sync::atomic::{AtomicU64, Ordering},
};

use super::{Value, json};

pub struct Transcript {
    pub id: String,
    pub path: PathBuf,
    cwd: String,
    /// The uuid of the last record, which the next one names as its parent.
    pub parent: Option<String>,
    /// How far in the past the timestamps of the next records are.
    pub minutes_ago: i64,
}

fn unique_id() -> String {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    format!("{:08x}-test", NEXT.fetch_add(1, Ordering::Relaxed))
}

impl Transcript {
    pub fn new(folder: &Path, cwd: &str) -> Self {
        fs::create_dir_all(folder).unwrap();
        let id = unique_id();
        Self {
            path: folder.join(format!("{id}.jsonl")),
            id,
            cwd: cwd.into(),
            parent: None,
            minutes_ago: 0,
        }
    }

    /// Builds the next record without writing it.
    pub fn record(&mut self, kind: &str, message: Value) -> Value {
        let uuid = unique_id();
        let parent = self.parent.replace(uuid.clone());
        let time = jiff::Timestamp::now() - jiff::SignedDuration::from_mins(self.minutes_ago);
        json!({
            "parentUuid": parent,
            "type": kind,
            "uuid": uuid,
            "message": message,
            "timestamp": time,
            "cwd": self.cwd,
            "sessionId": self.id,
        })
    }

    /// Builds the record of a prompt, with no newline, without writing it.
    pub fn prompt_record(&mut self, text: &str) -> String {
        self.record("user", json!({"role": "user", "content": text}))
            .to_string()
    }

    pub fn append(&self, bytes: impl AsRef<[u8]>) {
        let mut file = fs::File::options()
            .create(true)
            .append(true)
            .open(&self.path)
            .unwrap();
        file.write_all(bytes.as_ref()).unwrap();
    }

    fn prompt_lines(&mut self, prompts: &[impl AsRef<str>]) -> String {
        prompts
            .iter()
            .map(|text| self.prompt_record(text.as_ref()) + "\n")
            .collect()
    }

    pub fn write_prompts(&mut self, prompts: &[impl AsRef<str>]) {
        let lines = self.prompt_lines(prompts);
        self.append(lines);
    }

    pub fn write(&mut self, kind: &str, message: Value) {
        let record = self.record(kind, message);
        self.append(format!("{record}\n"));
    }

    /// Writes a reply from the agent that ends its turn.
    pub fn write_reply(&mut self, text: &str) {
        self.write(
            "assistant",
            json!({"content": [{"type": "text", "text": text}], "stop_reason": "end_turn"}),
        );
    }

    /// Writes a tool call that has no result yet, and returns its id.
    pub fn write_tool_call(&mut self, name: &str, input: Value) -> String {
        let id = unique_id();
        let call = json!({"type": "tool_use", "id": id, "name": name, "input": input});
        self.write(
            "assistant",
            json!({"content": [call], "stop_reason": "tool_use"}),
        );
        id
    }

    pub fn write_result(&mut self, call: &str) {
        let result = json!({"type": "tool_result", "tool_use_id": call, "content": "done"});
        self.write("user", json!({"content": [result]}));
    }

    /// Writes a question for the user, and returns the id of its call.
    pub fn write_question(&mut self, question: &str) -> String {
        let input = json!({"questions": [{"question": question, "options": [{"label": "Yes"}, {"label": "No"}]}]});
        self.write_tool_call("AskUserQuestion", input)
    }

    /// Writes a call of the Bash tool and its result.
    pub fn write_command(&mut self, command: &str, output: &str, failed: bool) {
        let call = self.write_tool_call("Bash", json!({"command": command}));
        let result = json!({
            "type": "tool_result", "tool_use_id": call, "content": output, "is_error": failed,
        });
        self.write("user", json!({"content": [result]}));
    }

    /// Writes a call of a tool, and a result with `details` as its `toolUseResult`.
    pub fn write_change(&mut self, tool: &str, input: Value, details: Value) {
        let call = self.write_tool_call(tool, input);
        let result = json!({"type": "tool_result", "tool_use_id": call, "content": "done"});
        let mut record = self.record("user", json!({"content": [result]}));
        record["toolUseResult"] = details;
        self.append(format!("{record}\n"));
    }

    /// Writes a call of the Edit tool that succeeds, and whose result gives no details.
    pub fn write_edit(&mut self, path: &str, old: &str, new: &str) {
        let input = json!({"file_path": path, "old_string": old, "new_string": new});
        self.write_change("Edit", input, Value::Null);
    }

    /// Writes a reply of this model that used these tokens.
    pub fn write_usage(&mut self, model: &str, usage: Value) {
        let message = json!({"id": unique_id(), "model": model, "content": "ok", "usage": usage});
        self.write("assistant", message);
    }

    /// Atomically replaces the file with one that holds only these prompts.
    pub fn replace(&mut self, prompts: &[impl AsRef<str>]) {
        let temporary = self.path.with_extension("tmp");
        fs::write(&temporary, self.prompt_lines(prompts)).unwrap();
        fs::rename(temporary, &self.path).unwrap();
    }

    /// A transcript for one of this session's subagents. Its metadata file holds `meta`.
    pub fn subagent(&self, agent: &str, meta: Value) -> Self {
        let folder = self.path.with_extension("").join("subagents");
        let child = Self {
            id: format!("{}.{agent}", self.id),
            path: folder.join(format!("agent-{agent}.jsonl")),
            ..Self::new(&folder, &self.cwd)
        };
        fs::write(child.path.with_extension("meta.json"), meta.to_string()).unwrap();
        child
    }

    pub fn move_to(&mut self, folder: &Path) {
        fs::create_dir_all(folder).unwrap();
        let path = folder.join(self.path.file_name().unwrap());
        fs::rename(&self.path, &path).unwrap();
        self.path = path;
    }
}
