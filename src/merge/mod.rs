//! Puts fragments back together: restored as they were split, joined under a framing, or gathered as they arrive.

mod attributes;
mod bins;
pub(crate) mod defragment;
pub(crate) mod edit;
pub(crate) mod join;
mod merged;
mod options;
mod replay;
mod resplit;
mod restorer;
mod set;
pub(crate) mod splice;
mod target;

pub use self::attributes::AttributeStrategy;
pub use self::bins::{BinPacker, BinPackerOptions, Ending, Released};
pub use self::defragment::{
    Defragmenter, DefragmenterOptions, EvictionReason, Partial, Placed, Pushed, Reassembler, RejectReason, Rejected,
    Unmerged, route,
};
pub use self::merged::Merged;
pub(crate) use self::options::Framer;
pub use self::options::{Framing, MergeOptions};
pub use self::restorer::Restorer;
pub use self::set::{FragmentSet, merge};
pub use self::target::RestorerTarget;
