//! From records to outputs: `rewrite` makes one record's bytes, `part` frames them as a document, `groups` keeps a
//! part open for each key, and `disk` puts the parts where `hive` says.

mod csv;
mod disk;
mod encoder;
mod groups;
mod hive;
mod listing;
mod part;
mod rejects;
mod rewrite;

pub(super) use self::disk::Disk;
pub(super) use self::encoder::{Encoder, as_record};
pub(super) use self::groups::Groups;
pub(super) use self::listing::Listing;
pub(super) use self::part::Frames;
pub(super) use self::rejects::{RejectSink, SHOWN_REASONS};
pub(super) use self::rewrite::Rewrite;
