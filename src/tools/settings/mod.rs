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
//! assert!(splitter.set("trim", "perhaps").unwrap_err().message().starts_with("trim: "));
//! # Ok::<(), fragmenta::Error>(())
//! ```

mod choice;
mod joining;
mod mergers;
mod merging;
mod outputs;
mod splitter;
mod value;

pub use self::choice::Choice;
pub use self::joining::{FileJoin, JoinSettings};
pub use self::mergers::{BinPackerSettings, DefragmenterSettings};
pub use self::merging::{MergeFormat, MergeSettings};
pub use self::outputs::{CompactorSettings, FolderSettings};
pub use self::splitter::AnySplitter;
use self::value::Value;
use crate::error::{Error, Result};

/// Something whose options can be set by name.
pub trait Settings {
    /// Sets one option. After an error, nothing has changed.
    ///
    /// # Errors
    /// If the value is bad, or there is no such option: then the hint lists those that there are. The message starts
    /// with `name`.
    fn set(&mut self, name: &str, value: impl AsRef<[u8]>) -> Result<()>;
}

/// One holder's table of options.
trait Table: Clone {
    fn names(&self) -> Vec<&'static str>;

    fn with(self, value: Value) -> Result<Self>;

    #[cold]
    fn unknown(&self, name: &str) -> Error {
        Error::option(name, "is not an option here").with_hint(format!("the options are {}", self.names().join(", ")))
    }
}

impl<T: Table> Settings for T {
    fn set(&mut self, name: &str, value: impl AsRef<[u8]>) -> Result<()> {
        if !self.names().contains(&name) {
            return Err(self.unknown(name));
        }
        *self = self.clone().with(Value { name, bytes: value.as_ref() })?;
        Ok(())
    }
}

/// Writes a [`Table`]. A name alone calls the method of that name, and `name => ...` gives the changed holder itself.
/// After a semicolon, `..field` adds the options of that field.
macro_rules! table {
    ($holder:ty, |$this:ident, $value:ident| $($name:ident $(=> $changed:expr)?),* $(; ..$field:ident)?) => {
        impl $crate::tools::settings::Table for $holder {
            fn names(&self) -> Vec<&'static str> {
                [&[$(stringify!($name)),*][..] $(, &self.$field.names())?].concat()
            }

            fn with(self, $value: $crate::tools::settings::Value) -> $crate::Result<Self> {
                let $this = self;
                match $value.name {
                    $(stringify!($name) => Ok(table!(@set $this, $value, $name $(, $changed)?)),)*
                    _ => table!(@other $this, $value $(, $field)?),
                }
            }
        }
    };
    (@set $this:ident, $value:ident, $name:ident) => { $this.$name($value.parse()?) };
    (@set $this:ident, $value:ident, $name:ident, $changed:expr) => { $changed };
    (@other $this:ident, $value:ident) => { Err($this.unknown($value.name)) };
    (@other $this:ident, $value:ident, $field:ident) => { Ok(Self { $field: $this.$field.with($value)?, ..$this }) };
}
use table;
