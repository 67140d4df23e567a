//! Images, as `docker save` writes them and in the OCI layout.

mod archive;
mod layers;
mod loading;

use std::io;
use std::path::Path;

pub(crate) use archive::may_be_archive;
use serde_json::Value;

use crate::Options;
use crate::facts::{Content, Inspected};
use layers::{Files, Node};

const MAX_INDEX_DEPTH: usize = 3;
/// Of the manifests in one index, and of the layers in one image.
const MAX_LISTED: usize = 256;

/// The names of an image's files in its archive.
struct Manifest {
    config: String,
    layers: Vec<String>,
}

pub(crate) fn is_layout(path: &Path) -> bool {
    path.join("oci-layout").is_file() && path.join("index.json").is_file()
}

pub(crate) fn inspect(archive: &Path, options: &Options, found: &mut Vec<Inspected>) -> io::Result<()> {
    let (file, mut images) = (archive.to_string_lossy().into_owned(), 0);
    let lacks = |name: &str| io::Error::other(format!("it is truncated, or lacks {name}"));
    let manifests = manifests(archive)?;
    for manifest in &manifests {
        let config = archive::json(archive, &manifest.config)?.ok_or_else(|| lacks(&manifest.config))?;
        // An index also lists attestations, and images for other platforms.
        if manifests.len() > 1 && !matches!(config["architecture"].as_str(), Some("amd64" | "arm64")) {
            continue;
        }
        let mut files = Files::default();
        for (index, layer) in manifest.layers.iter().enumerate() {
            let read = archive::with_file(archive, layer, |stream, size| {
                files.add_layer(index, archive::expanded(stream, size)?, options)
            });
            read.map_err(|error| {
                io::Error::other(format!("its layer {} can't be read: {error}", index + 1))
            })?
            .ok_or_else(|| lacks(layer))?;
        }
        images += 1;
        let prefix = if manifests.len() > 1 { format!("{images}:") } else { String::new() };
        let chosen = choose(&files, &config["config"], options.all).into_iter();
        found.extend(chosen.map(|(path, content)| Inspected {
            file: file.clone(),
            member: path.map(|path| format!("{prefix}{path}")),
            content,
        }));
    }
    if images == 0 { Err(io::Error::other("it holds no image for x86_64 or aarch64")) } else { Ok(()) }
}

fn choose<'f>(files: &'f Files, config: &'f Value, takes_all: bool) -> Vec<(Option<&'f str>, Content)> {
    let (paths, missing) = if takes_all {
        (
            files.paths().filter(|(_, node)| matches!(node, Node::Elf(_))).map(|(path, _)| path).collect(),
            Vec::new(),
        )
    } else {
        loading::Loader { files, config }.loaded()
    };
    let content = |path: &'f str| {
        if let (_, Node::Elf(content)) = files.get(path)? {
            Some((Some(path), content.clone()))
        } else {
            None
        }
    };
    let mut chosen: Vec<(Option<&str>, Content)> = paths.into_iter().filter_map(content).collect();
    let has_libc =
        chosen.iter().any(|(_, content)| matches!(content, Content::Program(program) if program.holds_libc));
    for (_, content) in &mut chosen {
        if let Content::Program(program) = content {
            program.has_libc_beside_it = has_libc;
        }
    }
    chosen.extend(missing.into_iter().map(|what| (None, Content::Missing(what))));
    chosen
}

fn listed(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten().take(MAX_LISTED)
}

fn manifests(archive: &Path) -> io::Result<Vec<Manifest>> {
    let name = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    if let Some(docker) = archive::json(archive, "manifest.json")? {
        return Ok(listed(&docker)
            .map(|image| Manifest {
                config: name(&image["Config"]),
                layers: listed(&image["Layers"]).map(name).collect(),
            })
            .collect());
    }
    let index = archive::json(archive, "index.json")?.ok_or_else(|| {
        io::Error::other("it has no manifest.json and no index.json, so it is truncated or no image")
    })?;
    let blob = |descriptor: &Value| format!("blobs/{}", name(&descriptor["digest"]).replace(':', "/"));
    let (mut all, mut level) = (Vec::new(), vec![index]);
    for _ in 0..=MAX_INDEX_DEPTH {
        let images = level.iter().filter(|document| document["layers"].is_array());
        all.extend(images.map(|image| Manifest {
            config: blob(&image["config"]),
            layers: listed(&image["layers"]).map(blob).collect(),
        }));
        // An index may list platforms whose blobs were not saved.
        let below = level.iter().flat_map(|document| listed(&document["manifests"])).take(MAX_LISTED);
        level = below
            .filter_map(|descriptor| archive::json(archive, &blob(descriptor)).transpose())
            .collect::<io::Result<_>>()?;
    }
    Ok(all)
}
