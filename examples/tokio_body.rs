//! Splits the body of an HTTP response while it arrives. The server is in the same program, and sends each order only
//! after the client has split the one before.
//!
//!     cargo run --example tokio_body --features tokio

use fragmenta::{Json, Result};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::mpsc;
use tokio_stream::StreamExt;
use tokio_util::codec::FramedRead;

async fn serve(listener: TcpListener, mut seen: mpsc::Receiver<()>) -> Result<()> {
    let mut client = BufReader::new(listener.accept().await?.0);
    skip_head(&mut client).await?;
    client.write_all(b"HTTP/1.0 200 OK\r\nContent-Type: application/json\r\n\r\n{\"orders\": [").await?;
    for piece in [r#"{"id": 1}, {"i"#, r#"d": 2}, "#, r#"{"id": 3}]}"#] {
        client.write_all(piece.as_bytes()).await?;
        seen.recv().await;
    }
    Ok(())
}

/// Reads up to the blank line before a body.
async fn skip_head(connection: &mut BufReader<TcpStream>) -> Result<()> {
    while connection.read_line(&mut String::new()).await? > "\r\n".len() {}
    Ok(())
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let mut connection = BufReader::new(TcpStream::connect(listener.local_addr()?).await?);
    let (tell_server, seen) = mpsc::channel(3);
    tokio::spawn(serve(listener, seen));

    connection.write_all(b"GET /orders HTTP/1.0\r\n\r\n").await?;
    skip_head(&mut connection).await?;
    let mut orders = FramedRead::new(connection, Json::new().path("$.orders")?.feeder()?);
    while let Some(order) = orders.try_next().await? {
        println!("{}", order.text()?);
        let _ = tell_server.send(()).await;
    }
    Ok(())
}
