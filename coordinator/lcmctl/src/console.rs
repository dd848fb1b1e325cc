//! `lcmctl console`.

use std::{
    io::{self, IsTerminal, Read},
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};
use nix::sys::termios::{self, SetArg, Termios};
use rackwright_api::http::Server;
use rackwright_protocol::{
    codec::{Channel, Receiver, Sender, VERSIONS},
    console::{HEARTBEAT, Input, MAX_DATA, MAX_FRAME, Output, UPGRADE},
    text,
};
use reqwest::{StatusCode, Upgraded, header};
use tokio::{
    io::{AsyncWriteExt, ReadHalf, WriteHalf},
    signal::unix::{SignalKind, signal},
    sync::{Notify, mpsc, watch},
    time::{sleep, timeout},
};

use crate::api::{self, Api, Refusal};

/// Ctrl-], as in telnet.
const ESCAPE: u8 = 0x1d;
/// Longer than the coordinator waits for the agent.
const OPENING: Duration = Duration::from_secs(90);
/// For the agent to log out, so that the console is free when this command ends.
const CLOSING: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
pub struct Arguments {
    /// The server's name, serial number or BMC address
    #[arg(value_name = "SERVER")]
    wanted: String,
    /// By default all are searched
    #[arg(short, long)]
    namespace: Option<String>,
    /// After the end of piped input, leave once the host has been quiet for this long
    #[arg(long, value_name = "DURATION", default_value = "2s", value_parser = text::duration)]
    linger: Duration,
    #[command(flatten)]
    api: api::Arguments,
}

pub async fn run(arguments: Arguments) -> Result<()> {
    let api = Api::connect(arguments.api).await?;
    let (namespace, name) = resolve(&api, &arguments.wanted, arguments.namespace).await?;
    let request = api.get(&["servers", &namespace, &name, "console"], None)?;
    let request = request.header(header::CONNECTION, "upgrade").header(header::UPGRADE, UPGRADE);
    let opening = async {
        let stream = api::send(request, StatusCode::SWITCHING_PROTOCOLS).await?.upgrade().await?;
        let (read, write) = tokio::io::split(stream);
        anyhow::Ok(Channel::negotiate(read, write, VERSIONS, MAX_FRAME).await?)
    };
    let channel = timeout(OPENING, opening).await.context("the coordinator does not answer")??;

    // Before the terminal changes, so that none of these leaves it raw.
    let [mut interrupt, mut terminate, mut hang_up, mut quit] = [
        signal(SignalKind::interrupt())?,
        signal(SignalKind::terminate())?,
        signal(SignalKind::hangup())?,
        signal(SignalKind::quit())?,
    ];
    let is_terminal = io::stdin().is_terminal();
    let _raw = is_terminal.then(RawMode::enter).transpose().context("cannot put the terminal in raw mode")?;
    if is_terminal {
        eprint!("Connected to {}. Ctrl-] leaves.\r\n", text::clean(&name, 253));
    }
    let (keys, mut escaped) = read_input(is_terminal);
    let leave = Notify::new();
    let leaving = async {
        tokio::select! {
            Ok(_) = escaped.wait_for(|escaped| *escaped) => {}
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
            _ = hang_up.recv() => {}
            _ = quit.recv() => {}
        }
        leave.notify_one();
        sleep(CLOSING).await;
    };
    let speaking = async {
        // Showing notices a broken connection too, and may learn why.
        let _ = speak(channel.sender, keys, &leave).await;
        std::future::pending().await
    };
    tokio::select! {
        result = show(channel.receiver, is_terminal, arguments.linger, &leave) => result,
        () = leaving => Ok(()),
        never = speaking => never,
    }
}

/// The namespace and name of the one server that is meant.
async fn resolve(api: &Api, wanted: &str, namespace: Option<String>) -> Result<(String, String)> {
    let is_forbidden = |error: &anyhow::Error| {
        error.downcast_ref::<Refusal>().is_some_and(|refusal| refusal.status == StatusCode::FORBIDDEN)
    };
    match (api.servers(namespace.as_deref()).await, namespace) {
        (Ok(list), _) => {
            pick(&list.items, wanted).map(|server| (server.namespace.clone(), server.name.clone()))
        }
        // The right to one console is enough for whoever knows its name.
        (Err(error), Some(namespace)) if is_forbidden(&error) => Ok((namespace, wanted.into())),
        (Err(error), None) if is_forbidden(&error) => {
            Err(error.context("cannot search all namespaces; give -n and the server's name"))
        }
        (Err(error), _) => Err(error),
    }
}

fn pick<'a>(servers: &'a [Server], wanted: &str) -> Result<&'a Server> {
    let mut found: Vec<_> = servers.iter().filter(|server| server.name == wanted).collect();
    if found.is_empty() {
        let is_wanted =
            |alias: &Option<String>| alias.as_ref().is_some_and(|alias| alias.eq_ignore_ascii_case(wanted));
        found.extend(
            servers.iter().filter(|s| [&s.host, &s.serial, &s.bmc_address].into_iter().any(is_wanted)),
        );
    }
    match found[..] {
        [server] => Ok(server),
        [] => bail!("no server has the name, serial number or BMC address {wanted}; see `lcmctl servers`"),
        _ => {
            let names: Vec<_> =
                found.iter().map(|server| format!("{}/{}", server.namespace, server.name)).collect();
            bail!("{wanted} could be {}; give -n and a name", text::clean(&names.join(" or "), 500))
        }
    }
}

/// The input, and whether the escape key was pressed. A read of stdin cannot be cancelled, so it has
/// a thread that nothing waits for.
fn read_input(is_terminal: bool) -> (mpsc::Receiver<Vec<u8>>, watch::Receiver<bool>) {
    // A terminal is read far ahead, so that the escape key works behind a long paste.
    let (keys, typed) = mpsc::channel(if is_terminal { 4096 } else { 1 });
    let (escape, escaped) = watch::channel(false);
    std::thread::spawn(move || {
        let mut buffer = [0; MAX_DATA];
        while let Ok(length @ 1..) = io::stdin().read(&mut buffer) {
            let end = buffer[..length].iter().position(|key| is_terminal && *key == ESCAPE);
            if keys.blocking_send(buffer[..end.unwrap_or(length)].to_vec()).is_err() || end.is_some() {
                break;
            }
        }
        escape.send_replace(is_terminal);
    });
    (typed, escaped)
}

async fn speak(
    mut sender: Sender<WriteHalf<Upgraded>>,
    mut keys: mpsc::Receiver<Vec<u8>>,
    leave: &Notify,
) -> Result<()> {
    let mut has_ended = false;
    loop {
        let input = tokio::select! {
            biased;
            () = leave.notified() => return Ok(sender.send(&Input::Close).await?),
            typed = keys.recv(), if !has_ended => typed.map_or(Input::Flush, Input::Data),
            () = sleep(HEARTBEAT) => Input::Data(Vec::new()),
        };
        has_ended |= input == Input::Flush;
        sender.send(&input).await?;
    }
}

async fn show(
    mut receiver: Receiver<ReadHalf<Upgraded>>,
    is_terminal: bool,
    linger: Duration,
    leave: &Notify,
) -> Result<()> {
    let (mut stdout, mut flushed) = (tokio::io::stdout(), false);
    loop {
        let mut next = std::pin::pin!(receiver.receive());
        let output = tokio::select! {
            output = &mut next => output,
            () = sleep(linger), if flushed => {
                leave.notify_one();
                next.await
            }
        };
        // Not the error itself: a broken pipe would pass for that of stdout, which is no failure.
        match output.ok().context("the connection to the coordinator broke")? {
            Output::Data(bytes) => {
                stdout.write_all(&bytes).await?;
                stdout.flush().await?;
            }
            Output::Flushed => flushed = true,
            Output::Dropped(count) => {
                let complaint = format!("the host did not take {count} bytes of input; check that it is on");
                ensure!(is_terminal, complaint);
                eprint!("\r\nlcmctl: {complaint}\r\n");
            }
            Output::Ended(None) => return Ok(()),
            Output::Ended(Some(why)) => bail!("the console ended: {}", text::clean(&why, 500)),
        }
    }
}

/// Passes every key to the host, until it is dropped.
struct RawMode(Termios);

impl RawMode {
    fn enter() -> nix::Result<Self> {
        let before = termios::tcgetattr(io::stdin())?;
        let mut raw = before.clone();
        termios::cfmakeraw(&mut raw);
        termios::tcsetattr(io::stdin(), SetArg::TCSANOW, &raw)?;
        Ok(Self(before))
    }
}

impl Drop for RawMode {
    fn drop(&mut self) {
        // Keys that were meant for the host must not reach the local shell.
        let _ = termios::tcsetattr(io::stdin(), SetArg::TCSAFLUSH, &self.0);
        let _ = io::Write::write_all(&mut io::stderr(), b"\n");
    }
}
