//! A machine on which commands may start a node in the background.

use std::{fs, ops::Deref, path::PathBuf};

use super::{Machine, Value, log::print_and_check};

/// Dropping it stops the node, and fails the test if the node panicked.
pub struct BackgroundMachine(pub Machine);

impl BackgroundMachine {
    pub fn new() -> Self {
        let mut machine = Machine::new();
        machine.set_variable("LOGGIA_NO_START", "false");
        Self(machine)
    }

    /// What `loggia status --json` prints.
    pub fn status(&self) -> Value {
        serde_json::from_slice(&self.run(&["status", "--json"]).stdout).unwrap()
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.data.join("loggia.log")).unwrap_or_default()
    }

    /// Writes `config.toml` in its usual place, and returns its path.
    pub fn configure(&self, text: &str) -> PathBuf {
        let folder = self.home.join(".config").join("loggia");
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join("config.toml"), text).unwrap();
        folder.join("config.toml")
    }
}

impl Deref for BackgroundMachine {
    type Target = Machine;

    fn deref(&self) -> &Machine {
        &self.0
    }
}

impl Drop for BackgroundMachine {
    fn drop(&mut self) {
        self.run(&["stop"]);
        print_and_check("loggia, in the background", &self.log());
    }
}
