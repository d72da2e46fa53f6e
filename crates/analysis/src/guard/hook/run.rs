//! One run of a hook.

use std::io::{self, Read, Write};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{env, thread};

use leastwise_process::Tail;

use super::Hook;
use super::protocol::parse_reply;
use crate::guard::GuardRule;

const LONGEST_OUTPUT: usize = 1 << 20;
/// One is kept for each run that fails.
const LONGEST_COMPLAINT: usize = 4096;
const TIMED_OUT: &str = "timed out";

pub(super) enum Reply {
    Pass,
    Fired(GuardRule),
    Failed { cause: String, complaint: Option<String> },
}

pub(super) struct Runner<'a> {
    hook: &'a Hook<'a>,
    /// Where a guard's own log goes, so that replayed calls do not enter the real one.
    scratch: tempfile::TempDir,
}

impl<'a> Runner<'a> {
    pub fn new(hook: &'a Hook<'a>) -> io::Result<Self> {
        Ok(Self { hook, scratch: tempfile::tempdir()? })
    }

    pub fn ask(&self, event: &str) -> (Reply, Duration) {
        let started = Instant::now();
        let reply = self.run(event).unwrap_or_else(|error| Reply::Failed { cause: error.to_string(), complaint: None });
        (reply, started.elapsed())
    }

    /// It runs in our own directory: in the call's, `./guard.sh` would be a program that the user never named.
    fn run(&self, event: &str) -> io::Result<Reply> {
        let (shell, flag) = if cfg!(windows) { ("cmd", "/C") } else { ("/bin/sh", "-c") };
        let mut command = Command::new(shell);
        command.args([flag, self.hook.command]).env("CC_SAFETY_NET_AUDIT_HOME", self.scratch.path());
        if env::var_os("CLAUDE_PROJECT_DIR").is_none() {
            command.env("CLAUDE_PROJECT_DIR", env::current_dir()?);
        }
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = leastwise_process::spawn(&mut command)?;
        let stderr = child.stderr.take().map(|stderr| Tail::of(stderr, LONGEST_OUTPUT, false));
        let ending = self.converse(&mut child, event);
        leastwise_process::kill(&mut child);
        let complaint = stderr.map(|tail| tail.text()).unwrap_or_default();
        let reply =
            ending.map_err(str::to_owned).and_then(|(status, output)| parse_reply(status.code(), &output, &complaint));
        let complaint = complaint.lines().next().map(|line| line.chars().take(LONGEST_COMPLAINT).collect());
        Ok(reply.unwrap_or_else(|cause| Reply::Failed { cause, complaint }))
    }

    /// How it ended and what it printed, or why it was not waited for.
    fn converse(&self, child: &mut Child, event: &str) -> Result<(ExitStatus, Vec<u8>), &'static str> {
        let (mut stdin, stdout) = child.stdin.take().zip(child.stdout.take()).ok_or("no pipes")?;
        let (event, started, (sender, receiver)) = (event.to_owned(), Instant::now(), mpsc::channel());
        // A hook need not read its input.
        thread::spawn(move || stdin.write_all(event.as_bytes()).ok());
        thread::spawn(move || {
            let mut output = Vec::new();
            stdout.take(LONGEST_OUTPUT as u64 + 1).read_to_end(&mut output).ok();
            sender.send(output).ok()
        });
        let output = receiver.recv_timeout(self.hook.timeout).map_err(|_| TIMED_OUT)?;
        if output.len() > LONGEST_OUTPUT {
            return Err("more than 1 MB of output");
        }
        while started.elapsed() < self.hook.timeout {
            if let Ok(Some(status)) = child.try_wait() {
                return Ok((status, output));
            }
            thread::sleep((started.elapsed() / 50).max(Duration::from_micros(50)));
        }
        Err(TIMED_OUT)
    }
}
