//! Puts fragments back together.

mod restore;

mod defragment;

mod bins;
mod document;

pub use self::bins::{BinPacker, BinPackerOptions, Ending, Released};
pub use self::defragment::{
    Defragmenter, DefragmenterOptions, EvictionReason, Partial, Placed, Pushed, Reassembler, RejectReason, Rejected,
    Unmerged, route,
};
pub use self::document::{DocumentMerger, DocumentOptions, DocumentOutcome, PartialDocument};
pub use self::restore::{AttributeStrategy, FragmentSet, Framing, JoinOptions, Joiner, MergeOptions, Merged, merge};
pub(crate) use self::restore::{Part, Restorer, Shape, markup};
