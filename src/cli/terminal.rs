//! Text on its way to a terminal.

use std::io;

/// One line, with no control characters.
pub(super) fn one_line(text: &str) -> String {
    text.replace(['\n', '\t'], " ").replace(char::is_control, "")
}

pub(super) fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}
