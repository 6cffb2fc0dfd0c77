//! The byte stream under a session: TCP, a channel of a jump host, or a `ProxyCommand`.

use std::process::Stdio;
use std::sync::Arc;

use russh::ChannelOpenFailure;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::net::TcpStream;
use tokio::process::Command;

use super::Error;
use super::endpoint::Endpoint;
use super::session::{Carrier, Session, Stream};

pub async fn direct(endpoint: &Endpoint) -> Result<(Stream, Carrier), Error> {
    let socket = TcpStream::connect((endpoint.host.as_str(), endpoint.port)).await;
    let socket = socket.map_err(|error| endpoint.unreachable(error))?;
    socket.set_nodelay(true).map_err(|error| endpoint.unreachable(error))?;
    Ok((Box::new(socket), Carrier::Socket))
}

/// Returns `None` if the connection to the jump host turns out to be dead.
pub async fn through(
    jump: Arc<Session>,
    endpoint: &Endpoint,
) -> Result<Option<(Stream, Carrier)>, Error> {
    let (host, port) = (&endpoint.host, endpoint.port.into());
    match jump.handle.channel_open_direct_tcpip(host, port, "127.0.0.1", 0).await {
        Ok(channel) => {
            Ok(Some((Box::new(channel.into_stream()), Carrier::Jump { _session: jump })))
        }
        Err(russh::Error::ChannelOpenFailure(ChannelOpenFailure::AdministrativelyProhibited)) => {
            let address = endpoint.address();
            let cause = format!(
                "it does not forward to {address}; see its AllowTcpForwarding and PermitOpen"
            );
            Err(Error::Jump { node: endpoint.name.clone(), cause: Box::new(Error::Config(cause)) })
        }
        Err(russh::Error::ChannelOpenFailure(_)) => {
            Err(endpoint.unreachable("the jump host cannot connect to it"))
        }
        Err(_) => Ok(None),
    }
}

pub fn command(command: &str) -> Result<(Stream, Carrier), Error> {
    // Ctrl-C reaches the whole process group, and running steps need their connection to end well.
    let mut child = Command::new("/bin/sh")
        .args(["-c", &format!("trap '' INT; exec {command}")])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .map_err(|error| Error::Config(format!("cannot start the ProxyCommand: {error}")))?;
    let (Some(stdin), Some(stdout), Some(stderr)) =
        (child.stdin.take(), child.stdout.take(), child.stderr.take())
    else {
        unreachable!("all three are piped");
    };
    let stderr_tail = tokio::spawn(async move {
        let mut lines = BufReader::new(stderr).split(b'\n');
        let mut last = Vec::new();
        while let Ok(Some(line)) = lines.next_segment().await {
            last = line;
        }
        String::from_utf8_lossy(&last).trim().to_owned()
    });
    Ok((Box::new(tokio::io::join(stdout, stdin)), Carrier::Command { _child: child, stderr_tail }))
}
