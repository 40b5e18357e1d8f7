//! Makes a transcript's stat cover the other files that its harness writes for it.

use std::sync::{Arc, LazyLock};

use quick_cache::sync::Cache;

use crate::{
    ingest::{
        harness,
        roots::{FileStat, Location, PathRole},
    },
    support::time::Time,
};

/// This covers the transcripts that are polled, whose folders then need not be listed each time.
const MAX_LISTINGS: usize = 512;

type Listing = (FileStat, Arc<[Location]>);
static LISTINGS: LazyLock<Cache<Location, Listing>> = LazyLock::new(|| Cache::new(MAX_LISTINGS));

/// Returns the other files and folders that count as part of the transcript in `file`.
pub(crate) fn companions_of(file: &Location) -> Vec<Location> {
    let feature = harness::for_root(file.root()).features().companions;
    feature
        .map(|feature| feature.companions(file))
        .unwrap_or_default()
}

/// `stat` is that of `file`, which is a transcript's main file.
pub(super) fn with_companions(mut stat: FileStat, file: &Location) -> FileStat {
    let Some(feature) = harness::for_root(file.root()).features().companions else {
        return stat;
    };
    for companion in feature.companions(file) {
        let own = companion.stat();
        stat = stat.with_companions([own]);
        if let Some(own) = own
            && companion.role() == PathRole::Folder
            && feature.appends_in_folders()
        {
            stat = stat.with_companions(files_in(companion, own).iter().map(Location::stat));
        }
    }
    stat
}

fn files_in(folder: Location, stat: FileStat) -> Arc<[Location]> {
    if let Some((_, files)) = LISTINGS.get(&folder).filter(|(listed, _)| *listed == stat) {
        return files;
    }
    let is_settled = stat.is_settled(Time::now());
    // Reading the transcript will meet the same failure, and report it.
    let Ok(files) = folder.children().map(Arc::<[_]>::from) else {
        return Arc::default();
    };
    if is_settled {
        LISTINGS.insert(folder, (stat, files.clone()));
    }
    files
}
