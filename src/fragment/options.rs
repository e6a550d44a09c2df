//! What a fragment remembers of the options that it was split with.

use bytes::Bytes;

/// The options that still matter after the split: for checking an edit, and for deciding where gaps may go.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct SplitOptions {
    /// The switches that decide where items end. Each format gives the bits its own meaning, which is stored and so
    /// fixed. `None` where the format has no such switches, or version 1 of a stored form did not keep them.
    pub flags: Option<u8>,
    /// The bytes or the regular expression at which the content was cut.
    pub pattern: Bytes,
    pub gaps: GapSharing,
}

/// Where gaps may go that hold more than separators. They can be data that nobody selected.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum GapSharing {
    /// The user asked for `restorable`, or the gaps have left their process already.
    #[default]
    Anywhere,
    /// A folder keeps them, and a packed fragment does not.
    FoldersOnly,
    /// A filter left them out on purpose.
    Nowhere,
}

impl SplitOptions {
    pub const NONE: Self = Self { flags: None, pattern: Bytes::new(), gaps: GapSharing::Anywhere };

    pub fn has(&self, flag: u8) -> bool {
        self.flags.is_some_and(|flags| flags & flag != 0)
    }
}

impl GapSharing {
    /// In the order of their stored numbers.
    pub const ALL: [Self; 3] = [Self::Anywhere, Self::FoldersOnly, Self::Nowhere];
}

/// The flags that are set.
pub(crate) fn flags_of<const N: usize>(switches: [(u8, bool); N]) -> u8 {
    switches.iter().filter(|(_, is_set)| *is_set).map(|(flag, _)| flag).sum()
}
