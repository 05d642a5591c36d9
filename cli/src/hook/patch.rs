//! The files that a patch for `apply_patch` touches.

#[derive(Debug, Default, PartialEq)]
pub(super) struct Patch<'a> {
    pub(super) written: Vec<&'a str>,
    pub(super) deleted: Vec<&'a str>,
}

impl<'a> Patch<'a> {
    /// Whatever could be a header is taken for one. There is no answer if one is unknown, or if none names a file.
    pub(super) fn read(text: &'a str) -> Option<Self> {
        let mut patch = Self::default();
        for header in text.lines().filter_map(|line| line.trim().strip_prefix("*** ")) {
            match header.split_once(": ") {
                Some(("Add File" | "Update File", path)) => patch.written.push(path),
                Some(("Delete File", path)) => patch.deleted.push(path),
                Some(("Move to", path)) => {
                    patch.deleted.push(patch.written.last()?);
                    patch.written.push(path);
                }
                None if matches!(header, "Begin Patch" | "End Patch" | "End of File") => {}
                _ => return None,
            }
        }
        (patch != Self::default()).then_some(patch)
    }
}
