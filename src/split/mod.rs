//! The splitters' options, and one windowed driver for every format and every source.
//!
//! A splitter makes a `Setup`. `whole` or `feeder` supplies windows, which `inflow` reads and `intake` holds. `driver`
//! has them scanned, `collect` and `batch` make rows of the items, and the rows leave as tables.

mod batch;
mod collect;
pub(crate) mod driver;
mod feeder;
mod inflow;
mod intake;
pub(crate) mod options;
pub(crate) mod plan;
pub(crate) mod scanner;
mod size;
mod stream;
pub(crate) mod whole;

pub use self::feeder::Feeder;
pub(crate) use self::options::at_least_one;
pub use self::options::{Oversize, Tuning};
pub use self::plan::{RangeSource, SourceRange};
pub use self::size::parse_size;
pub use self::stream::Stream;
