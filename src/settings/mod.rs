//! Options by name, for bindings and configuration files.
//!
//! An option has the name of its method, and its value is text or bytes: `true` or `false`, a number, a size such as
//! `10MB`, seconds such as `0.5`, a choice such as `trailing`, a path, or the bytes themselves, with no escapes.
//!
//! ```
//! use fragmenta::settings::{Settings, Splitter};
//!
//! let mut splitter = Splitter::new("lines")?;
//! splitter.set("max_size", "1kB")?;
//! splitter.check()?;
//! assert_eq!(splitter.split(&"a\nb\n".into())?.len(), 1);
//! assert!(splitter.set("trim", "perhaps").unwrap_err().message().starts_with("trim: "));
//! # Ok::<(), fragmenta::Error>(())
//! ```

mod flow;
mod merging;
mod outputs;
mod splitter;
mod value;

pub use self::flow::{AnyFeeder, AnyStream};
pub use self::merging::{BinPackerSettings, DefragmenterSettings, MergeSettings};
pub use self::outputs::{CompactorSettings, FolderSettings};
pub use self::splitter::Splitter;
use self::value::Value;
use crate::error::Result;

/// Something whose options can be set by name.
pub trait Settings {
    /// Sets one option. After an error, nothing has changed.
    ///
    /// # Errors
    /// If there is no such option, or the value is bad. The message starts with `name`.
    fn set(&mut self, name: &str, value: impl AsRef<[u8]>) -> Result<()>;
}

/// One holder's table of options.
trait Table: Clone {
    fn with(self, value: Value) -> Result<Self>;
}

impl<T: Table> Settings for T {
    fn set(&mut self, name: &str, value: impl AsRef<[u8]>) -> Result<()> {
        *self = self.clone().with(Value { name, bytes: value.as_ref() })?;
        Ok(())
    }
}

/// Writes a [`Table`]. A plain name calls the method of that name, and `name?` one that can fail. Arms for the other
/// options follow the semicolon. The last of them takes every unknown name.
macro_rules! table {
    ($holder:ty, |$this:ident, $value:ident| $($name:ident)*, $($fallible:ident?)*; $($arms:tt)*) => {
        impl $crate::settings::Table for $holder {
            fn with(self, $value: $crate::settings::Value) -> $crate::Result<Self> {
                let $this = self;
                Ok(match $value.name {
                    $(stringify!($name) => $this.$name($value.parse()?),)*
                    $(stringify!($fallible) => $this.$fallible($value.text()?)?,)*
                    $($arms)*
                })
            }
        }
    };
}
use table;
