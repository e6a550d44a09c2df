//! Takes the items of a small message straight from the [`fast`](super::fast) scanner's index.
//!
//! With no path there is nothing to select, and setting up the selector would take as long as the scan.

use super::exact::stack::Stack;
use super::exact::tokens::{skip_whitespace, trim_whitespace};
use super::fast::Index;
use super::scanner::Rules;
use crate::simd::Isa;
use crate::split::scanner::Items;

/// Pushes the items of a valid message whose top-level values are arrays and objects. For any other message it pushes
/// nothing and gives `None`.
#[inline]
pub(super) fn scan_containers(isa: Isa, rules: Rules, bytes: &[u8], items: &mut Items) -> Option<()> {
    let bytes = &bytes[..trim_whitespace(bytes, bytes.len())];
    let [first @ (b'[' | b'{'), .., b']' | b'}'] = bytes[skip_whitespace(bytes, 0)..] else { return None };
    let takes_elements = first == b'[' && !rules.multiple;
    let mut index = Index::default();
    if !rules.validate || !index.build(isa, bytes, rules, None) {
        return None;
    }
    let span = index.check_nesting(isa, bytes, &Stack::default(), takes_elements.into(), rules)?;
    if span.stack.depth() > 0 {
        return None;
    }
    if !takes_elements {
        for &[open, close] in span.structurals.as_chunks().0 {
            items.push(u64::from(open)..u64::from(close) + 1);
        }
        return Some(());
    }
    // Anything but commas between the outer brackets means that a value follows the root array.
    let [_, commas @ .., _] = span.structurals else { return None };
    if commas.iter().any(|&at| bytes[at as usize] != b',') {
        return None;
    }
    for pair in span.structurals.windows(2) {
        let (start, end) = (skip_whitespace(bytes, pair[0] as usize + 1), trim_whitespace(bytes, pair[1] as usize));
        if start < end {
            items.push(start as u64..end as u64);
        }
    }
    Some(())
}
