//! Where bytes are written: a file, a descriptor or a callback.

use std::ffi::{c_char, c_int, c_void};

use std::io::{self, Write};
use std::ptr;

use fragmenta::internal::{Inputs, RestorerTarget};
use fragmenta::{OutputFile, OutputOptions};

use crate::descriptor::duplicate;
use crate::error::Result;
use crate::{Context, Pairs, Text, errno};

/// Takes all `len` bytes. Returns 0, or an `errno` to fail. The calls come one at a time, in order.
pub type WriteFn = Option<extern "C" fn(context: *mut c_void, data: *const c_char, len: usize) -> c_int>;

/// Where a call writes. Make one with `fragmenta_to_file`, `fragmenta_to_descriptor` or `fragmenta_to_callback`.
#[repr(C)]
pub struct Output<'a> {
    path: Text<'a>,
    options: Pairs<'a>,
    write: WriteFn,
    context: *mut c_void,
    has_descriptor: bool,
    descriptor: c_int,
}

/// A file that appears whole or not at all. The options are `replace`, `sync` and `mode`. Without `replace`, a file
/// that is there already is an error. The arguments must outlive the call that writes.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_to_file<'a>(path: Text<'a>, options: Pairs<'a>) -> Output<'a> {
    Output { path, options, ..fragmenta_to_callback(None, ptr::null_mut()) }
}

/// An open file descriptor, which stays open.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_to_descriptor(descriptor: c_int) -> Output<'static> {
    Output { has_descriptor: true, descriptor, ..fragmenta_to_callback(None, ptr::null_mut()) }
}

/// A callback, which is not used after the call that writes has returned.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_to_callback(write: WriteFn, context: *mut c_void) -> Output<'static> {
    Output { path: None.into(), options: Pairs::default(), write, context, has_descriptor: false, descriptor: -1 }
}

impl<'a> Output<'a> {
    /// `None` for a descriptor or a callback.
    fn file_path(&self) -> Result<Option<&'a std::path::Path>> {
        (self.write.is_none() && !self.has_descriptor).then(|| self.path.path("output")).transpose()
    }

    /// The output, for writes that come after this call has returned.
    pub(crate) fn into_target(self) -> Result<RestorerTarget> {
        Ok(match (self.file_path()?, self.write) {
            (Some(path), _) => RestorerTarget::Path(path.into(), self.options.set(OutputOptions::new())?),
            (_, Some(write)) => RestorerTarget::Writer(Box::new(Callback(write, Context::new(self.context, None)))),
            _ => RestorerTarget::Writer(Box::new(duplicate(self.descriptor)?)),
        })
    }

    /// The path and its options, if this is a file.
    pub(crate) fn file(&self) -> Result<Option<(&std::path::Path, OutputOptions)>> {
        if self.write.is_some() || self.has_descriptor {
            return Ok(None);
        }
        Ok(Some((self.path.path("output")?, self.options.set(OutputOptions::new())?)))
    }

    /// Lets `fill` write what it makes of `inputs`.
    pub(crate) fn fill<T>(
        self,
        inputs: Inputs,
        fill: impl FnOnce(&mut (dyn Write + Send)) -> fragmenta::Result<T>,
    ) -> Result<T> {
        if let Some(write) = self.write {
            return Ok(fill(&mut Callback(write, Context::new(self.context, None)))?);
        }
        let file = if self.has_descriptor {
            OutputFile::direct(duplicate(self.descriptor)?, "descriptor", &inputs)?
        } else {
            self.options.set(OutputOptions::new())?.create_from(self.path.path("output")?, &inputs)?
        };
        Ok(file.compressed_as_named().fill(|file| fill(file))?)
    }
}

struct Callback(extern "C" fn(*mut c_void, *const c_char, usize) -> c_int, Context);

impl Write for Callback {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        errno(self.0(self.1.get(), bytes.as_ptr().cast(), bytes.len())).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
