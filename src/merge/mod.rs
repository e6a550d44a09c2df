//! Puts fragments back together.

pub(crate) mod restore;

pub(crate) mod defragment;

pub(crate) mod bins;
pub(crate) mod document;

pub use self::bins::*;
pub use self::defragment::*;
pub use self::document::*;
pub use self::restore::*;
