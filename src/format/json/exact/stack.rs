//! The open containers, a bit for each.

/// Up to this depth the whole stack is one word.
pub(crate) const WORD_DEPTH: usize = 64;

#[derive(Clone, Debug, Default)]
pub(crate) struct Stack {
    /// A bit is set for an object, with the innermost container in the lowest bit.
    innermost: u64,
    outer: Vec<u64>,
    depth: usize,
}

impl Stack {
    pub fn of_word(word: u64, depth: usize) -> Self {
        Self { innermost: word, outer: Vec::new(), depth }
    }

    /// The whole stack, if it is no deeper than [`WORD_DEPTH`].
    pub fn word(&self) -> u64 {
        self.innermost
    }

    #[inline]
    pub fn depth(&self) -> usize {
        self.depth
    }

    #[inline]
    pub fn is_in_object(&self) -> bool {
        self.innermost & 1 == 1
    }

    #[inline]
    pub fn push(&mut self, is_object: bool) {
        if self.depth > 0 && self.depth.is_multiple_of(WORD_DEPTH) {
            self.outer.push(std::mem::take(&mut self.innermost));
        }
        self.innermost = self.innermost << 1 | u64::from(is_object);
        self.depth += 1;
    }

    #[inline]
    pub fn pop(&mut self) {
        self.innermost >>= 1;
        self.depth -= 1;
        if self.depth.is_multiple_of(WORD_DEPTH) {
            self.innermost = self.outer.pop().unwrap_or(0);
        }
    }
}
