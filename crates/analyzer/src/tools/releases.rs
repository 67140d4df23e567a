//! What the name of a downloaded source tells about it.

use crate::source::Text;

/// Releases that are built to build others with.
const BUILD_TOOLS: &[&str] = &[
    "autoconf",
    "automake",
    "binutils",
    "binutils-gdb",
    "bison",
    "ccache",
    "cmake",
    "cmocka",
    "flex",
    "gcc",
    "gdb",
    "gmock",
    "googletest",
    "gtest",
    "libtool",
    "llvm",
    "llvm-project",
    "luarocks",
    "m4",
    "make",
    "nasm",
    "ninja",
    "pkg-config",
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
    "openresty",
    "perl",
    "srt",
    "tengine",
    "x264",
    "zlib",
];

/// The name of the release that a folder belongs to, such as `zstd-1.5` for `zstd-1.5/build/cmake`.
pub(super) fn name_of(folder: &str, is_cmake: bool) -> String {
    let is_plain = |folder: &str| {
        let mut words = folder.trim_start_matches("cmake").split(['-', '_', '.']);
        matches!(folder, "out" | "obj" | "root" | "source" | "src" | "")
            || is_cmake && matches!(folder, "make" | "cmake")
            || words.find(|word| !word.is_empty()) == Some("build")
    };
    let name = folder.rsplit('/').find(|folder| !is_plain(folder)).unwrap_or("the downloaded source");
    Text::from(name.trim_end_matches("-src").trim_end_matches("_src")).to_string()
}

pub(super) fn has_own_configure(release: &str) -> bool {
    OWN_CONFIGURE.iter().any(|name| release.to_lowercase().starts_with(name))
}

/// As `nasm-2.16` and `tunnel-go` don't.
pub(super) fn ships_no_c(release: &str, is_configured: bool) -> bool {
    let is_version = |rest: &str| {
        rest.is_empty()
            || rest.strip_prefix('-').is_some_and(|version| !version.starts_with(char::is_alphabetic))
    };
    let release = release.to_lowercase();
    !is_configured && (release.split('-').any(|part| part == "go") || release.starts_with("lua-resty-"))
        || release.split('-').any(|part| part == "headers")
        || BUILD_TOOLS
            .iter()
            .chain(HEADER_ONLY)
            .any(|name| release.strip_prefix(name).is_some_and(is_version))
}
