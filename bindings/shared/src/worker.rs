//! Runs a request away from the interpreter's thread, which stays free to notice Ctrl-C.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::{Answer, Failure, Request, Values};

/// How often a waiting interpreter looks for an interrupt: too soon for a person to notice.
const PATIENCE: Duration = Duration::from_millis(50);

/// The stack of a main thread, on which the command line runs the same work.
const STACK_BYTES: usize = 8 << 20;

/// The threads, and the process that started them.
static THREADS: Mutex<Option<(u32, Arc<ThreadPool>)>> = Mutex::new(None);

/// How a request ended.
pub type Outcome = Result<Answer, Failure>;

/// The threads for this process. They are not rayon's global ones, since a forked child would inherit
/// those without their threads, and wait for them for ever.
///
/// # Errors
/// If the system starts no thread.
pub fn threads() -> Result<Arc<ThreadPool>, Failure> {
    let (mut known, process) = (THREADS.lock().unwrap_or_else(PoisonError::into_inner), std::process::id());
    if let Some((_, pool)) = known.as_ref().filter(|(owner, _)| *owner == process) {
        return Ok(Arc::clone(pool));
    }
    let pool = ThreadPoolBuilder::new().stack_size(STACK_BYTES).build();
    let pool = Arc::new(pool.map_err(|error| Failure::new("limit", error))?);
    // Dropping a parent's pool would take locks that its threads may have held at the fork.
    std::mem::forget(known.replace((process, Arc::clone(&pool))));
    Ok(pool)
}

/// Leaves the present threads to finish what nobody waits for, so that later requests do not queue behind it.
pub fn abandon_threads() {
    THREADS.lock().unwrap_or_else(PoisonError::into_inner).take();
}

/// Says that nobody waits for a job any longer.
#[derive(Clone, Default)]
pub struct Stop(Arc<AtomicBool>);

impl Stop {
    /// Unwinds if the job should stop, which is the only way out of the library's progress callbacks.
    pub fn obey(&self) {
        if self.0.load(Ordering::Relaxed) {
            resume_unwind(Box::new("interrupted"));
        }
    }
}

/// A request that is ready to run on one of the [`threads`].
pub struct Job {
    request: Request,
    stop: Stop,
    sender: Sender<Outcome>,
}

/// The interpreter's end of a job. Dropping it asks the job to stop.
pub struct Waiter {
    stop: Stop,
    receiver: Mutex<Receiver<Outcome>>,
}

/// The two ends of a request.
pub fn job(request: Request) -> (Job, Waiter) {
    let (stop, (sender, receiver)) = (Stop::default(), mpsc::channel());
    (Job { request, stop: stop.clone(), sender }, Waiter { stop, receiver: Mutex::new(receiver) })
}

impl Job {
    /// Answers the request, whose columns are `arrays`. A panic becomes a failure.
    pub fn run(self, arrays: &[Values<'_>]) {
        let outcome = catch_unwind(AssertUnwindSafe(|| self.request.answer(arrays, &self.stop)));
        let outcome = outcome.unwrap_or_else(|panic| {
            let cause =
                panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            Err(Failure::new("internal", format!("a bug in pncrit: {}", cause.unwrap_or("it panicked"))))
        });
        // After an interrupt nobody listens.
        let _ = self.sender.send(outcome);
    }
}

impl Waiter {
    /// The outcome, or `None` if it is time to look for an interrupt.
    pub fn wait(&self) -> Option<Outcome> {
        self.receiver.lock().unwrap_or_else(PoisonError::into_inner).recv_timeout(PATIENCE).ok()
    }
}

impl Drop for Waiter {
    fn drop(&mut self) {
        self.stop.0.store(true, Ordering::Relaxed);
    }
}
