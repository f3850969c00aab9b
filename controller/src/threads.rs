//! Threads for the zones' tasks.
//!
//! The resync of a large zone is a long stretch of work without an `await`. On the main runtime it would hold up the Lease's
//! renewal, the watches and the probes, and each leader in turn would lose the Lease before it had finished.

use std::io;

use tokio::runtime::{Builder, Handle, Runtime};

const MOST: usize = 4;

/// A runtime that may be dropped inside another.
pub struct Threads {
    handle: Handle,
    runtime: Option<Runtime>,
}

impl Threads {
    pub fn new(tasks: usize) -> io::Result<Self> {
        let runtime = Builder::new_multi_thread()
            .worker_threads(tasks.clamp(1, MOST))
            .thread_name("zones")
            .enable_all()
            .build()?;
        Ok(Self { handle: runtime.handle().clone(), runtime: Some(runtime) })
    }

    pub fn handle(&self) -> &Handle {
        &self.handle
    }
}

impl Drop for Threads {
    fn drop(&mut self) {
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

#[cfg(test)]
mod tests {
    use std::{sync::mpsc, time::Duration};

    use super::*;

    #[tokio::test]
    async fn a_task_that_never_yields_holds_up_nothing_on_the_main_runtime() {
        let (threads, (sender, receiver)) = (Threads::new(1).unwrap(), mpsc::channel());
        let busy = threads.handle().spawn(async move { receiver.recv_timeout(Duration::from_mins(1)) });
        tokio::time::sleep(Duration::from_millis(1)).await;
        sender.send("renewed").unwrap();
        assert_eq!(busy.await.unwrap(), Ok("renewed"));
    }
}
