//! Keeps output from being more readable than its source.

use std::fs::Metadata;
use std::path::Path;

/// The Unix permissions for a file at `destination` that let nobody read it who could not read `source`. What is not
/// a file or a folder, such as a pipe, restricts nothing, and neither does anything on other systems.
pub fn mode_like(source: &Metadata, destination: impl AsRef<Path>) -> u32 {
    #[cfg(unix)]
    if source.is_file() || source.is_dir() {
        use std::os::unix::fs::MetadataExt;
        const INHERITS_GROUP: u32 = 0o2000;
        let parent = std::path::absolute(&destination).ok().and_then(|path| path.parent()?.metadata().ok());
        let inherited = parent.filter(|parent| !cfg!(target_os = "linux") || parent.mode() & INHERITS_GROUP != 0);
        let group = inherited.map_or_else(|| rustix::process::getegid().as_raw(), |parent| parent.gid());
        let (for_group, for_others) = (source.mode() & 0o040 != 0, source.mode() & 0o004 != 0);
        // Under another group, the members of either count as others for one of the two files.
        return match (for_group, for_others, group == source.gid()) {
            (true, true, _) => 0o666,
            (true, false, true) => 0o660,
            _ => 0o600,
        };
    }
    let _ = (source, destination);
    0o666
}
