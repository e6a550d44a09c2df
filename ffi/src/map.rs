//! Changing each fragment of a source in one pass, and restoring fragments as they come.

use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;

use fragmenta::internal::{Inputs, Mapper, RestorerTarget};

use crate::error::{Status, free, give, guard, make, misuse, need};
use crate::{Buffer, Context, Fragment, Output, OwnedPairs, Source, Splitter, Stream, Summary, errno, summarize, take};

/// What becomes of a fragment in `fragmenta_map`. Unless a `fragmenta_change_` call says otherwise, it stays as it is.
pub struct Change(fragmenta::Change);

/// Says what becomes of `fragment`. Returns 0, or an `errno` to fail. The calls come from several threads at once, in any
/// order, and the arguments live until each returns.
pub type MapFn = Option<extern "C" fn(context: *mut c_void, fragment: &Fragment, change: &mut Change) -> c_int>;

/// Writes `source` with each fragment changed by `function` and every other byte kept, in flat memory. A file may
/// replace the source, and is compressed if it has a name such as `x.gz`. The summary has `fragments`, `edited`,
/// `removed` and each `note`.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_map(
    splitter: Option<&Splitter>,
    source: Option<&mut Source>,
    output: Output,
    function: MapFn,
    context: *mut c_void,
    summary: Option<&mut MaybeUninit<OwnedPairs>>,
) -> Status {
    summarize(summary, || {
        let (splitter, function) = (need(splitter, "splitter")?, need(function, "function")?);
        let (source, context) = (take(source)?, Context::new(context, None));
        let inputs = Inputs::from(source.provenance()).replaceable();
        let mapper = Mapper::new(&*splitter.0, source)?;
        let mapped = output.fill(inputs, |out| {
            mapper.run(out, |fragment| {
                let mut change = Change(fragmenta::Change::Keep);
                errno(function(context.get(), &Fragment(fragment.clone()), &mut change))?;
                Ok(change.0)
            })
        })?;
        let summary = Summary::default().one("fragments", mapped.fragments).one("edited", mapped.edited);
        Ok(summary.one("removed", mapped.removed).each("note", mapped.notes))
    })
}

fn set(change: Option<&mut Change>, new: impl FnOnce() -> crate::error::Result<fragmenta::Change>) -> Status {
    guard(|| {
        need(change, "change")?.0 = new()?;
        Ok(())
    })
}

/// Gives the fragment other bytes, as `fragmenta_fragment_replace` does.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_change_replace(change: Option<&mut Change>, bytes: Buffer) -> Status {
    set(change, || Ok(fragmenta::Change::Replace(bytes.keep()?)))
}

/// Gives the fragment another body, as `fragmenta_fragment_replace_body` does.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_change_replace_body(change: Option<&mut Change>, body: Buffer) -> Status {
    set(change, || Ok(fragmenta::Change::ReplaceBody(body.keep()?)))
}

/// Leaves the fragment out, as `fragmenta_fragment_skip` does.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_change_skip(change: Option<&mut Change>) -> Status {
    set(change, || Ok(fragmenta::Change::Skip))
}

/// Takes the edit of `edited`, which was made from the fragment.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_change_to(change: Option<&mut Change>, edited: Option<&Fragment>) -> Status {
    set(change, || Ok(need(edited, "edited")?.0.clone().into()))
}

/// Restores one set of fragments that come in any order. It writes each as soon as all those before it have come, and
/// holds only the ones that came early.
pub struct Restorer(Option<fragmenta::Restorer<RestorerTarget>>);

/// A restorer that writes to `output`. A file appears whole at `fragmenta_restorer_finish`. A callback and its context
/// must stay valid until the restorer is finished or freed.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_restorer_new(output: Output, out: Option<&mut MaybeUninit<Box<Restorer>>>) -> Status {
    make(out, || Ok(Restorer(Some(fragmenta::Restorer::new(output.into_target()?)))))
}

fn finished() -> crate::error::Failure {
    misuse("restorer is finished")
}

/// Takes a fragment. One that is of another set, has come before or has an invalid edit fails, and changes nothing.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_restorer_push(restorer: Option<&mut Restorer>, fragment: Option<&Fragment>) -> Status {
    guard(|| {
        let restorer = need(restorer, "restorer")?.0.as_mut().ok_or_else(finished)?;
        Ok(restorer.push_to_target(need(fragment, "fragment")?.0.clone())?)
    })
}

/// The number of fragments that wait for an earlier one.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_restorer_waiting(
    restorer: Option<&Restorer>,
    out: Option<&mut MaybeUninit<usize>>,
) -> Status {
    give(out, || Ok(need(restorer, "restorer")?.0.as_ref().map_or(0, fragmenta::Restorer::waiting)))
}

/// Writes the end of the content, or fails if a fragment is missing. `stream` may be NULL. Give the restorable stream
/// that the fragments came from, so that a source with no items comes back whole.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_restorer_finish(restorer: Option<&mut Restorer>, stream: Option<&Stream>) -> Status {
    guard(|| {
        let without_items = if stream.is_some() { crate::stream::of_splitter(stream)?.without_items() } else { None };
        Ok(need(restorer, "restorer")?.0.take().ok_or_else(finished)?.commit(without_items)?)
    })
}

/// Frees a restorer. If it was not finished, it leaves no file.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_restorer_free(restorer: Option<Box<Restorer>>) {
    free(restorer);
}
