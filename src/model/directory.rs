//! A working directory as a harness recorded it, which may have been on another system.

use typed_path::{Utf8UnixPath, Utf8WindowsPath, Utf8WindowsPrefix};

/// A Windows path follows Windows' rules on every system: case does not matter, either slash
/// separates names, and a `\\?\` or `\\.\` prefix changes nothing.
#[derive(Clone, Copy)]
pub(crate) struct Directory<'a>(&'a str);

impl<'a> Directory<'a> {
    pub fn new(path: &'a str) -> Self {
        Self(path)
    }

    pub fn is_absolute(self) -> bool {
        self.0.starts_with('/') || self.is_windows()
    }

    /// Returns whether this is an absolute path with a drive letter or a network share.
    pub fn is_windows(self) -> bool {
        starts_with_drive(self.0)
            || self.0.starts_with(r"\\")
            || self.without_device_prefix().is_some()
    }

    /// Returns the plain form of a path that has `\\?\` or `\\.\`, with either kind of slash,
    /// before its drive or its share.
    fn without_device_prefix(self) -> Option<String> {
        let [b'\\' | b'/', b'\\' | b'/', b'?' | b'.', b'\\' | b'/', ..] = self.0.as_bytes() else {
            return None;
        };
        let rest = self.0[4..].replace('/', r"\");
        match rest.split_once('\\') {
            Some((first, share)) if first.eq_ignore_ascii_case("UNC") => {
                Some(format!(r"\\{share}"))
            }
            _ => starts_with_drive(&rest).then_some(rest),
        }
    }

    /// Returns whether this is `other` or below it, comparing whole names.
    pub fn is_within(self, other: Self) -> bool {
        let stays_below = |rest: &str, separator| !rest.split(separator).any(|name| name == "..");
        match (self.is_windows(), other.is_windows()) {
            (false, false) if self.0 == other.0 => true,
            // Filters compare one path with many, and parsing them is the slow part.
            (false, false) if !self.0.contains(other.last_name_as_written()) => false,
            (false, false) => Utf8UnixPath::new(self.0)
                .strip_prefix(other.0)
                .is_ok_and(|rest| stays_below(rest.as_str(), '/')),
            (true, true) => {
                let [own, other] = [self, other]
                    .map(|path| format!("{}\\", path.comparison_key().trim_end_matches('\\')));
                own.strip_prefix(&other)
                    .is_some_and(|rest| stays_below(rest, '\\'))
            }
            _ => false,
        }
    }

    fn last_name_as_written(self) -> &'a str {
        let name = self.0.rsplit_once('/').map_or(self.0, |(_, name)| name);
        if name == "." { "" } else { name }
    }

    /// Returns a text that is equal for all spellings of one directory.
    pub fn comparison_key(self) -> String {
        if self.is_windows() {
            self.usual_spelling().to_lowercase()
        } else {
            self.0.into()
        }
    }

    /// Returns a Windows path with a capital drive letter, backslashes and no `\\?\`. Any other
    /// path is returned as it is.
    pub fn usual_spelling(self) -> String {
        if !self.is_windows() {
            return self.0.into();
        }
        let plain = self.without_device_prefix();
        let path = plain.as_deref().unwrap_or(self.0);
        let components = Utf8WindowsPath::new(path).components();
        let Some(prefix) = components.prefix() else {
            return self.0.into();
        };
        let start = match prefix.kind() {
            Utf8WindowsPrefix::Disk(drive) | Utf8WindowsPrefix::VerbatimDisk(drive) => {
                format!("{}:", drive.to_ascii_uppercase())
            }
            Utf8WindowsPrefix::UNC(server, share)
            | Utf8WindowsPrefix::VerbatimUNC(server, share) => {
                format!(r"\\{server}\{share}")
            }
            _ => prefix.as_str().into(),
        };
        let names = path[prefix.len()..].split(['\\', '/']);
        let names: Vec<_> = names.filter(|name| !matches!(*name, "" | ".")).collect();
        format!(r"{start}\{}", names.join("\\"))
    }

    /// Returns `path` as it is if it is absolute, and otherwise taken from this directory.
    pub fn join(self, path: &str) -> String {
        if Directory::new(path).is_absolute() {
            path.into()
        } else if self.is_windows() {
            Utf8WindowsPath::new(self.0)
                .join(path)
                .normalize()
                .into_string()
        } else {
            Utf8UnixPath::new(self.0)
                .join(path)
                .normalize()
                .into_string()
        }
    }

    /// Returns each name in the path, together with the path up to and including it.
    pub fn names(self) -> impl Iterator<Item = (&'a str, &'a str)> {
        let is_windows = self.is_windows();
        let is_separator = move |character| character == '/' || (is_windows && character == '\\');
        let mut start = 0;
        self.0.split(is_separator).filter_map(move |name| {
            let end = start + name.len();
            start = end + 1;
            (!name.is_empty()).then(|| (name, &self.0[..end]))
        })
    }

    /// Returns whether both are spellings of one path.
    pub fn is_same_as(self, other: Self) -> bool {
        self.0 == other.0 || (self.is_within(other) && other.is_within(self))
    }

    /// Returns the last name in the path.
    pub fn name(self) -> &'a str {
        let name = if self.is_windows() {
            Utf8WindowsPath::new(self.0).file_name()
        } else {
            Utf8UnixPath::new(self.0).file_name()
        };
        name.unwrap_or_default()
    }
}

fn starts_with_drive(path: &str) -> bool {
    matches!(path.as_bytes(), [drive, b':', b'\\' | b'/', ..] if drive.is_ascii_alphabetic())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn directories_match_by_whole_names_and_by_their_own_rules() {
        for (path, other, is_within) in [
            ("/a/shop", "/a/shop/", true),
            ("/a/shop/x", "/a/shop", true),
            ("/a/shop/x", "/a//shop/.", true),
            ("/a/shop-2", "/a/shop", false),
            ("/a", "/a/shop", false),
            ("/a/shop/../b", "/a/shop", false),
            ("/a/Shop", "/a/shop", false),
            (r"/a/shop\x", "/a/shop", false),
            (r"c:\Dev\SHOP\api", r"C:\dev\shop\", true),
            (r"\\?\C:\dev\shop", "c:/dev/shop", true),
            (r"C:\dev\ÄPFEL", r"\\?\c:\dev\äpfel", true),
            ("//?/C:/dev/shop", r"C:\dev\shop", true),
            (r"C:\dev\shop\api", r"\\.\c:\dev\shop", true),
            (r"\\.\C:\dev\shop", "//./C:/dev", true),
            ("//?/unc/host/share/shop", r"\\host\share", true),
            (r"\\.\UNC\host\share\shop", r"\\host\share", true),
            ("//./home/shop", "/home", true),
            (r"C:\dev", r"c:\", true),
            (r"\\?\UNC\host\share\shop", r"\\HOST\share", true),
            (r"\\host\share-2\shop", r"\\host\share", false),
            (r"C:\dev\shop-old", r"C:\dev\shop", false),
            (r"C:\dev\shop\..\other", r"C:\dev\shop", false),
            (r"C:\dev\shop/../other", r"C:\dev\shop", false),
            (r"D:\dev\shop", r"C:\dev\shop", false),
            (r"C:\dev\shop", "/", false),
        ] {
            assert_eq!(
                Directory::new(path).is_within(Directory::new(other)),
                is_within,
                "{path} in {other}"
            );
        }
    }
}
