//! A web server for images and releases.

use std::{
    fs,
    io::{self, BufRead, BufReader, Write},
    net::{TcpListener, TcpStream},
    path::Path,
    process::Command,
    thread,
};

use rackwright_e2e::Lab;
use serde_json::{Value, json};

/// Serves a file over HTTP until the test ends, and returns `spec.image` for it.
pub fn serve_image(lab: &Lab, path: &Path) -> Value {
    let sum = lab.run(Command::new("sha256sum").arg(path), "").unwrap();
    let url = format!("{}/{}", serve(path.parent().unwrap()), path.file_name().unwrap().display());
    json!({"url": url, "checksum": sum[..64]})
}

/// Serves a folder on loopback, where no host can reach it, until the test ends. Returns its URL.
pub fn serve(folder: &Path) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (url, folder) = (format!("http://{}", listener.local_addr().unwrap()), folder.to_owned());
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            answer(stream, &folder).ok();
        }
    });
    url
}

fn answer(mut stream: TcpStream, folder: &Path) -> io::Result<()> {
    let lines = BufReader::new(&stream).lines().map_while(Result::ok);
    let head: String = lines.take_while(|line| !line.is_empty()).collect();
    let path = head.split(' ').nth(1).unwrap_or_default().trim_start_matches('/');
    let Ok(mut file) = fs::File::open(folder.join(path)) else {
        return write!(stream, "HTTP/1.1 404 Not Found\r\nConnection: close\r\n\r\n");
    };
    let length = file.metadata()?.len();
    write!(stream, "HTTP/1.1 200 OK\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n")?;
    io::copy(&mut file, &mut stream).map(drop)
}
