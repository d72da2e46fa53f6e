//! A worker process that talks in lines and can always be ended.

use std::io::{BufRead, Read, Write};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};
use std::{io, thread};

use leastwise_process::{GRACE, Tail};

use super::{Failure, Site};
use crate::error::{Error, Result};

/// A longer line arrives cut to this length, and so is no valid answer.
const LONGEST_LINE: usize = 1 << 20;
const CHUNK_BYTES: usize = 64 << 10;
/// With this many waiting, a worker that floods its output has to wait too.
const MOST_CHUNKS: usize = 256;
const STDERR_KEPT: usize = 4096;

pub(super) struct Process {
    child: Child,
    /// `None` once it has been ended.
    pipes: Option<Pipes>,
    stderr: Tail,
}

struct Pipes {
    input: Sender<Vec<u8>>,
    output: Receiver<Vec<u8>>,
    chunk: io::Cursor<Vec<u8>>,
    /// The start of a line whose end has not come yet.
    line: Vec<u8>,
}

impl Process {
    pub fn spawn(mut command: Command, site: &Site) -> Result<Self> {
        command.current_dir(site.working_directory());
        if let Some(checkout) = site.checkout {
            checkout.redirect_variables(&mut command);
        }
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = leastwise_process::spawn(&mut command)
            .map_err(|cause| Error::Engine(format!("cannot start `{}`: {cause}", command.get_program().display())))?;
        let (Some(mut stdin), Some(mut stdout), Some(errors)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err(Error::Engine("the worker has no pipes".into()));
        };

        // Each pipe has a thread, so that a worker which stops reading or never stops printing blocks nothing.
        let (input, requests) = mpsc::channel::<Vec<u8>>();
        thread::spawn(move || requests.iter().try_for_each(|bytes| stdin.write_all(&bytes)));
        let (chunks, output) = mpsc::sync_channel(MOST_CHUNKS);
        thread::spawn(move || {
            let mut chunk = vec![0; CHUNK_BYTES];
            while stdout
                .read(&mut chunk)
                .is_ok_and(|length| length > 0 && chunks.send(chunk[..length].to_vec()).is_ok())
            {}
        });
        let pipes = Some(Pipes { input, output, chunk: io::Cursor::default(), line: Vec::new() });
        Ok(Self { child, pipes, stderr: Tail::of(errors, STDERR_KEPT, site.debug) })
    }

    /// A worker that is gone shows as such on the next [`Self::receive`].
    pub fn send(&self, bytes: Vec<u8>) {
        if let Some(pipes) = &self.pipes {
            pipes.input.send(bytes).ok();
        }
    }

    /// The next line, if it is complete within `wait`.
    pub fn receive(&mut self, wait: Duration) -> Result<String, RecvTimeoutError> {
        let Pipes { output, chunk, line, .. } = self.pipes.as_mut().ok_or(RecvTimeoutError::Disconnected)?;
        let mut started = None;
        loop {
            // Reading from memory cannot fail.
            chunk.take((LONGEST_LINE - line.len()) as u64).read_until(b'\n', line).ok();
            if line.ends_with(b"\n") || line.len() == LONGEST_LINE {
                break;
            }
            match output.recv_timeout(wait.saturating_sub(started.get_or_insert_with(Instant::now).elapsed())) {
                Ok(bytes) => *chunk = io::Cursor::new(bytes),
                Err(RecvTimeoutError::Disconnected) if !line.is_empty() => break,
                Err(silence) => return Err(silence),
            }
        }
        let text = String::from_utf8_lossy(line).into_owned();
        line.clear();
        Ok(text)
    }

    /// Waits for the line with which a worker says that it has loaded.
    pub fn greeting(&mut self, what: &str, limit: Duration) -> Result<String> {
        self.receive(limit).map_err(|silence| {
            let Failure { summary, detail, .. } = self.end(silence, limit);
            Error::Engine(format!("cannot load {what}: {summary}\n{detail}").trim_end().to_owned())
        })
    }

    /// Ends a worker that has fallen silent, and says what became of it.
    pub fn end(&mut self, silence: RecvTimeoutError, limit: Duration) -> Failure {
        let timed_out = silence == RecvTimeoutError::Timeout;
        if timed_out {
            leastwise_process::ask_to_end(&self.child);
        }
        let status = self.reap();
        let printed = self.stderr.text();
        match status {
            _ if timed_out => Failure::timeout(limit, printed),
            Some(status) => Failure::new(format!("the worker ended without an answer ({status})"), printed),
            None => Failure::new("the worker closed its output without an answer", printed),
        }
    }

    /// Ends the worker and all that it started. Returns its status if it ended by itself.
    fn reap(&mut self) -> Option<ExitStatus> {
        self.pipes.take()?;
        let deadline = Instant::now() + GRACE;
        while matches!(self.child.try_wait(), Ok(None)) && Instant::now() < deadline {
            thread::sleep(Duration::from_micros(500));
        }
        let status = self.child.try_wait().ok().flatten();
        leastwise_process::kill(&mut self.child);
        status
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.reap();
    }
}
