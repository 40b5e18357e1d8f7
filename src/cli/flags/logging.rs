//! The `--log-level` flag, and the log that it controls.

use clap::{Args, ValueEnum};
use tracing::Level;
use tracing_subscriber::{filter::Targets, prelude::*};

#[derive(Args)]
pub(crate) struct LogFlag {
    /// How much to log to standard error [default: info, but `push` logs nothing]
    #[arg(
        long,
        env = "LOGGIA_LOG_LEVEL",
        value_name = "LEVEL",
        ignore_case = true
    )]
    log_level: Option<LogLevel>,
}

#[derive(Clone, Copy, ValueEnum)]
enum LogLevel {
    Error,
    Warn,
    Info,
    Debug,
    Trace,
}

impl From<LogLevel> for Level {
    fn from(level: LogLevel) -> Self {
        match level {
            LogLevel::Error => Self::ERROR,
            LogLevel::Warn => Self::WARN,
            LogLevel::Info => Self::INFO,
            LogLevel::Debug => Self::DEBUG,
            LogLevel::Trace => Self::TRACE,
        }
    }
}

impl LogFlag {
    /// Starts logging at the given level, or at `info` if none was given.
    pub fn start_logging(&self) {
        log_to_stderr(self.log_level.unwrap_or(LogLevel::Info));
    }

    /// Starts logging only if a level was given. This suits a command whose result is a line on
    /// standard error, which log lines would bury.
    pub fn start_logging_if_requested(&self) {
        if let Some(level) = self.log_level {
            log_to_stderr(level);
        }
    }
}

/// Sets up the process's log, which can be done only once. Each line shows the spans that its event
/// is inside, with their fields.
fn log_to_stderr(level: LogLevel) {
    let format = tracing_subscriber::fmt::layer()
        .with_writer(std::io::stderr)
        .with_target(false)
        .log_internal_errors(false);
    // Libraries are silent at every level, because their messages may quote requests, and so tokens
    // or transcript text.
    let only_loggia = Targets::new().with_target("loggia", Level::from(level));
    tracing_subscriber::registry()
        .with(format)
        .with(only_loggia)
        .init();
    // A message that was formatted may quote a transcript, so only a fixed one is shown.
    std::panic::set_hook(Box::new(|panic| {
        let location = panic
            .location()
            .map(ToString::to_string)
            .unwrap_or_default();
        let message = panic.payload().downcast_ref::<&str>().unwrap_or(&"");
        tracing::error!("a thread panicked at {location}: {message}");
    }));
}
