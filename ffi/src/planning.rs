//! Plans that many workers make together. Tasks and summaries travel as bytes.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use crate::error::{Status, free, give, guard, make, misuse, need};
use crate::{Bytes, Content, Plan, RangeSource, Splitter, array};

/// A plan that is being made, in rounds. Start a round with `fragmenta_planning_round`, give each of its tasks to a
/// worker for `fragmenta_run_task`, and submit the summaries. Once a round has no tasks, finish.
pub struct Planning {
    planning: fragmenta::Planning,
    tasks: Vec<Vec<u8>>,
}

/// Starts a plan whose workers scan blocks of `size` bytes. It reads nothing.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_planning_new(
    splitter: Option<&Splitter>,
    source: Option<&RangeSource>,
    size: u64,
    out: Option<&mut MaybeUninit<Box<Planning>>>,
) -> Status {
    make(out, || {
        let planning = need(splitter, "splitter")?.0.planning(&need(source, "source")?.0, size)?;
        Ok(Planning { planning, tasks: Vec::new() })
    })
}

/// Starts the next round, and gives the number of its tasks, which can all run at once. It is 0 when the plan is done.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_planning_round(
    planning: Option<&mut Planning>,
    out: Option<&mut MaybeUninit<usize>>,
) -> Status {
    give(out, || {
        let Planning { planning, tasks } = need(planning, "planning")?;
        *tasks = planning.tasks();
        Ok(tasks.len())
    })
}

/// The task at `position` in this round. Its bytes live until the next round starts.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_planning_task(
    planning: Option<&Planning>,
    position: usize,
    out: Option<&mut MaybeUninit<Bytes>>,
) -> Status {
    give(out, || {
        let tasks = &need(planning, "planning")?.tasks;
        let task = tasks.get(position).ok_or_else(|| misuse(format!("this round has only {} tasks", tasks.len())))?;
        Ok(task[..].into())
    })
}

/// Does a task, and gives its summary. The splitter must have the options of the caller's. Broken input is an error here.
///
/// # Safety
/// `task` has `len` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fragmenta_run_task(
    splitter: Option<&Splitter>,
    source: Option<&RangeSource>,
    task: *const c_void,
    len: usize,
    out: Option<&mut MaybeUninit<Box<Content>>>,
) -> Status {
    make(out, || {
        // SAFETY: the caller's promise.
        let task = unsafe { array(task.cast(), len, "task") }?;
        Ok(Content(need(splitter, "splitter")?.0.run_task(&need(source, "source")?.0, task)?.into()))
    })
}

/// Takes what a worker has made of a task. Summaries may come in any order, and more than once.
///
/// # Safety
/// `summary` has `len` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fragmenta_planning_submit(
    planning: Option<&mut Planning>,
    summary: *const c_void,
    len: usize,
) -> Status {
    guard(|| {
        // SAFETY: the caller's promise.
        let summary = unsafe { array(summary.cast(), len, "summary") }?;
        Ok(need(planning, "planning")?.planning.submit(summary)?)
    })
}

/// The ranges of a plan that is done. None of them needs a count.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_planning_finish(
    planning: Option<&Planning>,
    out: Option<&mut MaybeUninit<Box<Plan>>>,
) -> Status {
    make(out, || Ok(need(planning, "planning")?.planning.finish()?.into()))
}

/// Frees a plan that is being made. A plan that it has given stays valid.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_planning_free(planning: Option<Box<Planning>>) {
    free(planning);
}
