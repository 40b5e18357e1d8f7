//! The `--log-level` flag, and the log that it controls.

use std::{path::Path, sync::Mutex};

use anyhow::Context;
use clap::{Args, ValueEnum};
use rolling_file::{BasicRollingFileAppender, RollingConditionBasic};
use tracing::Level;
use tracing_subscriber::{filter::Targets, fmt::MakeWriter, prelude::*};

/// A log file that reaches this size replaces the one older file that is kept.
const MAX_LOG_FILE_BYTES: u64 = 4 << 20;

#[derive(Args)]
pub(crate) struct LogFlag {
    /// How much to log [default: info, but `push` logs nothing]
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
        log_to(std::io::stderr, self.log_level.unwrap_or(LogLevel::Info));
    }

    /// Like `start_logging`, but to a file of bounded size.
    pub fn start_logging_to(&self, path: &Path) -> anyhow::Result<()> {
        let when_full = RollingConditionBasic::new().max_size(MAX_LOG_FILE_BYTES);
        // With no buffer, a line is in the file even if the process is killed just after it.
        let (older_files, buffer_bytes) = (1, 0);
        let file = BasicRollingFileAppender::new_with_buffer_capacity(
            path,
            when_full,
            older_files,
            buffer_bytes,
        )
        .with_context(|| format!("cannot write to {}", path.display()))?;
        log_to(Mutex::new(file), self.log_level.unwrap_or(LogLevel::Info));
        Ok(())
    }

    /// Starts logging only if a level was given. This suits a command whose result is a line on
    /// standard error, which log lines would bury.
    pub fn start_logging_if_requested(&self) {
        if let Some(level) = self.log_level {
            log_to(std::io::stderr, level);
        }
    }
}

/// Sets up the process's log, which can be done only once. Each line shows the spans that its event
/// is inside, with their fields.
fn log_to(writer: impl for<'a> MakeWriter<'a> + Send + Sync + 'static, level: LogLevel) {
    let format = tracing_subscriber::fmt::layer()
        .with_writer(writer)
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
