//! Gives each item what it needs to parse alone, and tells the batcher where runs of siblings end.

use std::ops::Range;
use std::sync::{Arc, LazyLock};

use bytes::Bytes;

use super::envelope::{Envelopes, Recorder};
use crate::error::{Error, Result};
use crate::format::xml::exact::tree::Tree;
use crate::fragment::Wrapper;
use crate::split::scanner::{Items, Window};

/// Wrappers may take this much, and `BYTES_PER_INPUT_BYTE` more, so that a small input cannot fill memory with them.
const FREE_BYTES: u64 = 64 << 20;
const BYTES_PER_INPUT_BYTE: u64 = 256;

/// What goes around the items.
pub(crate) enum Shape {
    /// Each item is a root, and gets the namespaces that it inherits.
    Alone,
    UnderAncestors,
    InEnvelope(Envelopes),
    /// Nothing: this is the pass that records the envelopes.
    Recording(Recorder),
}

/// The start of an item, which the tree may or may not have opened.
#[derive(Clone, Copy)]
pub(crate) struct Start<'a> {
    pub offset: u64,
    /// The number of its ancestors.
    pub depth: usize,
    /// The bindings that its own declarations hide, in order.
    pub hidden: &'a [usize],
}

pub(crate) struct Wrappers {
    pub shape: Shape,
    /// The declaration and the DOCTYPE, where fragments need them.
    prolog: Bytes,
    /// The start tags of the open elements that are outside items, end to end, and where each begins.
    tags: Vec<u8>,
    tag_starts: Vec<usize>,
    current: Option<Arc<Wrapper>>,
    /// Whether `current` is for this prolog and these ancestors.
    is_fresh: bool,
    /// For a lone item, the bindings that `current` was made from, and those among them that it leaves out.
    scope: (u64, Vec<usize>),
    built: u64,
    /// Whether an item here would join the run of the last.
    pub is_in_run: bool,
}

impl Wrappers {
    #[inline(always)]
    pub fn new(shape: Shape) -> Self {
        Self {
            shape,
            prolog: Bytes::new(),
            tags: Vec::new(),
            tag_starts: Vec::new(),
            current: None,
            is_fresh: false,
            scope: (0, Vec::new()),
            built: 0,
            is_in_run: false,
        }
    }

    pub fn recorder(&mut self) -> Option<&mut Recorder> {
        if let Shape::Recording(recorder) = &mut self.shape { Some(recorder) } else { None }
    }

    pub fn set_prolog(&mut self, prolog: Vec<u8>) {
        (self.prolog, self.is_fresh) = (if prolog.is_empty() { Bytes::new() } else { prolog.into() }, false);
    }

    /// Takes the start tag of an element that is neither an item nor in one.
    pub fn enter(&mut self, tag: &[u8], items: &mut Items) {
        self.end_run(items);
        if let Shape::UnderAncestors = self.shape {
            self.tag_starts.push(self.tags.len());
            self.tags.extend(tag);
        }
    }

    /// Follows the end of such an element.
    pub fn leave(&mut self, items: &mut Items) {
        self.end_run(items);
        if let Some(start) = self.tag_starts.pop() {
            self.tags.truncate(start);
        }
    }

    #[inline]
    pub fn end_run(&mut self, items: &mut Items) {
        if std::mem::take(&mut self.is_in_run) {
            items.end_run();
        }
    }

    #[inline(always)]
    pub fn begin_item(&mut self, window: Window, item: Start, tree: &Tree, items: &mut Items) -> Result<()> {
        let is_wrapped = match self.shape {
            Shape::Alone => {
                self.is_fresh
                    && self.scope.0 == tree.scope.identity(tree.inherited(item.depth))
                    && item.hidden.iter().eq(&self.scope.1)
            }
            _ => self.is_in_run,
        };
        if is_wrapped { Ok(()) } else { self.begin_run(window, item, tree, items) }
    }

    fn begin_run(&mut self, window: Window, item: Start, tree: &Tree, items: &mut Items) -> Result<()> {
        let Start { offset, depth, hidden } = item;
        self.is_in_run = !matches!(self.shape, Shape::Alone);
        let around = |prefix, suffix| Wrapper { prefix, suffix, batched: true, ..Wrapper::NONE };
        let wrapper = match &mut self.shape {
            Shape::Recording(recorder) => return recorder.begin_run(window, offset),
            Shape::InEnvelope(envelopes) => {
                let (prefix, suffix) = envelopes.next(offset)?;
                return items.begin_run(&Arc::new(around(prefix, suffix)), offset);
            }
            Shape::UnderAncestors => {
                let mut end_tags = Vec::new();
                tree.names(depth).for_each(|name| [b"</", name, b">"].iter().for_each(|part| end_tags.extend(*part)));
                around([&self.prolog[..], &self.tags].concat().into(), end_tags.into())
            }
            Shape::Alone => {
                let inherited = tree.inherited(depth);
                self.scope = (tree.scope.identity(inherited), hidden.into());
                self.is_fresh = true;
                if inherited == 0 && self.prolog.is_empty() {
                    static BARE: LazyLock<Arc<Wrapper>> = LazyLock::new(Arc::default);
                    return items.begin_run(&BARE, offset);
                }
                let insertion = tree.scope.attributes(inherited, hidden).into();
                Wrapper { prefix: self.prolog.clone(), insertion, ..Wrapper::NONE }
            }
        };
        self.built += wrapper.len() as u64;
        if self.built > FREE_BYTES + BYTES_PER_INPUT_BYTE * offset {
            let problem = format!("the wrappers would be over {BYTES_PER_INPUT_BYTE} times the size of the input");
            return Err(Error::limit(offset, problem).with_hint("split at an element nearer to the root"));
        }
        let shared = self.current.take().filter(|current| **current == wrapper).unwrap_or_else(|| Arc::new(wrapper));
        items.begin_run(self.current.insert(shared), offset)
    }

    #[inline]
    pub fn end_item(&mut self, item: Range<u64>, items: &mut Items) {
        if let Shape::Recording(recorder) = &mut self.shape {
            recorder.passed = item.end;
        }
        items.push(item);
    }
}
