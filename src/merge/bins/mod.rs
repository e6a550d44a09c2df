//! Packs any fragments into bins by count, size and age, as NiFi's bin-packing strategy does.
//!
//! There is no thread and no timer: bins leave only in a call, so results depend only on the order of calls.

mod options;
mod packer;

pub use self::options::{BinPackerOptions, Ending};
pub use self::packer::{BinPacker, Released};
