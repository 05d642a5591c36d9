//! An HTTP/1.1 server on loopback that records what it is sent, and answers with whatever bytes a test likes.

use std::io::{self, BufRead as _, BufReader, Read as _, Write as _};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

#[derive(Clone, Debug)]
pub(super) struct Seen {
    /// Which connection it came on.
    pub(super) connection: usize,
    pub(super) method: String,
    pub(super) target: String,
    headers: Vec<(String, String)>,
    pub(super) body: String,
}

impl Seen {
    pub(super) fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(given, _)| given.eq_ignore_ascii_case(name)).map(|(_, value)| &**value)
    }
}

pub(super) struct Mock {
    pub(super) origin: String,
    seen: Arc<Mutex<Vec<Seen>>>,
}

impl Mock {
    /// If `answer` fails, the connection is closed.
    pub(super) fn start(answer: impl Fn(&Seen, &mut TcpStream) -> io::Result<()> + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mock = Self { origin: format!("http://{}", listener.local_addr().unwrap()), seen: Arc::default() };
        let shared = Arc::new((answer, mock.seen.clone()));
        thread::spawn(move || {
            for (connection, stream) in listener.incoming().flatten().enumerate() {
                let shared = shared.clone();
                thread::spawn(move || -> io::Result<()> {
                    let mut stream = BufReader::new(stream);
                    loop {
                        let request = read(&mut stream, connection)?;
                        shared.1.lock().unwrap().push(request.clone());
                        shared.0(&request, stream.get_mut())?;
                    }
                });
            }
        });
        mock
    }

    pub(super) fn always(status: u16, body: impl Into<String>) -> Self {
        let body = body.into();
        Self::start(move |_, stream| respond(stream, status, "Content-Type: application/json", &body))
    }

    pub(super) fn seen(&self) -> Vec<Seen> {
        self.seen.lock().unwrap().clone()
    }
}

pub(super) fn respond(stream: &mut TcpStream, status: u16, header: &str, body: &str) -> io::Result<()> {
    stream.write_all(
        format!("HTTP/1.1 {status} X\r\n{header}\r\nContent-Length: {}\r\n\r\n{body}", body.len()).as_bytes(),
    )
}

fn read(stream: &mut BufReader<TcpStream>, connection: usize) -> io::Result<Seen> {
    let mut lines = stream.lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let first = lines.next().ok_or(io::ErrorKind::UnexpectedEof)?;
    let headers =
        lines.filter_map(|line| line.split_once(": ").map(|(name, value)| (name.into(), value.into()))).collect();
    let mut words = first.split(' ').map(String::from);
    let mut seen =
        Seen { connection, method: words.next().unwrap(), target: words.next().unwrap(), headers, body: String::new() };
    let length = seen.header("content-length").map_or(0, |length| length.parse().unwrap());
    stream.take(length).read_to_string(&mut seen.body)?;
    Ok(seen)
}
