//! Windows' rules for file names. They are pure, so they are tested on every system.

use typed_path::constants::windows::{DISALLOWED_FILENAME_CHARS, RESERVED_DEVICE_NAMES_STR};

/// The device names that typed-path does not list.
const OTHER_DEVICE_NAMES: [&str; 8] = [
    "CONIN$", "CONOUT$", "COM¹", "COM²", "COM³", "LPT¹", "LPT²", "LPT³",
];

/// Returns whether the name can mean only the file of exactly that name in its folder.
///
/// On Windows, `\` separates names, `:` starts a drive or an alternate stream, a final dot or space
/// is dropped, and a name such as `NUL` means a device whatever its extension.
pub(crate) fn is_plain_name(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or(name).trim_end();
    let is_device = RESERVED_DEVICE_NAMES_STR
        .iter()
        .chain(&OTHER_DEVICE_NAMES)
        .any(|device| device.eq_ignore_ascii_case(stem));
    !name.is_empty()
        && !name.contains(DISALLOWED_FILENAME_CHARS)
        && !name.ends_with(['.', ' '])
        && !is_device
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_name_with_one_meaning_is_plain() {
        for plain in ["a.jsonl", ".project_root", "console.txt", "C--dev", "é 1"] {
            assert!(is_plain_name(plain), "{plain}");
        }
        for other in [
            "",
            ".",
            "..",
            ".. ",
            r"..\secret.txt",
            "a/b",
            "C:secret.txt",
            "secret.json:stream.txt",
            "a.txt::$DATA",
            "a.txt.",
            "a.txt ",
            "NUL",
            "con.jsonl",
            "Com1 .tar.txt",
            "conin$.txt",
            "lpt².txt",
            "*.txt",
            "a\0",
        ] {
            assert!(!is_plain_name(other), "{other:?}");
        }
    }
}
