//! Records as a stream of Arrow's C stream interface.

use std::panic::{AssertUnwindSafe, catch_unwind};

use fragmenta::record::arrow_array::ffi_stream::FFI_ArrowArrayStream;
use fragmenta::record::arrow_array::{RecordBatchIterator, RecordBatchReader};
use fragmenta::record::arrow_schema::ArrowError;
use fragmenta::record::{Partition, Sources};

use crate::error::{Status, guard, misuse};
use crate::{Pairs, Source, take_all};

/// The struct of Arrow's C stream interface. Its definition comes from Arrow's or nanoarrow's header.
pub struct ArrowArrayStream;

/// Gives the records of the sources as Arrow batches, with one schema that fits them all, by the options of
/// `fragmenta_partition`. Unless a `schema` is given, this call reads all the input to find it. The caller releases
/// the stream as Arrow prescribes, and a later error is that of its `get_next`.
///
/// # Safety
/// `sources` has `len` handles, and `out` has room for the struct.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fragmenta_records(
    sources: *const *mut Source,
    len: usize,
    options: Pairs,
    out: *mut ArrowArrayStream,
) -> Status {
    guard(|| {
        if out.is_null() {
            return Err(misuse("out is NULL"));
        }
        // SAFETY: the caller's promise.
        let mut records = options.set(Partition::new())?.records(unsafe { take_all::<Sources>(sources, len) }?)?;
        let schema = records.schema();
        // No panic may leave `get_next`, and its message becomes a C string.
        let next = move || match catch_unwind(AssertUnwindSafe(|| records.next_batch())) {
            Ok(batch) => batch
                .map_err(|error| ArrowError::ExternalError(error.to_string().replace('\0', "\\0").into()))
                .transpose(),
            Err(_) => Some(Err(ArrowError::ExternalError("a fault in fragmenta".into()))),
        };
        let stream = FFI_ArrowArrayStream::new(Box::new(RecordBatchIterator::new(std::iter::from_fn(next), schema)));
        // SAFETY: `out` is not NULL and has room for Arrow's struct, which this one is laid out as.
        unsafe { out.cast::<FFI_ArrowArrayStream>().write(stream) };
        Ok(())
    })
}
