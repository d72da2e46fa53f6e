//! Each child leads a process group.

use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::sync::{Mutex, Once, PoisonError};

use rustix::process::{Pid, Signal, kill_process_group};
use signal_hook::consts::{SIGINT, SIGTERM};

static LIVE: Mutex<Vec<Pid>> = Mutex::new(Vec::new());

/// Starts `command`. Pass the child to [`kill`](crate::kill) in the end, however it ended.
pub fn spawn(command: &mut Command) -> std::io::Result<Child> {
    static FORWARDING: Once = Once::new();
    FORWARDING.call_once(end_workers_on_interrupt);
    let mut live = LIVE.lock().unwrap_or_else(PoisonError::into_inner);
    command.process_group(0).spawn().inspect(|child| live.push(Pid::from_child(child)))
}

/// Asks it, and all that it started, to end.
pub fn ask_to_end(child: &Child) {
    kill_process_group(Pid::from_child(child), Signal::TERM).ok();
}

pub(crate) fn kill(child: &Child) {
    let leader = Pid::from_child(child);
    kill_process_group(leader, Signal::KILL).ok();
    LIVE.lock().unwrap_or_else(PoisonError::into_inner).retain(|&live| live != leader);
}

/// Ctrl-C reaches only the terminal's own group, and would leave a hung worker behind.
fn end_workers_on_interrupt() {
    let Ok(mut signals) = signal_hook::iterator::Signals::new([SIGINT, SIGTERM]) else { return };
    std::thread::spawn(move || {
        for signal in signals.forever() {
            let live = LIVE.lock().unwrap_or_else(PoisonError::into_inner);
            for &leader in live.iter() {
                kill_process_group(leader, Signal::KILL).ok();
            }
            signal_hook::low_level::emulate_default_handler(signal).ok();
        }
    });
}
