//! A stand-in for a vendor's download site.

use std::{
    collections::HashMap,
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    sync::{Arc, Mutex},
};

/// A web server that answers each path with fixed bytes, and notes each request.
#[derive(Clone, Default)]
pub struct Repository {
    answers: Arc<Mutex<HashMap<String, Vec<u8>>>>,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Repository {
    /// With a `login`, every request needs that Authorization.
    pub fn start(address: &str, login: Option<&'static str>) -> Self {
        let (listener, repository) = (TcpListener::bind(address).unwrap(), Self::default());
        let own = repository.clone();
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let head = lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("\n");
                let answer = own.answers.lock().unwrap().get(head.split(' ').nth(1).unwrap_or("")).cloned();
                let is_denied = login.is_some_and(|login| !head.contains(login));
                own.requests.lock().unwrap().push(head);
                let answer = if is_denied { Some(reply("401 Who", 0, b"")) } else { answer };
                stream.write_all(&answer.unwrap_or(reply("404 Not Found", 0, b""))).ok();
            }
        });
        repository
    }

    pub fn answer(&self, path: &str, answer: Vec<u8>) {
        self.answers.lock().unwrap().insert(path.into(), answer);
    }

    pub fn serve(&self, path: &str, body: impl AsRef<[u8]>) {
        self.answer(path, reply("200 OK", body.as_ref().len(), body.as_ref()));
    }

    /// How many requests had this in their path or headers.
    pub fn heard(&self, text: &str) -> usize {
        self.requests.lock().unwrap().iter().filter(|head| head.contains(text)).count()
    }
}

pub fn reply(status: &str, length: usize, body: &[u8]) -> Vec<u8> {
    [format!("HTTP/1.1 {status}\r\nconnection: close\r\ncontent-length: {length}\r\n\r\n").as_bytes(), body]
        .concat()
}
