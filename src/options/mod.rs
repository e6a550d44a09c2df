//! Options by name. Each is declared once, with its type, its default and its help, in a [`Table`].
//!
//! The command's flags, C's settings and Python's splitter classes derive from the declarations, and Python's other
//! signatures are checked against them. To add an option, write its builder method and one entry in `options!`.
//! For a splitter, then run `python/make-splitters`.

mod declaration;
mod size;
mod value;

pub use self::declaration::{Declaration, ValueType};
pub use self::size::parse_size;
pub use self::value::Choice;
#[cfg(feature = "archive")]
pub(crate) use self::value::Secret;
pub(crate) use self::value::{Literal, OptionType, Pair, Pattern, Size, Text, Value, choices};
use crate::error::{Error, Result};

/// Something whose options can be set by name.
pub trait Settings {
    /// The options that [`set`](Self::set) takes.
    fn declarations(&self) -> Vec<Declaration>;

    /// Sets one option. After an error, nothing has changed.
    ///
    /// # Errors
    /// If the value is bad, or there is no such option: then the hint lists those that there are.
    fn set(&mut self, name: &str, value: impl AsRef<[u8]>) -> Result<()>;
}

/// A type that declares its options, and so has [`Settings`].
pub(crate) trait Options: Clone + 'static {
    fn table() -> Table<Self>;
}

impl<T: Options> Settings for T {
    fn declarations(&self) -> Vec<Declaration> {
        T::table().declarations()
    }

    fn set(&mut self, name: &str, value: impl AsRef<[u8]>) -> Result<()> {
        *self = T::table().apply(self.clone(), name, value.as_ref())?;
        Ok(())
    }
}

/// The options of a `T`, each with the function that sets it.
pub(crate) struct Table<T>(pub Vec<(Declaration, Setter<T>)>);

type Setter<T> = Box<dyn Fn(T, Value) -> Result<T>>;

impl<T: 'static> Table<T> {
    pub fn declarations(self) -> Vec<Declaration> {
        self.0.into_iter().map(|(declaration, _)| declaration).collect()
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.iter().any(|(declaration, _)| declaration.name == name)
    }

    pub fn apply(&self, holder: T, name: &str, bytes: &[u8]) -> Result<T> {
        let Some((declaration, set)) = self.0.iter().find(|(declaration, _)| declaration.name == name) else {
            let names: Vec<_> = self.0.iter().map(|(declaration, _)| declaration.name).collect();
            let hint = format!("the options are {}", names.join(", "));
            return Err(Error::option(name, "is not an option here").with_hint(hint));
        };
        set(holder, Value { name: declaration.name, bytes })
    }

    /// Adds the options of `more`, except those whose names are here already.
    pub fn and(mut self, mut more: Self) -> Self {
        more.0.retain(|(declaration, _)| !self.has(declaration.name));
        self.0.append(&mut more.0);
        self
    }

    /// Keeps the options with these names.
    pub fn only(mut self, names: &[&str]) -> Self {
        self.0.retain(|(declaration, _)| names.contains(&declaration.name));
        self
    }

    /// Lists these options under a heading in the command's help.
    pub fn under(mut self, heading: &'static str) -> Self {
        for (declaration, _) in &mut self.0 {
            declaration.heading = Some(heading);
        }
        self
    }

    /// The same options, as those of a type that holds a `T` in a field.
    pub fn within<H: 'static>(self, field: fn(&mut H) -> &mut T) -> Table<H>
    where
        T: Clone,
    {
        let lift = |(declaration, set): (Declaration, Setter<T>)| -> (Declaration, Setter<H>) {
            let set_field = move |mut holder: H, value: Value| {
                let inner = field(&mut holder);
                *inner = set(inner.clone(), value)?;
                Ok(holder)
            };
            (declaration, Box::new(set_field))
        };
        Table(self.0.into_iter().map(lift).collect())
    }

    /// The same options, as those of a type that sets them in a way of its own.
    pub fn set_by<H: 'static>(self, set: impl Fn(H, Value) -> Result<H> + Copy + 'static) -> Table<H> {
        Table(self.0.into_iter().map(|(declaration, _)| (declaration, Box::new(set) as Setter<H>)).collect())
    }
}

/// Makes a [`Table`]. An entry is its help, and then `name: Type = default [traits] => setter;`.
///
/// ```text
/// options!(|csv: Self| {
///     /// The rows to repeat in each fragment. `-h` shows only the first sentence.
///     header_rows: u64 = 1;
///     /// Refuse a longer item.
///     max_item: Size = "1GiB" [rare(), under("Limits")] => Self { max_item, ..csv };
/// })
/// ```
///
/// - The help is read in every interface, so it has no flags. Backticks name other options, as in `message!`.
/// - The type is an [`OptionType`].
/// - The default is optional, and is written as a user would give it. A test checks that to give it changes nothing.
/// - The traits are optional, and are methods of [`Declaration`].
/// - The setter gives the changed holder, or a `Result` of it. By default it calls the method of the option's name.
macro_rules! options {
    (|$this:ident: $holder:ty| {$(
        $(#[doc = $help:literal])+
        $name:ident: $type:ty $(= $default:literal)? $([$($trait:ident($($argument:expr)?)),*])? $(=> $setter:expr)?;
    )*}) => {
        $crate::options::Table::<$holder>(vec![$((
            $crate::options::Declaration::new(
                stringify!($name).trim_start_matches("r#"),
                <$type as $crate::options::OptionType>::TYPE,
                concat!($($help),+),
            )$(.by_default(concat!($default)))?$($(.$trait($($argument)?))*)?,
            Box::new(move |$this: $holder, value: $crate::options::Value| {
                let $name = <$type as $crate::options::OptionType>::parse(value)?;
                $crate::options::IntoResult::into_result($crate::options::options!(@set $this, $name $(, $setter)?))
            }),
        )),*])
    };
    (@set $this:ident, $name:ident) => { $this.$name($name) };
    (@set $this:ident, $name:ident, $setter:expr) => { $setter };
}
pub(crate) use options;

/// Lets a setter be a builder method that can fail, or one that cannot.
pub(crate) trait IntoResult<T> {
    fn into_result(self) -> Result<T>;
}

impl<T> IntoResult<T> for T {
    fn into_result(self) -> Result<T> {
        Ok(self)
    }
}

impl<T> IntoResult<T> for Result<T> {
    fn into_result(self) -> Result<T> {
        self
    }
}

/// The option `threads`, for each type that has it.
pub(crate) fn threads<T: 'static>(set: fn(T, usize) -> T) -> Table<T> {
    options!(|holder: T| {
        /// The most threads to use. By default, and with 0, that is the available cores.
        threads: usize [rare(), under("Resources")] => set(holder, threads);
    })
}

/// The option `map`, for each type that opens files itself.
pub(crate) fn map<T: 'static>(set: fn(T, bool) -> T) -> Table<T> {
    options!(|holder: T| {
        /// Map large files into memory. Otherwise they are read.
        map: bool = true [library_only()] => set(holder, map);
    })
}
