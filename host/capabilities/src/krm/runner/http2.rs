//! One request and its response, on a plaintext HTTP/2 connection of their own.

use http::{HeaderMap, Request, StatusCode};
use tokio::net::TcpStream;

const MAX_HEADER_BYTES: u32 = 1 << 20;

pub struct Response {
    pub status: StatusCode,
    /// With the trailers.
    headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Response {
    /// Empty if it is absent.
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Broken {
    #[error("the response is too large")]
    TooLarge,
    #[error(transparent)]
    Connection(#[from] h2::Error),
}

pub async fn exchange(
    socket: TcpStream,
    request: Request<()>,
    body: Vec<u8>,
    max_body_bytes: usize,
) -> Result<Response, Broken> {
    let (client, connection) = h2::client::Builder::new()
        .max_header_list_size(MAX_HEADER_BYTES)
        .handshake::<_, std::io::Cursor<Vec<u8>>>(socket)
        .await?;
    let call = async {
        let (reply, mut upload) = client.ready().await?.send_request(request, false)?;
        upload.send_data(std::io::Cursor::new(body), true)?;
        let (head, mut download) = reply.await?.into_parts();
        let mut response = Response { status: head.status, headers: head.headers, body: Vec::new() };
        while let Some(piece) = download.data().await.transpose()? {
            response.body.extend_from_slice(&piece);
            if response.body.len() > max_body_bytes {
                return Err(Broken::TooLarge);
            }
            download.flow_control().release_capacity(piece.len())?;
        }
        response.headers.extend(download.trailers().await?.unwrap_or_default());
        Ok(response)
    };
    // The connection must be driven, and its failure reaches the call.
    let drive = async {
        let _ = connection.await;
        std::future::pending().await
    };
    tokio::select! {
        outcome = call => outcome,
        never = drive => never,
    }
}
