//! A piece of network in front of an sshd, which a test can break.

use std::future::pending;

use bootstrap::remote::ssh::Target;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;

use crate::sshd::Sshd;

#[derive(Clone, Copy, PartialEq)]
pub enum Fault {
    /// Closes the connections that there are, and passes new ones.
    Blip,
    /// Passes nothing more on the connections that there are, but keeps them open.
    Silence,
    /// As `Silence`, and new connections get no answer either.
    Outage,
}

pub struct Relay {
    pub target: Target,
    faults: watch::Sender<Option<Fault>>,
    server: watch::Sender<u16>,
}

impl Relay {
    pub async fn to(sshd: &Sshd) -> Relay {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let target =
            Target { port: Some(listener.local_addr().unwrap().port()), ..sshd.target("easy") };
        let (faults, mut watched) = watch::channel(None);
        let (server, port) = watch::channel(sshd.port);
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                watched.mark_unchanged();
                tokio::spawn(forward(client, *port.borrow(), watched.clone()));
            }
        });
        Relay { target, faults, server }
    }

    pub fn cause(&self, fault: Fault) {
        self.faults.send_replace(Some(fault));
    }

    /// Sends new connections to another server.
    pub fn divert(&self, sshd: &Sshd) {
        self.server.send_replace(sshd.port);
    }
}

async fn forward(mut client: TcpStream, port: u16, mut faults: watch::Receiver<Option<Fault>>) {
    if *faults.borrow() == Some(Fault::Outage) {
        return pending().await;
    }
    let mut server = TcpStream::connect(("127.0.0.1", port)).await.unwrap();
    tokio::select! {
        biased;
        _ = faults.changed() => {}
        _ = tokio::io::copy_bidirectional(&mut client, &mut server) => return,
    }
    if *faults.borrow() != Some(Fault::Blip) {
        pending().await
    }
}
