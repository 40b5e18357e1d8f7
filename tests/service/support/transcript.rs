//! A Claude Code file, written a record at a time.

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
    pub parent: Option<String>,
    /// How old its next records say that they are.
    pub minutes_ago: i64,
}

fn unique() -> String {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    format!("{:08x}-test", NEXT.fetch_add(1, Ordering::Relaxed))
}

impl Transcript {
    pub fn new(folder: &Path, cwd: &str) -> Self {
        fs::create_dir_all(folder).unwrap();
        let id = unique();
        Self {
            path: folder.join(format!("{id}.jsonl")),
            id,
            cwd: cwd.into(),
            parent: None,
            minutes_ago: 0,
        }
    }

    pub fn record(&mut self, kind: &str, message: Value) -> Value {
        let uuid = unique();
        json!({
            "parentUuid": self.parent.replace(uuid.clone()), "type": kind, "uuid": uuid, "message": message,
            "timestamp": jiff::Timestamp::now() - jiff::SignedDuration::from_mins(self.minutes_ago), "cwd": self.cwd, "sessionId": self.id,
        })
    }

    /// A prompt's record, with no newline.
    pub fn prompt(&mut self, text: &str) -> String {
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

    pub fn say(&mut self, prompts: &[impl AsRef<str>]) {
        let lines: String = prompts
            .iter()
            .map(|text| self.prompt(text.as_ref()) + "\n")
            .collect();
        self.append(lines);
    }

    pub fn write(&mut self, kind: &str, message: Value) {
        let record = self.record(kind, message);
        self.append(format!("{record}\n"));
    }

    pub fn answer(&mut self, text: &str) {
        self.write(
            "assistant",
            json!({"content": [{"type": "text", "text": text}], "stop_reason": "end_turn"}),
        );
    }

    /// Gives the call's id.
    pub fn call(&mut self, name: &str, input: Value) -> String {
        let id = unique();
        self.write("assistant", json!({"content": [{"type": "tool_use", "id": id, "name": name, "input": input}], "stop_reason": "tool_use"}));
        id
    }

    pub fn run(&mut self, command: &str, output: &str, failed: bool) {
        let call = self.call("Bash", json!({"command": command}));
        self.write("user", json!({"content": [{"type": "tool_result", "tool_use_id": call, "content": output, "is_error": failed}]}));
    }

    /// Puts a new file in its place, at one stroke.
    pub fn replace(&mut self, prompts: &[impl AsRef<str>]) {
        let draft = self.path.with_extension("tmp");
        fs::write(
            &draft,
            prompts
                .iter()
                .map(|text| self.prompt(text.as_ref()) + "\n")
                .collect::<String>(),
        )
        .unwrap();
        fs::rename(draft, &self.path).unwrap();
    }

    /// A subagent's file, with a side file that holds `meta`.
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
