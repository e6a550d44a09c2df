//! The splitters' options, and one windowed driver for every format and every source.
//!
//! A splitter makes a `Setup`. `whole` or `feeder` supplies windows, which `inflow` reads and `intake` holds. `driver`
//! has them scanned, `collect` and `batch` make rows of the items, and the rows leave as tables.

mod batch;
mod collect;
mod driver;
mod feeder;
mod inflow;
mod intake;
mod options;
mod plan;
mod size;
mod stream;
mod whole;

mod csv;
mod delimiter;
mod json;
mod lines;
mod segments;
mod xml;

pub use self::csv::Csv;
pub use self::delimiter::Delimiter;
pub use self::feeder::Feeder;
pub use self::json::{Json, Reject};
pub use self::lines::Lines;
pub(crate) use self::options::at_least_one;
pub use self::options::{Oversize, Tuning};
pub use self::plan::{RangeSource, SourceRange};
pub use self::segments::Segments;
pub use self::size::parse_size;
pub use self::stream::Stream;
pub use self::xml::Xml;
