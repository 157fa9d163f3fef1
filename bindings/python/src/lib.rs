//! `pncrit._native`: lends NumPy's arrays to the library, and waits for it without the GIL.

use std::borrow::Cow;
use std::sync::{Arc, Mutex, PoisonError};

use pncrit_bindings::{Answer, Failure, Values, abandon_threads, job, threads};
use pyo3::buffer::{Element, PyBuffer, PyUntypedBuffer};
use pyo3::exceptions::PyBufferError;
use pyo3::prelude::*;

/// The arrays of interrupted calls. Only a thread of Python's releases them, since one of ours could
/// come to it while the interpreter shuts down.
static ABANDONED: Mutex<Vec<Arc<Vec<Array>>>> = Mutex::new(Vec::new());

/// A contiguous array, which Python can neither free nor resize while this is held.
enum Array {
    Numbers(PyBuffer<f64>),
    Codes(PyBuffer<u32>),
}

impl Array {
    fn new(array: &Bound<'_, PyAny>) -> PyResult<Self> {
        let buffer = PyUntypedBuffer::get(array)?;
        match (buffer.is_c_contiguous(), buffer.item_size()) {
            (false, _) => Err(PyBufferError::new_err("a column must be contiguous")),
            (_, 4) => buffer.into_typed().map(Self::Codes),
            _ => buffer.into_typed().map(Self::Numbers),
        }
    }

    fn values(&self) -> Values<'_> {
        match self {
            Self::Numbers(buffer) => Values::Numbers(cells(buffer)),
            Self::Codes(buffer) => Values::Codes(Cow::Borrowed(cells(buffer))),
        }
    }
}

#[expect(unsafe_code, reason = "the only way to read Python's memory without copying it")]
fn cells<T: Element>(buffer: &PyBuffer<T>) -> &[T] {
    // SAFETY: PyO3 has checked the type, the alignment and the contiguity, and the memory lives as long as
    // `buffer`. As with NumPy's own routines, the caller must not write to an array during a call on it.
    buffer.as_slice_ptr().map_or(&[], |cells| unsafe { cells.as_ref() })
}

fn raise(py: Python<'_>, Failure { kind, message, row }: Failure) -> PyErr {
    let error =
        py.import("pncrit._errors").and_then(|errors| errors.call_method1("of_kind", (kind, message, row)));
    error.map_or_else(|error| error, PyErr::from_value)
}

/// Answers a request in JSON about `arrays`, with JSON, text and SVG.
#[pyfunction]
fn run(py: Python<'_>, request: &str, arrays: Vec<Bound<'_, PyAny>>) -> PyResult<(String, String, String)> {
    let abandoned = || ABANDONED.lock().unwrap_or_else(PoisonError::into_inner);
    let finished = Vec::from_iter(abandoned().extract_if(.., |arrays| Arc::strong_count(arrays) == 1));
    drop(finished);

    let (job, waiter) = job(serde_json::from_str(request).map_err(|error| raise(py, error.into()))?);
    let arrays = Arc::new(arrays.iter().map(Array::new).collect::<PyResult<Vec<_>>>()?);
    let lent = Arc::clone(&arrays);
    threads().map_err(|failure| raise(py, failure))?.spawn(move || {
        job.run(&Vec::from_iter(lent.iter().map(Array::values)));
    });
    loop {
        if let Some(outcome) = py.detach(|| waiter.wait()) {
            // The worker lets go of the arrays just after it answers.
            while Arc::strong_count(&arrays) > 1 {
                std::thread::yield_now();
            }
            let Answer { json, text, svg } = outcome.map_err(|failure| raise(py, failure))?;
            return Ok((json, text, svg));
        }
        if let Err(interrupt) = py.check_signals() {
            abandon_threads();
            abandoned().push(arrays);
            return Err(interrupt);
        }
    }
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::run;
}
