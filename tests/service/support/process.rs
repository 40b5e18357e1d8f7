//! A process that runs in the background while a test reads its output.

use std::process::{Child, Command, ExitStatus, Stdio};

use super::{Log, eventually, line_reader::LineReader};

/// Dropping it kills the process and checks its log.
pub struct Process {
    child: Child,
    stdout: LineReader,
    log: Log,
}

impl Process {
    pub fn start(command: &mut Command) -> Self {
        let log = Log::capture(command);
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        let stdout = LineReader::new(child.stdout.take().unwrap());
        Self { child, stdout, log }
    }

    /// The next line of its standard output, or `None` once that has closed.
    #[track_caller]
    pub fn line(&self) -> Option<String> {
        self.stdout.next_line()
    }

    /// What it has written to standard error so far.
    pub fn log(&self) -> String {
        self.log.text()
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// Waits for it to exit.
    pub fn status(&mut self) -> ExitStatus {
        eventually(|| self.child.try_wait().unwrap())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
