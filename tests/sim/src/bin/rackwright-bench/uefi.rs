//! OVMF asks for a file's size, aborts, and asks again. atftp cannot abort, so it does only the download.

use std::{
    io,
    net::{Ipv4Addr, UdpSocket},
    os::unix::process::CommandExt,
    path::PathBuf,
    process::Command,
    time::Duration,
};

use anyhow::{Context, Result, ensure};

const BLOCK_SIZE: u16 = 1468;
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
pub struct Download {
    server: Ipv4Addr,
    file: String,
    /// What the server has to say that the size is
    size: u64,
    window: u16,
    output: PathBuf,
}

impl Download {
    pub fn run(self) -> Result<()> {
        println!("ready");
        io::copy(&mut io::stdin(), &mut io::sink())?;
        self.probe().with_context(|| format!("cannot get the size of {} from {}", self.file, self.server))?;
        let error = Command::new("atftp")
            .args(["--option", &format!("blksize {BLOCK_SIZE}")])
            .args(["--option", &format!("windowsize {}", self.window)])
            .args(["--get", "--remote-file", &self.file, "--local-file"])
            .arg(self.output)
            .arg(self.server.to_string())
            .exec();
        Err(error).context("cannot run atftp")
    }

    fn probe(&self) -> Result<()> {
        let Self { server, file, size, window, .. } = self;
        let socket = UdpSocket::bind((Ipv4Addr::UNSPECIFIED, 0))?;
        socket.set_read_timeout(Some(PATIENCE))?;
        let request =
            format!("\0\x01{file}\0octet\0tsize\x000\0blksize\0{BLOCK_SIZE}\0windowsize\0{window}\0");
        socket.send_to(request.as_bytes(), (*server, 69))?;
        let mut answer = [0; 512];
        let (length, transfer) = socket.recv_from(&mut answer)?;
        let answer = String::from_utf8_lossy(&answer[..length]);
        ensure!(
            answer.starts_with("\0\x06") && answer.contains(&format!("tsize\0{size}\0")),
            "got {answer:?}"
        );
        socket.send_to(b"\0\x05\0\x08User aborted the transfer\0", transfer)?;
        Ok(())
    }
}
