//! Finds the locations under a root that match a pattern.

use super::{
    layout::{PathRole, name_matches},
    location::Location,
    root::Root,
};

impl Root {
    /// Returns the locations that match a pattern, which is written as in a layout.
    ///
    /// A folder is listed only to expand a `*`. Other names are not checked against the disk, so
    /// the locations need not exist.
    pub fn glob(&self, pattern: &str) -> Vec<Location> {
        let mut matches = vec![self.root_location()];
        for name_pattern in pattern.split('/') {
            matches = matches
                .iter()
                .filter(|location| location.role() == PathRole::Folder)
                .flat_map(|folder| matching_children(folder, name_pattern))
                .collect();
        }
        matches
    }
}

fn matching_children(folder: &Location, name_pattern: &str) -> Vec<Location> {
    if !name_pattern.contains('*') {
        let names = [&folder.names()[..], &[name_pattern]].concat();
        return Vec::from_iter(folder.root().locate(&names));
    }
    // A folder that cannot be listed has no matches. Discovery reports it if it is unreadable.
    let mut children = folder.children().unwrap_or_default();
    children.retain(|child| name_matches(name_pattern, child.name()));
    children
}
