//! The number of a call, and then the HTTP replies that a BMC gives, one after the other, whatever it is asked.

use std::sync::{Arc, Mutex};

use rackwright_protocol::bmc::{Endpoint, Protocol};
use rand::{
    Rng, RngExt, SeedableRng,
    rngs::Xoshiro256PlusPlus,
    seq::{IndexedMutRandom, IndexedRandom, IteratorRandom},
};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::{TcpListener, TcpStream},
};

const START: &str = "HTTP/1.1 ";
const BLANK_LINE: &str = "\r\n\r\n";

pub fn run(input: &[u8]) -> bool {
    let Some((call, script)) = input.split_first() else { return false };
    let replies = Vec::from_iter(String::from_utf8_lossy(script).split(START).skip(1).map(framed));
    let replies = Arc::new(Mutex::new(replies.into_iter()));
    crate::converse(async {
        let listener = TcpListener::bind("127.0.0.1:0").await.expect("loopback has ports");
        let address = listener.local_addr().expect("it is bound");
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                let replies = replies.clone();
                tokio::spawn(serve(stream, move || replies.lock().ok()?.next()));
            }
        });
        crate::calls::make(Endpoint { protocol: Protocol::RedfishHttp, address }, *call).await
    })
}

/// With its true length.
fn framed(reply: &str) -> String {
    let (head, body) = reply.split_once(BLANK_LINE).unwrap_or((reply, ""));
    let head = Vec::from_iter(head.lines().filter(|line| !line.starts_with("content-length"))).join("\r\n");
    format!("{START}{head}\r\ncontent-length: {}{BLANK_LINE}{body}", body.len())
}

async fn serve(stream: TcpStream, mut next: impl FnMut() -> Option<String>) -> Option<()> {
    // No port is left waiting.
    stream.set_zero_linger().ok()?;
    let (mut lines, mut length) = (BufReader::new(stream).lines(), 0);
    loop {
        let line = lines.next_line().await.ok()??;
        length = line.strip_prefix("Content-Length: ").map_or(Ok(length), str::parse).ok()?;
        if line.is_empty() {
            lines.get_mut().read_exact(&mut vec![0; std::mem::take(&mut length)]).await.ok()?;
            let reply = next().unwrap_or_else(|| framed("404 Not Found"));
            lines.get_mut().write_all(reply.as_bytes()).await.ok()?;
        }
    }
}

/// Changes one value of one body, since most changes of bytes only break its JSON.
pub fn mutate(input: &mut [u8], size: usize, seed: u32) -> Option<usize> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed.into());
    let script = str::from_utf8(input.get(1..size)?).ok().filter(|_| rng.random_bool(0.7))?;
    let mut replies = Vec::from_iter(script.split(START).map(String::from));
    let parse = |reply: &String| serde_json::from_str::<Value>(reply.split_once(BLANK_LINE)?.1).ok();
    let mut donor = replies.choose(&mut rng).and_then(parse).unwrap_or_default();
    let reply = replies.choose_mut(&mut rng)?;
    let mut body = parse(reply)?;
    let odd = json!([
        null,
        true,
        0,
        -1,
        0.5,
        1e308,
        u64::MAX,
        "",
        "\u{1b}[2J\n",
        "ß€😀",
        "/",
        "//a/../%",
        [],
        {},
        [[]],
        [{}]
    ]);
    let (part, other) = (somewhere(&mut body, &mut rng), somewhere(&mut donor, &mut rng).take());
    match (rng.random_range(0..4), part, other) {
        (0, Value::Object(fields), Value::Object(more)) => fields.extend(more),
        (0, Value::Array(items), _) => items.extend(items.clone()),
        (0, Value::String(text), _) => text.insert(
            text.floor_char_boundary(rng.random_range(0..=text.len())),
            *['é', '\n', '-', '9', '/'].choose(&mut rng)?,
        ),
        (1, part, other) => *part = other,
        (_, part, _) => *part = odd.as_array()?.choose(&mut rng)?.clone(),
    }
    *reply = format!("{}{BLANK_LINE}{body}", reply.split_once(BLANK_LINE)?.0);
    let script = replies.join(START);
    input.get_mut(1..=script.len())?.copy_from_slice(script.as_bytes());
    Some(script.len() + 1)
}

fn somewhere<'a>(value: &'a mut Value, rng: &mut impl Rng) -> &'a mut Value {
    let count = value.as_array().map(Vec::len).or(value.as_object().map(|fields| fields.len())).unwrap_or(0);
    if count == 0 || rng.random_bool(0.2) {
        return value;
    }
    let inner = match value {
        Value::Array(items) => items.choose_mut(rng),
        other => other.as_object_mut().and_then(|fields| fields.values_mut().choose(rng)),
    };
    somewhere(inner.expect("it is not empty"), rng)
}
