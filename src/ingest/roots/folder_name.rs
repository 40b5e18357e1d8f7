//! The name that Claude Code gives to a working directory's folder.

const LONGEST: usize = 200;

/// Always one harmless segment: only letters, digits and `-`.
///
/// Links in `cwd` are not resolved, which would let a caller probe the filesystem. The scan of
/// subfolders finds such a session.
pub(super) fn folder_name(cwd: &str) -> String {
    let cwd = Some(cwd.trim_end_matches('/'))
        .filter(|rest| !rest.is_empty())
        .unwrap_or("/");
    let mut name: String = cwd
        .encode_utf16()
        .map(|unit| {
            u8::try_from(unit)
                .ok()
                .filter(u8::is_ascii_alphanumeric)
                .map_or('-', char::from)
        })
        .collect();
    if name.len() > LONGEST {
        let hash = cwd.encode_utf16().fold(0_i32, |hash, unit| {
            hash.wrapping_mul(31).wrapping_add(unit.into())
        });
        name.truncate(LONGEST);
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
    fn names_are_those_that_the_harness_gave() {
        let recorded = include_str!("../../../tests/fixtures/folder-names.json");
        let recorded: Vec<[String; 2]> = serde_json::from_str(recorded).unwrap();
        assert!(recorded.len() > 20);
        for [cwd, folder] in recorded {
            assert_eq!(folder_name(&cwd), folder);
            assert_eq!(folder_name(&format!("{cwd}/")), folder);
        }
    }
}
