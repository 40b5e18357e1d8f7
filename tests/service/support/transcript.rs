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
    parent: Option<String>,
}

fn unique() -> String {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    format!("{:08x}-test", NEXT.fetch_add(1, Ordering::Relaxed))
}

impl Transcript {
    pub fn new(folder: &Path, cwd: &str) -> Self {
        fs::create_dir_all(folder).unwrap();
        let id = unique();
        Self { path: folder.join(format!("{id}.jsonl")), id, cwd: cwd.into(), parent: None }
    }

    pub fn record(&mut self, kind: &str, message: Value) -> Value {
        let uuid = unique();
        json!({
            "parentUuid": self.parent.replace(uuid.clone()), "type": kind, "uuid": uuid, "message": message,
            "timestamp": jiff::Timestamp::now(), "cwd": self.cwd, "sessionId": self.id,
        })
    }

    /// A prompt's record, with no newline.
    pub fn prompt(&mut self, text: &str) -> String {
        self.record("user", json!({"role": "user", "content": text})).to_string()
    }

    pub fn append(&self, bytes: impl AsRef<[u8]>) {
        let mut file = fs::File::options().create(true).append(true).open(&self.path).unwrap();
        file.write_all(bytes.as_ref()).unwrap();
    }

    pub fn say(&mut self, prompts: &[impl AsRef<str>]) {
        let lines: String = prompts.iter().map(|text| self.prompt(text.as_ref()) + "\n").collect();
        self.append(lines);
    }

    pub fn move_to(&mut self, folder: &Path) {
        fs::create_dir_all(folder).unwrap();
        let path = folder.join(self.path.file_name().unwrap());
        fs::rename(&self.path, &path).unwrap();
        self.path = path;
    }
}
