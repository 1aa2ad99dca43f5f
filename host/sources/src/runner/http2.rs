//! One request and its response, on a plaintext HTTP/2 connection of their own (RFC 9113).

use std::{collections::HashMap, io};

use loona_hpack::{Decoder, Encoder};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt, BufStream},
    net::TcpStream,
};

const PREFACE: &[u8] = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";
const STREAM: u32 = 1;
const MAX_FRAME_BYTES: usize = 16_384;
const MAX_HEADER_BYTES: usize = 1 << 20;
const HEADER_TABLE_BYTES: usize = 4096;
const FIRST_WINDOW: u32 = 65_535;
const MAX_WINDOW: u32 = u32::MAX >> 1;

// Frame types.
const DATA: u8 = 0;
const HEADERS: u8 = 1;
const RST_STREAM: u8 = 3;
const SETTINGS: u8 = 4;
const PING: u8 = 6;
const GOAWAY: u8 = 7;
const WINDOW_UPDATE: u8 = 8;
const CONTINUATION: u8 = 9;

// Flags.
const ACK: u8 = 0x1;
const END_STREAM: u8 = 0x1;
const END_HEADERS: u8 = 0x4;
const PADDED: u8 = 0x8;
const PRIORITY: u8 = 0x20;

// Settings.
const ENABLE_PUSH: u8 = 2;
const INITIAL_WINDOW_SIZE: u8 = 4;

#[derive(Default)]
pub struct Response {
    /// With the trailers.
    headers: HashMap<String, String>,
    pub body: Vec<u8>,
}

impl Response {
    /// Empty if it is absent.
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", String::as_str)
    }
}

pub enum Broken {
    TooLarge,
    Connection(io::Error),
}

impl From<io::Error> for Broken {
    fn from(error: io::Error) -> Self {
        Self::Connection(error)
    }
}

struct Frame {
    kind: u8,
    flags: u8,
    stream: u32,
    payload: Vec<u8>,
}

impl Frame {
    /// Without padding and priority.
    fn content(&self) -> io::Result<&[u8]> {
        let is_padded = self.kind != CONTINUATION && self.flags & PADDED != 0;
        let padding = self.payload.first().filter(|_| is_padded).map_or(0, |&bytes| usize::from(bytes));
        let start = usize::from(is_padded) + if self.kind == HEADERS && self.flags & PRIORITY != 0 { 5 } else { 0 };
        self.payload.get(start..self.payload.len().saturating_sub(padding)).ok_or_else(malformed)
    }

    fn first_number(&self) -> io::Result<u32> {
        self.payload.first_chunk().map(|bytes| u32::from_be_bytes(*bytes) & MAX_WINDOW).ok_or_else(malformed)
    }
}

fn malformed() -> io::Error {
    io::Error::other("what it sent is not HTTP/2")
}

struct Connection {
    socket: BufStream<TcpStream>,
    /// How much may yet be sent. A change of settings can take the stream's below zero.
    connection_window: i64,
    stream_window: i64,
    initial_window: i64,
}

/// `body` must not be empty.
pub async fn exchange(
    socket: TcpStream,
    headers: &[(&str, &str)],
    mut body: &[u8],
    max_body_bytes: usize,
) -> Result<Response, Broken> {
    let mut connection = Connection::open(socket).await?;
    let block = Encoder::new().encode(headers.iter().map(|(name, value)| (name.as_bytes(), value.as_bytes())));
    connection.write(HEADERS, END_HEADERS, STREAM, &block).await?;
    let (mut response, mut blocks) = (Response::default(), Vec::new());
    let (mut is_last, mut is_whole) = (false, false);
    while !(is_last && is_whole) {
        connection.send_what_fits(&mut body).await?;
        let frame = connection.read().await?;
        match (frame.kind, frame.stream) {
            (DATA, STREAM) => response.body.extend(frame.content()?),
            (HEADERS | CONTINUATION, STREAM) => blocks.extend(frame.content()?),
            _ => {
                connection.control(&frame).await?;
                continue;
            }
        }
        is_last |= frame.kind != CONTINUATION && frame.flags & END_STREAM != 0;
        is_whole = frame.kind == DATA || frame.flags & END_HEADERS != 0;
        if response.body.len() > max_body_bytes || blocks.len() > MAX_HEADER_BYTES {
            return Err(Broken::TooLarge);
        }
    }
    // The headers and the trailers share one table, so they decode as one block.
    let mut decoder = Decoder::new();
    decoder.set_max_allowed_table_size(HEADER_TABLE_BYTES);
    let decoded = decoder.decode_with_cb(&blocks, |name, value| {
        response.headers.insert(String::from_utf8_lossy(&name).into(), String::from_utf8_lossy(&value).into());
    });
    decoded.map_err(|_| malformed())?;
    Ok(response)
}

impl Connection {
    /// Opens its own windows fully, since the caller bounds the response.
    async fn open(socket: TcpStream) -> io::Result<Self> {
        socket.set_nodelay(true)?;
        let (socket, window) = (BufStream::new(socket), FIRST_WINDOW.into());
        let mut connection = Self { socket, connection_window: window, stream_window: window, initial_window: window };
        connection.socket.write_all(PREFACE).await?;
        let settings = [&[0, ENABLE_PUSH, 0, 0, 0, 0, 0, INITIAL_WINDOW_SIZE][..], &MAX_WINDOW.to_be_bytes()].concat();
        connection.write(SETTINGS, 0, 0, &settings).await?;
        connection.write(WINDOW_UPDATE, 0, 0, &(MAX_WINDOW - FIRST_WINDOW).to_be_bytes()).await?;
        Ok(connection)
    }

    async fn write(&mut self, kind: u8, flags: u8, stream: u32, payload: &[u8]) -> io::Result<()> {
        let length = (payload.len() as u32).to_be_bytes();
        self.socket.write_all(&[&length[1..], &[kind, flags], &stream.to_be_bytes(), payload].concat()).await
    }

    async fn read(&mut self) -> io::Result<Frame> {
        self.socket.flush().await?;
        let length_and_kind = self.socket.read_u32().await?;
        let (length, kind) = ((length_and_kind >> 8) as usize, length_and_kind as u8);
        if length > MAX_FRAME_BYTES {
            return Err(malformed());
        }
        let (flags, stream) = (self.socket.read_u8().await?, self.socket.read_u32().await? & MAX_WINDOW);
        let mut payload = vec![0; length];
        self.socket.read_exact(&mut payload).await?;
        Ok(Frame { kind, flags, stream, payload })
    }

    async fn send_what_fits(&mut self, body: &mut &[u8]) -> io::Result<()> {
        loop {
            let room = self.connection_window.min(self.stream_window).clamp(0, MAX_FRAME_BYTES as i64) as usize;
            let Some(piece) = body.split_off(..room.min(body.len())).filter(|piece| !piece.is_empty()) else {
                return Ok(());
            };
            self.connection_window -= piece.len() as i64;
            self.stream_window -= piece.len() as i64;
            self.write(DATA, if body.is_empty() { END_STREAM } else { 0 }, STREAM, piece).await?;
        }
    }

    async fn control(&mut self, frame: &Frame) -> io::Result<()> {
        match frame.kind {
            SETTINGS if frame.flags & ACK == 0 => {
                for setting in frame.payload.as_chunks::<6>().0 {
                    if let [0, INITIAL_WINDOW_SIZE, size @ ..] = *setting {
                        let size = i64::from(u32::from_be_bytes(size));
                        self.stream_window += size - std::mem::replace(&mut self.initial_window, size);
                    }
                }
                self.write(SETTINGS, ACK, 0, &[]).await?;
            }
            PING if frame.flags & ACK == 0 => self.write(PING, ACK, 0, &frame.payload).await?,
            WINDOW_UPDATE if frame.stream == 0 => self.connection_window += i64::from(frame.first_number()?),
            WINDOW_UPDATE => self.stream_window += i64::from(frame.first_number()?),
            RST_STREAM => return Err(io::Error::other(format!("it reset the call (code {})", frame.first_number()?))),
            GOAWAY if frame.first_number()? < STREAM => return Err(io::Error::other("it turned the call away")),
            _ => {}
        }
        Ok(())
    }
}
