//! Describes a node to the service manager: systemd on Linux, and launchd on macOS.

use std::{io, path::Path};

use etcetera::base_strategy::{BaseStrategy, choose_base_strategy};

use crate::support::platform::types::LoginItem;

/// With these arguments a node stays the manager's child, and writes its log to the data folder.
const SERVE: [&str; 3] = ["serve", "--background", "requested"];

/// Returns `None` if there is no home folder.
pub(crate) fn login_item(
    program: &str,
    flags: &[String],
    variables: &[(&str, String)],
) -> Option<LoginItem> {
    let folders = choose_base_strategy().ok()?;
    let flags = flags.iter().map(String::as_str);
    let command: Vec<_> = [program].into_iter().chain(SERVE).chain(flags).collect();
    if cfg!(target_os = "macos") {
        return Some(LoginItem {
            path: folders.home_dir().join("Library/LaunchAgents/loggia.plist"),
            contents: launch_agent(&command, variables),
            link: None,
        });
    }
    let units = folders.config_dir().join("systemd/user");
    Some(LoginItem {
        path: units.join("loggia.service"),
        contents: systemd_unit(&command, variables),
        // This is the link that `systemctl --user enable` would make.
        link: Some(units.join("default.target.wants/loggia.service")),
    })
}

pub(crate) fn create_link(target: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

fn systemd_unit(command: &[&str], variables: &[(&str, String)]) -> String {
    // systemd reads the escapes of a JSON string, and replaces `%` specifiers in every setting.
    let quote = |text: &str| serde_json::json!(text).to_string().replace('%', "%%");
    let words: Vec<_> = command.iter().map(|word| quote(word)).collect();
    let environment: String = variables
        .iter()
        .map(|(name, value)| format!("Environment={}\n", quote(&format!("{name}={value}"))))
        .collect();
    // The colon stops systemd from replacing `$` variables in the command.
    format!(
        "# Written by loggia setup.\n\
         [Unit]\nDescription=loggia, which serves coding agents' transcripts\n\n\
         [Service]\nExecStart=:{}\n{environment}Restart=on-failure\n\n\
         [Install]\nWantedBy=default.target\n",
        words.join(" ")
    )
}

fn launch_agent(command: &[&str], variables: &[(&str, String)]) -> String {
    let string = |text: &str| {
        let escaped = text
            .replace('&', "&amp;")
            .replace('<', "&lt;")
            .replace('>', "&gt;");
        format!("<string>{escaped}</string>")
    };
    let words: String = command.iter().map(|word| string(word)).collect();
    let environment: String = variables
        .iter()
        .map(|(name, value)| format!("<key>{name}</key>{}", string(value)))
        .collect();
    format!(
        r#"<?xml version="1.0" encoding="UTF-8"?>
<!-- Written by loggia setup. -->
<plist version="1.0"><dict>
  <key>Label</key><string>loggia</string>
  <key>ProgramArguments</key><array>{words}</array>
  <key>EnvironmentVariables</key><dict>{environment}</dict>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
</dict></plist>
"#
    )
}
