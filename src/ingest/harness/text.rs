//! Helpers for inspecting the text of a tool's output cheaply.

/// Returns the start of `text`: at most `len` bytes, cut between characters.
pub(super) fn first_bytes(text: &str, len: usize) -> &str {
    &text[..text.floor_char_boundary(len)]
}

/// Returns the last `len` bytes of `text`, or a few more if the cut would split a character.
pub(super) fn last_bytes(text: &str, len: usize) -> &str {
    &text[text.floor_char_boundary(text.len().saturating_sub(len))..]
}

/// Returns whether the number after the last `label`, such as an exit code, is other than 0.
/// Returns `None` if there is no such number.
pub(super) fn is_nonzero_after(text: &str, label: &str) -> Option<bool> {
    let after = memchr::memmem::rfind(text.as_bytes(), label.as_bytes())? + label.len();
    let rest = text[after..].trim_start().trim_start_matches('-');
    rest.starts_with(|first: char| first.is_ascii_digit())
        .then(|| !rest.starts_with('0'))
}

/// Returns the last name in a path that was written on Unix or on Windows.
pub(super) fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}
