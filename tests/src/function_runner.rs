//! A gRPC function runner on loopback. It speaks just enough HTTP/2 for one call on each connection.

use std::{
    io::{self, Read, Write},
    net::{SocketAddr, TcpListener, TcpStream},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    thread::{self, JoinHandle},
};

use parking_lot::Mutex;

const DATA: u8 = 0;
const HEADERS: u8 = 1;
const SETTINGS: u8 = 4;
const WINDOW_UPDATE: u8 = 8;
const END_STREAM: u8 = 1;
const END_HEADERS: u8 = 4;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FunctionCall {
    pub image: String,
    pub resource_list: String,
}

pub enum FunctionReply {
    Output { resource_list: String, log: String },
    UnknownImage,
    Failed(String),
    Unavailable,
}

/// Stops listening when it is dropped.
pub struct FunctionRunner {
    address: SocketAddr,
    calls: Arc<Mutex<Vec<FunctionCall>>>,
    stopped: Arc<AtomicBool>,
    listener: Option<JoinHandle<()>>,
}

impl FunctionRunner {
    pub fn start(answer: impl Fn(&FunctionCall) -> FunctionReply + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").expect("a free port");
        let address = listener.local_addr().expect("a bound port");
        let (calls, stopped) = (Arc::new(Mutex::new(Vec::new())), Arc::new(AtomicBool::new(false)));
        let (seen, stop) = (calls.clone(), stopped.clone());
        let answer = Arc::new(move |call: FunctionCall| {
            seen.lock().push(call.clone());
            answer(&call)
        });
        let listener = thread::spawn(move || {
            for socket in listener.incoming().take_while(|_| !stop.load(Ordering::SeqCst)).flatten() {
                let answer = answer.clone();
                thread::spawn(move || serve(socket, &*answer));
            }
        });
        Self { address, calls, stopped, listener: Some(listener) }
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    pub fn calls(&self) -> Vec<FunctionCall> {
        self.calls.lock().clone()
    }
}

impl Drop for FunctionRunner {
    fn drop(&mut self) {
        self.stopped.store(true, Ordering::SeqCst);
        if TcpStream::connect(self.address).is_ok() {
            self.listener.take().map(JoinHandle::join);
        }
    }
}

fn serve(mut socket: TcpStream, answer: &dyn Fn(FunctionCall) -> FunctionReply) -> io::Result<()> {
    let body = read_request(&mut socket)?;
    let mut fields = &body[5..];
    let (resource_list, image) = (take_field(&mut fields, 1), take_field(&mut fields, 2));
    send(&mut socket, HEADERS, END_HEADERS, 1, &headers([(":status", "200"), ("content-type", "application/grpc")]))?;
    let (status, words) = match answer(FunctionCall { image, resource_list }) {
        FunctionReply::Output { resource_list, log } => {
            let message = [field(1, &resource_list), field(2, &log)].concat();
            let body = [&[0][..], &(message.len() as u32).to_be_bytes(), &message].concat();
            body.chunks(16_384).try_for_each(|piece| send(&mut socket, DATA, 0, 1, piece))?;
            ("0", String::new())
        }
        FunctionReply::UnknownImage => ("5", "no such image".into()),
        FunctionReply::Failed(words) => ("13", words),
        FunctionReply::Unavailable => ("14", "not ready".into()),
    };
    let words: String = words.bytes().map(|byte| format!("%{byte:02X}")).collect();
    let trailers = headers([("grpc-status", status), ("grpc-message", &words)]);
    send(&mut socket, HEADERS, END_HEADERS | END_STREAM, 1, &trailers)?;
    // Closing with frames unread would reset the connection.
    io::copy(&mut socket, &mut io::sink()).map(drop)
}

fn read_request(socket: &mut TcpStream) -> io::Result<Vec<u8>> {
    let (mut preface, mut head, mut body) = ([0; 24], [0; 9], Vec::new());
    socket.read_exact(&mut preface)?;
    send(socket, SETTINGS, 0, 0, &[])?;
    loop {
        socket.read_exact(&mut head)?;
        let length = u32::from_be_bytes([0, head[0], head[1], head[2]]);
        let mut payload = vec![0; length as usize];
        socket.read_exact(&mut payload)?;
        if head[3] == DATA {
            body.extend(payload);
            if head[4] & END_STREAM != 0 {
                return Ok(body);
            }
            send(socket, WINDOW_UPDATE, 0, 0, &length.to_be_bytes())?;
            send(socket, WINDOW_UPDATE, 0, 1, &length.to_be_bytes())?;
        }
    }
}

fn send(socket: &mut TcpStream, kind: u8, flags: u8, stream: u32, payload: &[u8]) -> io::Result<()> {
    let length = (payload.len() as u32).to_be_bytes();
    socket.write_all(&[&length[1..], &[kind, flags], &stream.to_be_bytes(), payload].concat())
}

fn headers(pairs: [(&str, &str); 2]) -> Vec<u8> {
    loona_hpack::Encoder::new().encode(pairs.map(|(name, value)| (name.as_bytes(), value.as_bytes())))
}

fn field(number: u8, text: &str) -> Vec<u8> {
    let (mut bytes, mut length) = (vec![number << 3 | 2], text.len());
    while length >= 0x80 {
        bytes.push(length as u8 | 0x80);
        length >>= 7;
    }
    [&bytes, &[length as u8][..], text.as_bytes()].concat()
}

fn take_field(bytes: &mut &[u8], number: u8) -> String {
    assert_eq!(bytes.split_off_first(), Some(&(number << 3 | 2)), "the tag of field {number}");
    let last = bytes.iter().position(|byte| byte & 0x80 == 0).expect("a length");
    let length = bytes[..=last].iter().rev().fold(0, |length, byte| length << 7 | usize::from(byte & 0x7f));
    let (text, rest) = bytes[last + 1..].split_at(length);
    *bytes = rest;
    String::from_utf8(text.to_vec()).expect("UTF-8")
}
