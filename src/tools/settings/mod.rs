//! Options by name, for the command, the bindings and configuration files.
//!
//! An option has the name of its method, and its value is text or bytes: `true` or `false`, a number, a size such as
//! `10MB`, seconds such as `0.5`, a choice such as `trailing`, a path, or the bytes themselves, with no escapes.
//!
//! ```
//! use fragmenta::settings::{Settings, AnySplitter};
//!
//! let mut splitter = AnySplitter::new("lines")?;
//! splitter.set("max_size", "1kB")?;
//! splitter.check()?;
//! assert_eq!(splitter.split(&"a\nb\n".into())?.len(), 1);
//! assert_eq!(splitter.set("trim", "perhaps").unwrap_err().option_name(), Some("trim"));
//! # Ok::<(), fragmenta::Error>(())
//! ```

mod choice;
mod joining;
mod mergers;
mod merging;
mod outputs;

pub use self::joining::{FileJoin, JoinSettings};
pub use self::mergers::{BinPackerSettings, DefragmenterSettings};
pub use self::merging::{MergeFormat, MergeSettings};
pub use self::outputs::{CompactorSettings, FolderSettings};
pub use crate::format::AnySplitter;
pub use crate::options::{Choice, Declaration, Settings, ValueType};
