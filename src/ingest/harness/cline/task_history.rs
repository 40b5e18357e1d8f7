//! Finds a task's working directory, which is not among its messages.
//!
//! Roo Code keeps it beside the task. Cline keeps it in one list of all the tasks.

use std::{
    collections::HashMap,
    io,
    sync::{Arc, LazyLock},
};

use quick_cache::sync::Cache;

use crate::{
    ingest::{
        harness::document::Document,
        roots::{FileStat, Layout, Location},
    },
    support::time::Time,
};

const OWN_ITEM: &str = "history_item.json";
const MAX_CACHED_LISTS: usize = 16;

/// The folder above the tasks holds keys, and also the list that has each task's directory.
static LAYOUT: Layout = Layout {
    runtime: "cline",
    transcripts: &[],
    side_files: &["state/taskHistory.json"],
};

/// Each task's directory, by the task's id.
type Directories = Arc<HashMap<String, String>>;
/// Every task needs the list, which would otherwise be parsed once for each.
static LISTS: LazyLock<Cache<Location, (FileStat, Directories)>> =
    LazyLock::new(|| Cache::new(MAX_CACHED_LISTS));

fn list_file(task: &Location) -> Option<Location> {
    task.root()
        .parent(&LAYOUT)
        .locate(&["state", "taskHistory.json"])
}

fn read_list(file: Location) -> io::Result<Directories> {
    let Some(stat) = file.stat() else {
        return Ok(Directories::default());
    };
    if let Some((_, directories)) = LISTS.get(&file).filter(|(read, _)| *read == stat) {
        return Ok(directories);
    }
    let is_settled = stat.is_settled(Time::now());
    let list = Document::read(&file)?;
    let directories = list.root()?.items().into_iter().filter_map(|task| {
        let [id, cwd] =
            ["id", "cwdOnTaskInitialization"].map(|key| task.get(key).non_empty_string());
        id.zip(cwd)
    });
    let directories = Arc::new(directories.collect());
    if is_settled {
        LISTS.insert(file, (stat, Arc::clone(&directories)));
    }
    Ok(directories)
}

/// The list is not this task's own file, so a failure to read it costs only the directory.
fn listed_directory(task: &Location) -> Option<String> {
    read_list(list_file(task)?)
        .ok()?
        .get(task.folder_name()?)
        .cloned()
}

pub(super) fn directory_of(task: &Location) -> io::Result<Option<String>> {
    let own = Document::read_optional(task.beside(OWN_ITEM))?;
    let own = own.root()?.get("workspace").non_empty_string();
    Ok(own.or_else(|| listed_directory(task)))
}

/// Returns the files whose change may give the task a directory. The list stops being one once it
/// has the task, and that itself counts as a change.
pub(super) fn companions(task: &Location) -> Vec<Location> {
    let list = list_file(task).filter(|_| listed_directory(task).is_none());
    task.beside(OWN_ITEM).into_iter().chain(list).collect()
}
