//! Splits two documents, edits their items on a pool of threads, and merges each back as its last item is done.
//!
//! `cargo run --example thread_pool`

use std::sync::Mutex;
use std::thread;

use fragmenta::{Defragmenter, Fragment, Json, Result};

const DOCUMENTS: [&str; 2] = [
    r#"{"shop": "north", "notes": ["call back", "spam", "paid in full"], "total": 1.10}"#,
    r#"{"shop": "south", "notes": [ "sent twice" , "left at the door" ]}"#,
];

fn edit(note: &Fragment) -> Result<Fragment> {
    let text = note.text()?;
    Ok(if text == "spam" { note.skip() } else { note.replace(serde_json::json!(text.to_uppercase()).to_string()) })
}

fn main() -> Result<()> {
    let splitter = Json::new().path("$.notes")?;
    let splits = DOCUMENTS.iter().map(|&text| splitter.split(&text.into())).collect::<Result<Vec<_>>>()?;
    let queue = Mutex::new(splits.into_iter().flatten());
    let next_note = || queue.lock().unwrap().next();

    let merger = Defragmenter::new();
    let work = || {
        while let Some(note) = next_note() {
            // Whichever thread completes a document gets it.
            if let Some(document) = merger.push(edit(&note)?).merged()? {
                println!("{}", String::from_utf8_lossy(&document.to_bytes()));
            }
        }
        Ok(())
    };
    thread::scope(|scope| [(); 4].map(|()| scope.spawn(work)).into_iter().try_for_each(|worker| worker.join().unwrap()))
}
