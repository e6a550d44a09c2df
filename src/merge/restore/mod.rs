//! Makes one content of fragments: restored as it was split, or joined under a framing.

mod attributes;
mod container;
mod edit;
mod join;
mod markup;
mod merged;
mod namespaces;
mod options;
mod output;
mod replay;
mod restorer;
mod set;
mod shape;
mod sink;
mod wire;

pub use self::attributes::AttributeStrategy;
pub use self::container::Container;
pub use self::join::Joiner;
pub use self::merged::Merged;
pub use self::options::{Framing, MergeOptions};
pub use self::output::{OutputFile, OutputOptions};
pub(crate) use self::restorer::{Part, Restorer};
pub use self::set::{FragmentSet, merge};
pub(crate) use self::shape::Shape;
pub(crate) use self::sink::{Gather, Sink};
