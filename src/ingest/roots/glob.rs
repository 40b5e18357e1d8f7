//! Finds the locations under a root that match a pattern.

use std::io;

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
    pub fn glob(&self, pattern: &str) -> io::Result<Vec<Location>> {
        let mut matches = vec![self.root_location()];
        for name_pattern in pattern.split('/') {
            for location in std::mem::take(&mut matches) {
                if location.role() == PathRole::Folder {
                    matches.extend(matching_children(&location, name_pattern)?);
                }
            }
        }
        Ok(matches)
    }
}

fn matching_children(folder: &Location, name_pattern: &str) -> io::Result<Vec<Location>> {
    if !name_pattern.contains('*') {
        let names = [&folder.names()[..], &[name_pattern]].concat();
        return Ok(Vec::from_iter(folder.root().locate(&names)));
    }
    let mut children = folder.available_children()?;
    children.retain(|child| name_matches(name_pattern, child.name()));
    Ok(children)
}
