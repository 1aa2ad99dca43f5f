//! A loopback port with a thread for each connection.

use std::{
    net::{SocketAddr, TcpListener, TcpStream},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    thread,
};

use anyhow::Result;

/// Stops accepting when dropped.
pub struct Listener {
    pub address: SocketAddr,
    stopped: Arc<AtomicBool>,
}

impl Listener {
    /// An error ends only its connection: clients hang up at will.
    pub fn start(serve: impl Fn(TcpStream) -> Result<()> + Send + Sync + 'static) -> Result<Self> {
        let socket = TcpListener::bind("127.0.0.1:0")?;
        let listener = Self { address: socket.local_addr()?, stopped: Arc::default() };
        let (stopped, serve) = (listener.stopped.clone(), Arc::new(serve));
        thread::spawn(move || {
            for stream in socket.incoming().flatten().take_while(|_| !stopped.load(SeqCst)) {
                let serve = serve.clone();
                thread::spawn(move || serve(stream));
            }
        });
        Ok(listener)
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.stopped.store(true, SeqCst);
        // Wakes the thread that accepts.
        TcpStream::connect(self.address).ok();
    }
}
