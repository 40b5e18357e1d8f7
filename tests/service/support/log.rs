//! Captures what a process writes to standard error, shows it when a test fails, and fails the
//! test if the process panicked.

use std::{
    fs,
    process::{Command, Output, Stdio},
    thread,
};

use tempfile::NamedTempFile;

/// How much of the end of a log is printed. A busy service logs every request.
const PRINTED_LINES: usize = 500;

/// A file that receives one process's standard error. It is checked when it is dropped, so it
/// must outlive the process.
pub struct Log {
    command_line: String,
    file: NamedTempFile,
}

impl Log {
    /// Sends the command's standard error to a new log.
    pub fn capture(command: &mut Command) -> Self {
        let file = NamedTempFile::new().unwrap();
        command.stderr(Stdio::from(file.reopen().unwrap()));
        Self {
            command_line: command_line(command),
            file,
        }
    }

    /// Everything that the process has written so far.
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.file.path()).unwrap()).into_owned()
    }
}

impl Drop for Log {
    fn drop(&mut self) {
        print_and_check(&self.command_line, &self.text());
    }
}

pub trait CheckedOutput {
    /// Runs the command to its end, as `output` does, and checks its standard error as `Log` does.
    fn checked_output(&mut self) -> Output;
}

impl CheckedOutput for Command {
    fn checked_output(&mut self) -> Output {
        let output = self.output().unwrap();
        let log = String::from_utf8_lossy(&output.stderr);
        print_and_check(&command_line(self), &log);
        output
    }
}

/// Leaves out the environment, which holds tokens.
fn command_line(command: &Command) -> String {
    let words = std::iter::once(command.get_program()).chain(command.get_args());
    let words: Vec<_> = words.map(|word| word.to_string_lossy()).collect();
    words.join(" ")
}

/// The log is always printed, because the test may yet fail after this process has stopped. The
/// test runner shows a test's output only if the test fails.
pub(super) fn print_and_check(command_line: &str, log: &str) {
    let lines: Vec<_> = log.lines().collect();
    let omitted = lines.len().saturating_sub(PRINTED_LINES);
    if !lines.is_empty() {
        eprintln!("---- standard error of `{command_line}` ----");
        if omitted > 0 {
            eprintln!("({omitted} earlier lines are left out)");
        }
        eprintln!("{}", lines[omitted..].join("\n"));
    }
    // A second panic in a test that is already failing would abort every test.
    if let Some(at) = lines.iter().position(|line| line.contains("panicked"))
        && !thread::panicking()
    {
        let excerpt = &lines[at..lines.len().min(at + 5)];
        panic!("`{command_line}` panicked:\n{}", excerpt.join("\n"));
    }
}

mod tests {
    use super::*;
    use crate::support::{Process, Service};

    /// A stand-in for loggia that logs `message` and then says that it listens.
    fn logging(message: &str) -> Command {
        let script = format!("echo \"{message}\" >&2; echo listening on http://127.0.0.1:0");
        let mut command = Command::new("/bin/sh");
        command.env_clear().args(["-c", &script]);
        command
    }

    #[test]
    fn a_service_logs_at_debug_level_unless_the_test_chooses_another() {
        let command = || logging("$LOGGIA_LOG_LEVEL");
        assert_eq!(Service::start(&mut command()).log(), "debug\n");
        let chosen = Service::start(command().env("LOGGIA_LOG_LEVEL", "warn"));
        assert_eq!(chosen.log(), "warn\n");
    }

    #[test]
    #[should_panic(expected = "thread 'a' panicked")]
    fn a_panic_in_a_service_fails_the_test() {
        Service::start(&mut logging("thread 'a' panicked"));
    }

    #[test]
    #[should_panic(expected = "thread 'a' panicked")]
    fn a_panic_in_a_background_process_fails_the_test() {
        Process::start(&mut logging("thread 'a' panicked")).line();
    }

    #[test]
    #[should_panic(expected = "thread 'a' panicked")]
    fn a_panic_in_a_command_fails_the_test() {
        logging("thread 'a' panicked").checked_output();
    }
}
