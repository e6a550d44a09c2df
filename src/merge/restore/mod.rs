//! Makes one content of fragments: restored as it was split, or joined under a framing.

mod attributes;
mod merged;
mod options;
mod output;
mod restorer;
mod set;
mod sink;

pub use self::attributes::AttributeStrategy;
pub use self::merged::Merged;
pub use self::options::{Framing, MergeOptions};
pub use self::output::{OutputFile, OutputOptions};
pub(crate) use self::restorer::{Part, Restorer, line_end};
pub use self::set::{FragmentSet, merge};
pub(crate) use self::sink::{Gather, Sink};
