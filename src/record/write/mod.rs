//! From records to outputs: `part` frames them as a document, `groups` keeps a
//! part open for each key, `queue` passes their bytes on, and `disk` puts them where `hive` says.

mod disk;
mod groups;
mod hive;
mod listing;
mod part;
mod queue;
mod rejects;
#[cfg(feature = "arrow")]
mod spool;
mod template;

pub(super) use self::disk::Disk;
pub(super) use self::groups::Groups;
pub(super) use self::listing::Listing;
pub(super) use self::queue::{Queue, Store};
pub(super) use self::rejects::{RejectSink, SHOWN_REASONS, is_stream};
pub(super) use self::template::Template;
#[cfg(feature = "arrow")]
pub(super) use self::{
    hive::gives_back,
    listing::{Entry, Numbers},
    spool::Spool,
};
