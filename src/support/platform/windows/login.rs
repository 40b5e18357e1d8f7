//! Describes a script for the Startup folder, since Windows' services do not run as the user.

use std::{io, path::Path};

use etcetera::base_strategy::{BaseStrategy, choose_base_strategy};

use crate::support::platform::types::LoginItem;

/// Returns `None` if there is no home folder.
pub(crate) fn login_item(
    program: &str,
    flags: &[String],
    variables: &[(&str, String)],
) -> Option<LoginItem> {
    // A path cannot have a quote in it, so only `%` is special between quotes.
    let quote = |text: &str| format!("\"{}\"", text.replace('%', "%%"));
    let mut contents =
        String::from("@echo off\r\nrem Written by loggia setup.\r\nchcp 65001 >nul\r\n");
    for (name, value) in variables {
        contents += &format!("set {}\r\n", quote(&format!("{name}={value}")));
    }
    let flags: Vec<_> = flags.iter().map(|flag| quote(flag)).collect();
    contents += &format!("{} start {} >nul\r\n", quote(program), flags.join(" "));
    let folder = choose_base_strategy().ok()?.config_dir();
    Some(LoginItem {
        path: folder.join(r"Microsoft\Windows\Start Menu\Programs\Startup\loggia.cmd"),
        contents,
        link: None,
    })
}

pub(crate) fn create_link(target: &Path, link: &Path) -> io::Result<()> {
    std::os::windows::fs::symlink_file(target, link)
}
