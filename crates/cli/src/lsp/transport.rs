//! Messages over standard input and output.

use std::io::{self, BufRead, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver};

use lsp_server::Message;

/// Reads on a thread of its own, so that the server can see how many edits are waiting.
/// A message that can't be understood arrives as the reason why.
pub fn incoming(waiting_edits: Arc<AtomicUsize>) -> Receiver<Result<Message, String>> {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        let mut input = io::stdin().lock();
        while let Some(body) = next_body(&mut input) {
            let message = serde_json::from_slice(&body).map_err(|error| error.to_string());
            let is_edit = matches!(&message, Ok(Message::Notification(told)) if told.method == super::EDIT);
            waiting_edits.fetch_add(usize::from(is_edit), Ordering::SeqCst);
            if sender.send(message).is_err() {
                break;
            }
        }
    });
    receiver
}

/// Unlike the reader of `lsp-server`, this steps over junk, and does not trust a length with memory.
fn next_body(input: &mut impl BufRead) -> Option<Vec<u8>> {
    let mut length = None;
    loop {
        let mut bytes = Vec::new();
        input.read_until(b'\n', &mut bytes).ok().filter(|&read| read > 0)?;
        let line = String::from_utf8_lossy(&bytes).trim().to_ascii_lowercase();
        if let Some(length) = length.filter(|_| line.is_empty()) {
            bytes.clear();
            return input.take(length).read_to_end(&mut bytes).ok().map(|_| bytes);
        }
        length =
            line.rsplit_once("content-length:").and_then(|(_, number)| number.trim().parse().ok()).or(length);
    }
}
