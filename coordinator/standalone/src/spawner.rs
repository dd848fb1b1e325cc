//! Starts children that cannot outlive us.
//!
//! The kernel sends a child's parent-death signal when the *thread* that forked it ends, and tokio's
//! threads come and go. So one thread, which lives as long as the [`Spawner`], forks them all.

use std::{io, sync::mpsc, thread};

use nix::{
    errno::Errno,
    sys::{prctl, signal::Signal},
    unistd::{getpid, getppid},
};
use tokio::{
    process::{Child, Command},
    runtime::Handle,
};

use crate::Error;

type Order = (Command, mpsc::Sender<io::Result<Child>>);

pub struct Spawner(mpsc::Sender<Order>);

impl Spawner {
    pub fn new() -> Result<Self, Error> {
        let (sender, orders) = mpsc::channel::<Order>();
        let runtime = Handle::current();
        let serve = move || {
            let _context = runtime.enter();
            for (mut command, reply) in orders {
                let _ = reply.send(command.spawn());
            }
        };
        let thread = thread::Builder::new().name("standalone".into()).spawn(serve);
        thread.map_err(|source| Error::Spawn { program: "a thread", source })?;
        Ok(Self(sender))
    }

    /// Blocks for the length of a fork and exec, so that a cancelled caller cannot lose a child.
    pub fn spawn(&self, mut command: Command) -> io::Result<Child> {
        // Ctrl-C goes to the terminal's process group, and we want to stop the children in order.
        command.process_group(0).kill_on_drop(true);
        let parent = getpid();
        // SAFETY: the closure makes two async-signal-safe system calls, and neither allocates nor locks.
        #[allow(unsafe_code)]
        unsafe {
            command.pre_exec(move || {
                prctl::set_pdeathsig(Signal::SIGKILL)?;
                // We may have died before the signal was armed.
                if getppid() == parent { Ok(()) } else { Err(Errno::ESRCH.into()) }
            });
        }
        let (reply, child) = mpsc::channel();
        self.0.send((command, reply)).map_err(|_| io::Error::other("the spawning thread has ended"))?;
        child.recv().map_err(io::Error::other)?
    }
}
