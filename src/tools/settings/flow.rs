//! Any splitter's stream, and any splitter's feeder, each as one type.

use crate::error::{Message, Result};
#[cfg(feature = "archive")]
use crate::format::archive::ArchiveFeeder;
#[cfg(feature = "archive")]
use crate::format::archive::ArchiveStream;
use crate::report::Feed;
use crate::{Feeder, Fragment, Fragments, Stream};

macro_rules! either {
    ($flow:expr, $inner:ident => $work:expr) => {
        match $flow {
            Self::Items($inner) => $work,
            #[cfg(feature = "archive")]
            Self::Archive($inner) => $work,
        }
    };
}

macro_rules! flow {
    ($any:ident, $items:ident, $archive:ident) => {
        #[doc = concat!("A [`", stringify!($items), "`], or an archive's.")]
        #[derive(Debug)]
        #[non_exhaustive]
        pub enum $any {
            /// Of any splitter but `Archive`.
            Items(Box<$items>),
            /// Of `Archive`.
            #[cfg(feature = "archive")]
            Archive(Box<$archive>),
        }

        impl $any {
            /// Many fragments at once. Never empty.
            pub fn next_many(&mut self) -> Option<Result<Fragments>> {
                either!(self, inner => inner.next_many())
            }

            /// The number of bytes that have been scanned, after decoding.
            pub fn position(&self) -> u64 {
                match self {
                    Self::Items(inner) => $items::position(inner),
                    #[cfg(feature = "archive")]
                    Self::Archive(inner) => $archive::position(inner),
                }
            }

            /// What a person should be told, such as a title above a CSV header.
            pub fn notes(&self) -> Vec<Message> {
                match self {
                    Self::Items(inner) => inner.notes(),
                    #[cfg(feature = "archive")]
                    Self::Archive(_) => Vec::new(),
                }
            }
        }

        impl Iterator for $any {
            type Item = Result<Fragment>;

            fn next(&mut self) -> Option<Result<Fragment>> {
                either!(self, inner => inner.next())
            }
        }

        impl From<$items> for $any {
            fn from(inner: $items) -> Self {
                Self::Items(inner.into())
            }
        }

        #[cfg(feature = "archive")]
        impl From<$archive> for $any {
            fn from(inner: $archive) -> Self {
                Self::Archive(inner.into())
            }
        }
    };
}

flow!(AnyStream, Stream, ArchiveStream);
flow!(AnyFeeder, Feeder, ArchiveFeeder);

impl AnyStream {
    fn into_feed(self) -> Feed {
        either!(self, inner => (*inner).into())
    }
}

impl From<AnyStream> for Feed {
    fn from(stream: AnyStream) -> Self {
        stream.into_feed()
    }
}

impl AnyFeeder {
    /// As [`Feeder::feed`].
    pub fn feed(&mut self, bytes: &[u8]) -> &mut Self {
        either!(self, inner => _ = inner.feed(bytes));
        self
    }

    /// As [`Feeder::finish`].
    pub fn finish(&mut self) -> &mut Self {
        either!(self, inner => _ = inner.finish());
        self
    }

    /// As [`Feeder::with_attributes`].
    #[must_use]
    pub fn with_attributes<K: Into<String>, V: Into<String>>(self, pairs: impl IntoIterator<Item = (K, V)>) -> Self {
        either!(self, inner => inner.with_attributes(pairs).into())
    }

    /// As [`Feeder::with_identifier`].
    #[must_use]
    pub fn with_identifier(self, identifier: &str) -> Self {
        either!(self, inner => inner.with_identifier(identifier).into())
    }

    /// As [`Feeder::with_name`].
    #[must_use]
    pub fn with_name(self, name: impl AsRef<std::path::Path>) -> Self {
        either!(self, inner => inner.with_name(name).into())
    }
}
