//! Records as a stream of Arrow's C stream interface, for pyarrow, Polars and DuckDB.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use fragmenta::record::arrow_array::ffi_stream::FFI_ArrowArrayStream;
use fragmenta::record::arrow_array::{RecordBatch, RecordBatchReader};
use fragmenta::record::arrow_schema::ffi::FFI_ArrowSchema;
use fragmenta::record::arrow_schema::{ArrowError, SchemaRef};
use fragmenta::record::{self, PartitionSummary};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::call::without_gil;

/// The records of some sources, as a table that pyarrow, Polars and DuckDB read a batch at a time. Each of them reads
/// from the first record.
#[pyclass(frozen, module = "fragmenta")]
pub(crate) struct Records(Arc<Mutex<Shared>>);

struct Shared {
    /// The stream for the next reader.
    next: record::Records,
    summary: Option<PartitionSummary>,
}

fn lock(shared: &Mutex<Shared>) -> MutexGuard<'_, Shared> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

impl From<record::Records> for Records {
    fn from(next: record::Records) -> Self {
        Self(Arc::new(Mutex::new(Shared { next, summary: None })))
    }
}

#[pymethods]
impl Records {
    #[pyo3(signature = (requested_schema=None) -> "object")]
    fn __arrow_c_stream__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        // The protocol lets a producer keep its own schema, and leave a cast to the consumer.
        drop(requested_schema);
        let records = {
            let next = &mut lock(&self.0).next;
            std::mem::replace(next, next.again())
        };
        let reader = Reader { records, shared: self.0.clone() };
        PyCapsule::new_with_value(py, FFI_ArrowArrayStream::new(Box::new(reader)), c"arrow_array_stream")
    }

    #[pyo3(signature = () -> "object")]
    fn __arrow_c_schema__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        let schema = FFI_ArrowSchema::try_from(&*lock(&self.0).next.schema());
        PyCapsule::new_with_value(
            py,
            schema.map_err(|error| PyValueError::new_err(error.to_string()))?,
            c"arrow_schema",
        )
    }

    /// What became of the records, once a reader has come to their end.
    #[getter]
    fn summary<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        let Some(summary) = lock(&self.0).summary.clone() else { return Ok(None) };
        let class = py.import("fragmenta._results")?.getattr("PartitionSummary")?;
        class.call((), Some(&crate::record::summary(py, &summary)?)).map(Some)
    }

    fn __repr__(&self) -> String {
        let schema = lock(&self.0).next.schema();
        let columns: Vec<_> =
            schema.fields().iter().map(|field| format!("{}: {}", field.name(), field.data_type())).collect();
        format!("<fragmenta.Records {}>", columns.join(", "))
    }
}

struct Reader {
    records: record::Records,
    shared: Arc<Mutex<Shared>>,
}

impl Iterator for Reader {
    type Item = Result<RecordBatch, ArrowError>;

    /// The consumer may or may not hold the GIL, and the library's threads may need it.
    fn next(&mut self) -> Option<Self::Item> {
        let next =
            Python::try_attach(|py| without_gil(py, || self.records.next_batch()).map_err(|error| error.to_string()));
        if let Some(summary) = self.records.summary() {
            lock(&self.shared).summary = Some(summary.clone());
        }
        // The message becomes a C string.
        let failure = |message: String| ArrowError::ExternalError(message.replace('\0', "\\0").into());
        next.unwrap_or_else(|| Err("Python is shutting down".into())).map_err(failure).transpose()
    }
}

impl RecordBatchReader for Reader {
    fn schema(&self) -> SchemaRef {
        self.records.schema()
    }
}
