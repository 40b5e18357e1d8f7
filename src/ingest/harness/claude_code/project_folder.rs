//! Computes the name of the folder in which Claude Code keeps a working directory's sessions.

use crate::ingest::roots::{Location, Root, SessionId};

/// A longer name is cut to this length, and a hash of the directory's path is appended.
const MAX_NAME_LEN: usize = 200;

/// Returns where Claude Code writes a session that it started in `cwd`, or `None` if no file can
/// have that name, as with the id `NUL` on Windows.
pub(crate) fn session_path(root: &Root, id: &SessionId, cwd: &str) -> Option<Location> {
    root.locate(&[folder_name(cwd), format!("{id}.jsonl")])
}

/// The result holds only letters, digits and `-`, so it is safe as one segment of a path.
///
/// Claude Code resolves links in `cwd`, but doing so here would let a caller probe the filesystem.
/// A session in a linked directory is found by scanning the project folders instead.
fn folder_name(cwd: &str) -> String {
    let cwd = match cwd.trim_end_matches('/') {
        "" => "/",
        trimmed => trimmed,
    };
    // Claude Code is written in JavaScript, so it works on UTF-16 code units.
    let mut name: String = cwd
        .encode_utf16()
        .map(|unit| match u8::try_from(unit) {
            Ok(byte) if byte.is_ascii_alphanumeric() => char::from(byte),
            _ => '-',
        })
        .collect();
    if name.len() > MAX_NAME_LEN {
        let hash = cwd.encode_utf16().fold(0_i32, |hash, unit| {
            hash.wrapping_mul(31).wrapping_add(unit.into())
        });
        name.truncate(MAX_NAME_LEN);
        name.push('-');
        push_base36(&mut name, hash.unsigned_abs());
    }
    name
}

fn push_base36(text: &mut String, number: u32) {
    if number >= 36 {
        push_base36(text, number / 36);
    }
    text.extend(char::from_digit(number % 36, 36));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_match_those_recorded_from_claude_code() {
        let recorded = include_str!("../../../../tests/fixtures/folder-names.json");
        let recorded: Vec<[String; 2]> = serde_json::from_str(recorded).unwrap();
        assert!(recorded.len() > 20);
        for [cwd, folder] in recorded {
            assert_eq!(folder_name(&cwd), folder);
            assert_eq!(folder_name(&format!("{cwd}/")), folder);
        }
    }
}
