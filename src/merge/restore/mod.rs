//! Makes one content of fragments: restored as it was split, or joined under a framing.

mod attributes;
mod edit;
mod join;
pub(crate) mod markup;
mod merged;
mod namespaces;
mod options;
mod pack;
mod replay;
mod restorer;
mod set;
mod shape;

pub use self::attributes::AttributeStrategy;
pub use self::join::{JoinOptions, Joiner};
pub use self::merged::Merged;
pub use self::options::{Framing, MergeOptions};
pub(crate) use self::restorer::{Part, Restorer};
pub use self::set::{FragmentSet, merge};
pub(crate) use self::shape::Shape;
