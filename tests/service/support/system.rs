//! What the tests do differently on Unix and on Windows.

use std::{
    fs::File,
    io::{self, Seek, SeekFrom, Write},
    path::Path,
};

/// Makes a symbolic link. On Windows, that needs an administrator or Developer Mode.
pub fn symlink(target: impl AsRef<Path>, link: impl AsRef<Path>) -> io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::symlink(target, link);
    #[cfg(windows)]
    if target.as_ref().is_dir() {
        std::os::windows::fs::symlink_dir(target, link)
    } else {
        std::os::windows::fs::symlink_file(target, link)
    }
}

pub fn write_at(mut file: &File, bytes: &[u8], offset: u64) {
    file.seek(SeekFrom::Start(offset)).unwrap();
    file.write_all(bytes).unwrap();
}

pub fn is_root() -> bool {
    #[cfg(unix)]
    return rustix::process::geteuid().is_root();
    #[cfg(windows)]
    false
}

/// The variables that make `home` a process's home folder, with its configuration in `.config`.
pub fn home_variables(home: &Path) -> Vec<(&'static str, std::ffi::OsString)> {
    if cfg!(unix) {
        return vec![("HOME", home.into())];
    }
    vec![
        ("USERPROFILE", home.into()),
        ("APPDATA", home.join(".config").into()),
        ("LOCALAPPDATA", home.join(".local").into()),
        ("TEMP", std::env::temp_dir().into()),
        ("SystemRoot", std::env::var_os("SystemRoot").unwrap()),
    ]
}
