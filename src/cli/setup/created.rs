//! Remembers the folders, files, objects and lists that `loggia setup` had to create. Removing takes out
//! those that are empty again, and leaves an empty one that the user had.

use std::{collections::BTreeSet, path::Path};

use crate::store::data_dir::DataDir;

#[derive(Default, Clone, PartialEq)]
pub(crate) struct Created(BTreeSet<String>);

impl Created {
    pub fn load(data_dir: &DataDir) -> Self {
        // Without the list, removing only leaves some empty objects behind.
        let saved = data_dir
            .setup_record()
            .and_then(|json| serde_json::from_slice(&json).ok());
        Self(saved.unwrap_or_default())
    }

    pub fn save(&self, data_dir: &DataDir) -> anyhow::Result<()> {
        data_dir.save_setup_record(&serde_json::to_vec_pretty(&self.0)?)
    }

    /// `keys` lead to an object or a list in the file. With none, the file itself is meant.
    pub(super) fn add(&mut self, file: &Path, keys: &[&str]) {
        self.0.insert(name(file, keys));
    }

    pub(super) fn has(&self, file: &Path, keys: &[&str]) -> bool {
        self.0.contains(&name(file, keys))
    }

    /// Forgets the file, object or list, and returns whether it was created.
    pub(super) fn take(&mut self, file: &Path, keys: &[&str]) -> bool {
        self.0.remove(&name(file, keys))
    }
}

fn name(file: &Path, keys: &[&str]) -> String {
    format!("{}#{}", file.display(), keys.join("."))
}
