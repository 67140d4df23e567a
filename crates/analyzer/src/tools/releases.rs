//! What the name of a downloaded source tells about it.

use crate::source::{Text, path};

const PLAIN_FOLDERS: &[&str] =
    &["", "dev", "local", "obj", "opt", "out", "root", "source", "src", "tmp", "usr"];

/// Folders that hold one part of a release.
const PARTS: &[&str] = &["c", "core", "cpp", "lib", "native", "unix"];

/// Releases that are built to build others with.
const BUILD_TOOLS: &[&str] = &[
    "autoconf",
    "automake",
    "binutils",
    "binutils-gdb",
    "bison",
    "bpftool",
    "ccache",
    "cmake",
    "cmocka",
    "cppcheck",
    "doxygen",
    "flex",
    "gcc",
    "gdb",
    "gmock",
    "googletest",
    "gperf",
    "gtest",
    "help2man",
    "libtool",
    "llvm",
    "llvm-project",
    "lowdown",
    "luarocks",
    "m4",
    "make",
    "mold",
    "nasm",
    "ninja",
    "patchelf",
    "pkg-config",
    "ragel",
    "re2c",
    "swig",
    "texinfo",
    "upx",
    "valgrind",
    "yasm",
];

/// Libraries that are all headers, so that installing them compiles nothing that ships.
const HEADER_ONLY: &[&str] = &[
    "asio",
    "catch2",
    "cereal",
    "cli11",
    "concurrentqueue",
    "cppzmq",
    "cxxopts",
    "doctest",
    "eigen",
    "fast_float",
    "glm",
    "json",
    "jwt-cpp",
    "magic_enum",
    "pybind11",
    "range-v3",
    "rapidjson",
    "restinio",
    "simde",
    "sparsehash",
    "utf8cpp",
    "utfcpp",
    "websocketpp",
];

/// Releases whose `configure` is not Autoconf's, and where a flag in `CPPFLAGS` does not win.
const OWN_CONFIGURE: &[&str] = &[
    "angie",
    "ffmpeg",
    "gpac",
    "liburing",
    "libvpx",
    "nginx",
    "njs",
    "openresty",
    "perl",
    "qemu",
    "srt",
    "tengine",
    "vpx",
    "x264",
    "zlib",
];

/// The name of a release, from its source folder and the one that it is built in. Either may lie inside the other, as
/// `nginx/auto` and `shopdb/bld` do, or they lie side by side, as `gcc` and `gcc_build` do.
pub(crate) fn name_of(source: &str, binary: &str, is_cmake: bool) -> String {
    let is_telling = |folder: &&str| {
        let name = path::name(folder);
        let mut words = name.trim_start_matches("cmake").split(['-', '_', '.']);
        !(PLAIN_FOLDERS.contains(&name)
            || is_cmake && matches!(name, "make" | "cmake")
            || words.find(|word| !word.is_empty()) == Some("build"))
    };
    let is_beside = path::parent(binary) == path::parent(source) && !PARTS.contains(&path::name(source));
    let around = (path::ancestors(binary).find(is_telling))
        .filter(|folder| path::below(folder, source).is_some() && !is_beside);
    let name = around
        .or_else(|| path::ancestors(source).find(is_telling))
        .map_or("the downloaded source", path::name);
    Text::from(name.trim_end_matches("-src").trim_end_matches("_src").trim_end_matches('-')).to_string()
}

pub(crate) fn has_own_configure(release: &str) -> bool {
    OWN_CONFIGURE.iter().any(|name| release.to_lowercase().starts_with(name))
}

/// As `nasm-2.16` and `tunnel-go` don't.
pub(crate) fn ships_no_c(release: &str, is_configured: bool) -> bool {
    let is_version = |rest: &str| {
        rest.is_empty()
            || rest.strip_prefix('-').is_some_and(|version| {
                !version
                    .trim_start_matches("release-")
                    .trim_start_matches("version")
                    .trim_start_matches('v')
                    .starts_with(char::is_alphabetic)
            })
    };
    let release = release.to_lowercase();
    !is_configured && (release.split('-').any(|part| part == "go") || release.starts_with("lua-resty-"))
        || release.split('-').any(|part| part == "headers")
        || BUILD_TOOLS
            .iter()
            .chain(HEADER_ONLY)
            .any(|name| release.strip_prefix(name).is_some_and(is_version))
}
