//! The brackets that make a batch a document.

use std::sync::{Arc, LazyLock};

use crate::format::json::scanner::Rules;
use crate::fragment::{Parent, Syntax, Wrapper};

/// What goes around the items.
#[derive(Clone)]
pub(crate) enum Wrappers {
    Bare,
    Batches,
    /// Gives the wrapper of the batches whose run starts at an offset.
    Custom(Arc<dyn Fn(u64) -> Option<Arc<Wrapper>> + Send + Sync>),
}

impl Wrappers {
    pub(super) fn around(&self, parent: Parent, rules: Rules, offset: u64) -> Arc<Wrapper> {
        /// By parent, then by whether batched, then by whether NaN is allowed.
        static PLAIN: LazyLock<[[[Arc<Wrapper>; 2]; 2]; 3]> = LazyLock::new(|| {
            [(Parent::None, "", "\n"), (Parent::Array, "[", "]"), (Parent::Object, "{", "}")].map(
                |(parent, open, close)| {
                    let bare = Wrapper { parent, ..Wrapper::NONE };
                    let batch = Wrapper { prefix: open.into(), suffix: close.into(), batched: true, ..bare.clone() };
                    let syntaxes = [Syntax::Standard, Syntax::JsonWithNan];
                    [bare, batch].map(|wrapper| syntaxes.map(|syntax| Arc::new(Wrapper { syntax, ..wrapper.clone() })))
                },
            )
        });
        /// A batch of a JSON text sequence is one too. Its body starts at the first value, after that value's separator.
        static SEQUENCE: LazyLock<[Arc<Wrapper>; 2]> = LazyLock::new(|| {
            let batches = &PLAIN[Parent::None as usize][1];
            batches.each_ref().map(|lines| Arc::new(Wrapper { prefix: "\x1E".into(), ..Wrapper::clone(lines) }))
        });
        let custom = if let Self::Custom(wrapper_at) = self { wrapper_at(offset) } else { None };
        let is_batch = !matches!(self, Self::Bare);
        custom.unwrap_or_else(|| {
            let is_sequence = rules.is_sequence && is_batch && parent == Parent::None;
            let by_syntax = if is_sequence { &SEQUENCE } else { &PLAIN[parent as usize][usize::from(is_batch)] };
            by_syntax[usize::from(rules.allow_nan)].clone()
        })
    }
}
