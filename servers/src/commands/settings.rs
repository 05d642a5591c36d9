//! The variables that may be set for a command, because no program then takes code from outside the project.

/// These may be any plain word.
const PLAIN: &str = "CI NO_COLOR FORCE_COLOR TERM COLUMNS TZ LANG LC_ALL DEBUG VERBOSE V LOG_LEVEL COVERAGE SEED \
                     CARGO_TERM_COLOR CARGO_INCREMENTAL RUST_BACKTRACE RUST_LOG RUST_TEST_THREADS RUST_MIN_STACK \
                     RUSTUP_TOOLCHAIN RUSTC_BOOTSTRAP PROPTEST_CASES QUICKCHECK_TESTS INSTA_UPDATE UPDATE_EXPECT TRYBUILD \
                     NODE_ENV BABEL_ENV NODE_NO_WARNINGS RAILS_ENV RACK_ENV MIX_ENV APP_ENV \
                     CGO_ENABLED GOOS GOARCH GOARM GO111MODULE GOMAXPROCS GOEXPERIMENT \
                     PYTHONUNBUFFERED PYTHONDONTWRITEBYTECODE PYTHONHASHSEED PYTHONDEVMODE PYTHONUTF8 TOXENV SKIP \
                     DJANGO_SETTINGS_MODULE CTEST_OUTPUT_ON_FAILURE CMAKE_BUILD_PARALLEL_LEVEL BUILD_TYPE";
const COMPILERS: [&str; 6] = ["cc", "c++", "gcc", "g++", "clang", "clang++"];

/// Whether `setting` is such a `NAME=value`.
pub(super) fn is_harmless(setting: &str) -> bool {
    let Some((name, value)) = setting.split_once('=') else { return false };
    let is_plain = |text: &str| text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.,=".contains(&byte));
    // Other flags can name a linker, a plugin or a module to load.
    let has_only = |starts: &[&str]| {
        let value = value.replace("--cfg ", "--cfg=").replace("-D ", "-D").replace("-A ", "-A").replace("-Z ", "-Z");
        let is_known = |flag: &str| starts.iter().any(|start| flag.starts_with(start));
        value.split_whitespace().all(|flag| is_known(flag) && is_plain(flag) && !flag.contains(','))
    };
    match name {
        "RUSTFLAGS" | "RUSTDOCFLAGS" => has_only(&["-D", "-A", "--cfg=", "--deny=", "-Zsanitizer="]),
        "MIRIFLAGS" => has_only(&[
            "-Zmiri-strict",
            "-Zmiri-tree",
            "-Zmiri-symbolic",
            "-Zmiri-ignore",
            "-Zmiri-many",
            "-Zmiri-disable",
        ]),
        "CFLAGS" | "CXXFLAGS" => has_only(&["-O", "-g", "-W", "-D", "-std=", "-fsanitize=", "-pedantic"]),
        "NODE_OPTIONS" => has_only(&["--max-old-space-size=", "--experimental-vm-modules", "--no-warnings"]),
        "CC" | "CXX" => COMPILERS.contains(&value),
        "PYTHONPATH" => matches!(value, "." | "src" | "./src" | "lib"),
        _ if is_a_switch(name) && matches!(value, "0" | "1" | "true" | "false") => true,
        _ => PLAIN.split(' ').any(|known| known == name) && is_plain(value),
    }
}

/// Whether it is named as a project's own switches for its tests are.
fn is_a_switch(name: &str) -> bool {
    let mut words = name.split('_');
    name.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_')
        && !["GIT_", "LD_", "DYLD_"].iter().any(|start| name.starts_with(start))
        && words.any(|word| matches!(word, "TEST" | "TESTS" | "DEBUG" | "VERBOSE" | "COVERAGE" | "SNAPSHOTS" | "SKIP"))
}
