//! The commands that put files on the disk without naming them. Any of those may be a link, or a secret.

use parley_protocol_core::Class;

use super::call::Call;

/// Those that a tools file may describe.
const UNPACKERS: &str = "tar bsdtar gtar unzip unrar 7z 7za cpio pax ar jar patch rsync scp ditto hg svn jj";
/// The subcommands that bring nothing into the work tree. Any other may, if it is no read.
const GIT_IN_PLACE: &str = "add commit branch tag init mv rm clean push fetch ls-remote remote config";

pub(super) fn places_files(call: &Call<'_>) -> bool {
    let is_in = |list: &str, name: &str| list.split(' ').any(|known| known == name);
    match call.name[..] {
        _ if call.class.is_none_or(|class| class == Class::Read) => false,
        ["git", "checkout" | "switch"] => !call.operands.is_empty() || !only_has(call, "-q -b -c --create"),
        ["git", "reset"] => !only_has(call, "-q --soft --mixed"),
        ["git", "restore", "--staged" | "-S"] => !only_has(call, ""),
        ["git", "stash", "drop" | "clear"] | ["git", "bisect", "log"] => false,
        ["git", subcommand, ..] => !is_in(GIT_IN_PLACE, subcommand),
        ["tar", mode] if mode.trim_start_matches('-').starts_with('c') => false,
        ["gh", _, "checkout" | "clone" | "download" | "sync"] => true,
        [program, ..] => is_in(UNPACKERS, program),
        [] => false,
    }
}

/// Whether it may reach a file by a name that such a command could have changed the meaning of.
pub(super) fn follows_names(call: &Call<'_>) -> bool {
    // These take their operands for revisions, or for paths in which Git follows no link.
    let is_in_git = matches!(call.name[..], ["git", "checkout" | "log" | "shortlog"]);
    let opens = |path: &str| !matches!(path, "/dev/null" | "/dev/stdin" | "/dev/stdout" | "/dev/stderr");
    call.name == ["cd"] || !call.folders.is_empty() || !is_in_git && call.paths.iter().any(|(_, path)| opens(path))
}

fn only_has(call: &Call<'_>, flags: &str) -> bool {
    call.options.iter().all(|(name, _)| flags.split(' ').any(|flag| flag == name))
}
