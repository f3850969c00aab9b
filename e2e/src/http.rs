//! Plain HTTP, for admin ports.

use std::{
    io::{self, Read, Write},
    net::{SocketAddr, TcpStream},
    time::Duration,
};

const TIMEOUT: Duration = Duration::from_secs(20);

/// A server's answer.
#[derive(Debug)]
pub struct Response {
    /// The status code.
    pub status: u16,
    /// The body, as text.
    pub body: String,
}

/// Gets `path`. The error is for a server that does not answer.
pub fn get(server: SocketAddr, path: &str) -> io::Result<Response> {
    get_from(&server.to_string(), server, path)
}

/// The same, from the virtual host `host`.
pub fn get_from(host: &str, server: SocketAddr, path: &str) -> io::Result<Response> {
    let mut stream = TcpStream::connect_timeout(&server, TIMEOUT)?;
    stream.set_read_timeout(Some(TIMEOUT))?;
    // HTTP/1.0 rules out chunks, and the body ends with the connection.
    stream.write_all(format!("GET {path} HTTP/1.0\r\nHost: {host}\r\n\r\n").as_bytes())?;
    let mut text = String::new();
    stream.read_to_string(&mut text)?;
    let parsed = text.split_once("\r\n\r\n").and_then(|(head, body)| {
        Some(Response { status: head.split(' ').nth(1)?.parse().ok()?, body: body.to_owned() })
    });
    parsed.ok_or_else(|| io::Error::other(format!("not an HTTP response: {text:?}")))
}

/// Whether `path` answers with 200.
pub fn is_ok(server: SocketAddr, path: &str) -> bool {
    get(server, path).is_ok_and(|response| response.status == 200)
}
