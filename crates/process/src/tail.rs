//! What a process last wrote to stderr, however much it writes.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::process::ChildStderr;
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex};
use std::thread;

use crate::GRACE;

/// The end of a process's stderr.
pub struct Tail {
    kept: Arc<Mutex<VecDeque<u8>>>,
    /// Disconnects once all is read.
    open: Receiver<()>,
}

impl Tail {
    /// Keeps the last `length` bytes. With `echo`, all is passed on to our own stderr too.
    pub fn of(mut stderr: ChildStderr, length: usize, echo: bool) -> Self {
        let (kept, (_open, open)) = (Arc::default(), mpsc::channel());
        let mut keeper = Keeper { kept: Arc::clone(&kept), length, echo, _open };
        thread::spawn(move || io::copy(&mut stderr, &mut keeper));
        Self { kept, open }
    }

    /// The text, once the process has ended. A daemon that it left holding the pipe is not waited for.
    pub fn text(&self) -> String {
        self.open.recv_timeout(GRACE).ok();
        let text = |kept: &[u8]| String::from_utf8_lossy(kept).trim().to_owned();
        self.kept.lock().map(|mut kept| text(kept.make_contiguous())).unwrap_or_default()
    }
}

struct Keeper {
    kept: Arc<Mutex<VecDeque<u8>>>,
    length: usize,
    echo: bool,
    _open: Sender<()>,
}

impl Write for Keeper {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.echo {
            io::stderr().write_all(bytes).ok();
        }
        if let Ok(mut kept) = self.kept.lock() {
            kept.extend(bytes);
            let excess = kept.len().saturating_sub(self.length);
            kept.drain(..excess);
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
