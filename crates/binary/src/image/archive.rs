//! The files of an image archive or layout, as streams.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Component, Path};

use ruzstd::decoding::StreamingDecoder;

const GZIP: &[u8] = b"\x1f\x8b";
const ZSTD: &[u8] = b"\x28\xb5\x2f\xfd";
/// A compressed stream may grow to this many times its size, or to the least limit if that is more.
const MAX_EXPANSION: u64 = 100;
const LEAST_LIMIT: u64 = 1 << 30;
const MAX_JSON_BYTES: u64 = 8 << 20;

pub(crate) fn may_be_archive(head: &[u8]) -> bool {
    head.starts_with(GZIP) || head.starts_with(ZSTD) || head.get(257..262) == Some(b"ustar")
}

/// A path in an archive or an image, from `base` and with no `.` or `..`. It starts with a slash, unless it is the top.
pub(super) fn join(base: &str, path: &str) -> String {
    let mut joined = if path.starts_with('/') { String::new() } else { base.to_owned() };
    for part in path.split('/').filter(|part| !matches!(*part, "" | ".")) {
        if part == ".." { joined.truncate(parent(&joined).len()) } else { joined.extend(["/", part]) }
    }
    joined
}

pub(super) fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(parent, _)| parent)
}

/// The stream as it was before it was compressed, if it was.
pub(super) fn expanded<'r>(stream: impl Read + 'r, size: u64) -> io::Result<impl Read + 'r> {
    let mut stream = BufReader::with_capacity(1 << 16, stream);
    let head = stream.fill_buf()?;
    let inner: Box<dyn Read> = match (head.starts_with(GZIP), head.starts_with(ZSTD)) {
        (true, _) => Box::new(flate2::bufread::MultiGzDecoder::new(stream)),
        (_, true) => Box::new(Zstd::Between(stream)),
        _ => Box::new(stream),
    };
    let limit = size.saturating_mul(MAX_EXPANSION).max(LEAST_LIMIT);
    Ok(Limited { inner, left: limit, limit })
}

struct Limited<R> {
    inner: R,
    left: u64,
    limit: u64,
}

impl<R: Read> Read for Limited<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.inner.read(buffer)?;
        let exceeded = || io::Error::other(format!("it expands past the limit of {} MiB", self.limit >> 20));
        self.left = self.left.checked_sub(read as u64).ok_or_else(exceeded)?;
        Ok(read)
    }
}

/// The decoder reads one frame, and a layer may be many.
enum Zstd<R: BufRead> {
    Between(R),
    Inside(Box<StreamingDecoder<R, ruzstd::decoding::FrameDecoder>>),
    Ended,
}

impl<R: BufRead> Read for Zstd<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while !buffer.is_empty() {
            *self = match std::mem::replace(self, Zstd::Ended) {
                Zstd::Ended => break,
                Zstd::Between(mut source) => match *source.fill_buf()? {
                    [] => break,
                    // A frame that holds no data, such as an index.
                    [0x50..=0x5f, ..] => {
                        let mut header = [0; 8];
                        source.read_exact(&mut header)?;
                        io::copy(
                            &mut source.by_ref().take(u64::from_le_bytes(header) >> 32),
                            &mut io::sink(),
                        )?;
                        Zstd::Between(source)
                    }
                    _ => Zstd::Inside(Box::new(StreamingDecoder::new(source).map_err(io::Error::other)?)),
                },
                Zstd::Inside(mut frame) => match frame.read(buffer)? {
                    0 => Zstd::Between(frame.into_inner()),
                    read => {
                        *self = Zstd::Inside(frame);
                        return Ok(read);
                    }
                },
            };
        }
        Ok(0)
    }
}

/// Streams one file of an archive or of a layout's folder, with its size. `None` if there is no such file.
pub(super) fn with_file<T>(
    archive: &Path,
    name: &str,
    use_it: impl FnOnce(&mut dyn Read, u64) -> io::Result<T>,
) -> io::Result<Option<T>> {
    if archive.is_dir() {
        let is_inside = Path::new(name).components().all(|part| matches!(part, Component::Normal(_)));
        let place = archive.join(name);
        return match place.symlink_metadata().ok().filter(|found| is_inside && found.is_file()) {
            Some(found) => use_it(&mut File::open(place)?, found.len()).map(Some),
            None => Ok(None),
        };
    }
    let mut name = join("", name);
    // `docker save` links a layer that occurs twice.
    for _ in 0..2 {
        let (mut file, mut head) = (File::open(archive)?, [0; 4]);
        file.read_exact(&mut head)?;
        let (size, file) = (file.metadata()?.len(), File::open(archive)?);
        let (mut plain, mut compressed);
        let found = if may_be_archive(&head) {
            compressed = tar::Archive::new(expanded(file, size)?);
            find(compressed.entries()?, &name)?
        } else {
            plain = tar::Archive::new(file);
            find(plain.entries_with_seek()?, &name)?
        };
        match found {
            Some(Member::File(mut stream, size)) => return use_it(&mut stream, size).map(Some),
            Some(Member::Link(target)) => name = target,
            None => break,
        }
    }
    Ok(None)
}

enum Member<'a> {
    File(Box<dyn Read + 'a>, u64),
    Link(String),
}

fn find<'a, R: Read>(entries: tar::Entries<'a, R>, name: &str) -> io::Result<Option<Member<'a>>> {
    for entry in entries {
        let entry = entry?;
        if join("", &String::from_utf8_lossy(&entry.path_bytes())) == name {
            let base = if entry.header().entry_type().is_symlink() { parent(name) } else { "" };
            let (link, size) = (
                entry.link_name_bytes().map(|target| join(base, &String::from_utf8_lossy(&target))),
                entry.size(),
            );
            return Ok(Some(link.map_or_else(|| Member::File(Box::new(entry), size), Member::Link)));
        }
    }
    Ok(None)
}

pub(super) fn json(archive: &Path, name: &str) -> io::Result<Option<serde_json::Value>> {
    with_file(archive, name, |stream, _| {
        serde_json::from_reader(BufReader::new(stream.take(MAX_JSON_BYTES)))
            .map_err(|error| io::Error::other(format!("its {name} is damaged: {error}")))
    })
}
