//! Finds and reads the configuration file, and writes each of its settings as flags.
#![expect(clippy::disallowed_methods, reason = "this is loggia's own file")]

use std::{
    error::Error,
    ffi::OsString,
    path::{Path, PathBuf},
};

use anyhow::{Context, anyhow, bail, ensure};
use clap::{Arg, ArgAction, Command, builder::Resettable};
use etcetera::base_strategy::{BaseStrategy, choose_base_strategy};
use toml::de::{DeTable, DeValue};

use crate::model::Directory;

/// Returns the file in the platform's configuration folder, if there is one.
pub(super) fn default_path() -> Option<PathBuf> {
    let folder = choose_base_strategy().ok()?.config_dir();
    Some(folder.join("loggia").join("config.toml")).filter(|path| path.exists())
}

/// Reads the file, and returns its settings for the `wanted` keys as arguments, such as
/// `--root=pi=/mnt/pi`. Every key must be the long name of one of the `known` flags.
pub(super) fn read_flags(
    path: &Path,
    known: &[&Arg],
    wanted: &[&str],
) -> anyhow::Result<Vec<OsString>> {
    let cannot_read = || format!("cannot read {}", path.display());
    let text = std::fs::read_to_string(path).with_context(cannot_read)?;
    let absolute_path = std::path::absolute(path).with_context(cannot_read)?;
    let folder = absolute_path.parent().unwrap_or(&absolute_path);
    let place = |offset: usize| {
        let newlines = text.bytes().take(offset).filter(|byte| *byte == b'\n');
        format!("{}, line {}", path.display(), newlines.count() + 1)
    };
    // The library's own report would quote the line, which may hold the database's password.
    let table = DeTable::parse(&text).map_err(|error| {
        let offset = error.span().map_or(0, |span| span.start);
        anyhow!("{}: {}", place(offset), error.message())
    })?;

    let mut arguments = Vec::new();
    for (spanned_key, value) in table.get_ref() {
        let key = spanned_key.get_ref().as_ref();
        let place = || place(spanned_key.span().start);
        let Some(flag) = known.iter().find(|flag| flag.get_long() == Some(key)) else {
            bail!(
                "{}: unknown key `{key}`; the keys are the flags of `loggia serve` and \
                 `loggia gateway`, without the leading --",
                place()
            );
        };
        // Other values are not checked, since checking `listen` may need the network.
        if wanted.contains(&key) {
            let flags = to_flags(key, flag, value.get_ref(), folder);
            arguments.extend(flags.with_context(|| format!("{}: `{key}`", place()))?);
        }
    }
    Ok(arguments)
}

fn to_flags(
    key: &str,
    flag: &Arg,
    value: &DeValue,
    folder: &Path,
) -> anyhow::Result<Vec<OsString>> {
    let values = match (flag.get_action(), value) {
        (ArgAction::SetTrue, _) => {
            let is_set = value.as_bool().context("give true or false")?;
            return Ok(Vec::from_iter(is_set.then(|| format!("--{key}").into())));
        }
        (ArgAction::Append, DeValue::Array(items)) => {
            items.iter().map(|item| item.get_ref()).collect()
        }
        _ => vec![value],
    };
    let mut flags = Vec::new();
    for value in values {
        let mut argument = OsString::from(format!("--{key}="));
        argument.push(resolve_paths(flag, &to_text(value)?, folder)?);
        check_value(flag, &argument)?;
        flags.push(argument);
    }
    Ok(flags)
}

fn to_text(value: &DeValue) -> anyhow::Result<String> {
    match value {
        DeValue::String(text) => Ok(text.to_string()),
        DeValue::Integer(number) => {
            Ok(i64::from_str_radix(number.as_str(), number.radix())?.to_string())
        }
        other => bail!(
            "give a string or a whole number, not this {}",
            other.type_str()
        ),
    }
}

/// No shell expands a `~` in the file, and the file must mean the same from every directory. So a
/// path is taken from the home folder if it starts with `~`, and otherwise from the file's folder.
fn resolve_paths(flag: &Arg, text: &str, folder: &Path) -> anyhow::Result<OsString> {
    // A flag is known to take a path by the name that `--help` gives its value.
    let value_name = flag.get_value_names().and_then(<[_]>::first);
    let path_start = match value_name.map(|name| name.as_str()) {
        Some("FILE" | "DIR") => Some(0),
        Some("PROGRAM") => (Path::new(text).components().count() > 1).then_some(0),
        Some("RUNTIME=DIR") => text.find('=').map(|equals| equals + 1),
        _ => None,
    };
    let Some((prefix, path)) = path_start.map(|start| text.split_at(start)) else {
        return Ok(text.into());
    };
    ensure!(!path.is_empty(), "the path is empty");
    let resolved = match Path::new(path).strip_prefix("~") {
        Ok(rest) => std::env::home_dir()
            .context("cannot find the home folder")?
            .join(rest),
        Err(_) if Directory::new(path).is_absolute() => path.into(),
        Err(_) => folder.join(path),
    };
    Ok([prefix.as_ref(), resolved.as_os_str()]
        .into_iter()
        .collect())
}

/// Parses one argument by itself, so that a bad value can be reported with its line.
fn check_value(flag: &Arg, argument: &OsString) -> anyhow::Result<()> {
    let alone = flag.clone().requires(Resettable::Reset);
    let parser = Command::new("").no_binary_name(true).arg(alone);
    let Err(error) = parser.try_get_matches_from([argument]) else {
        return Ok(());
    };
    match error.source() {
        Some(cause) => bail!("{cause}"),
        None => {
            let values = flag.get_possible_values();
            let names: Vec<_> = values.iter().map(|value| value.get_name()).collect();
            ensure!(names.is_empty(), "give one of {}", names.join(", "));
            bail!("{}", error.kind())
        }
    }
}
