//! The default memory budget, from the container's limit.

use std::{fs, path::Path};

use rehook_sandbox::MemoryLimit;

const WITHOUT_A_LIMIT_MIB: u32 = 1024;
/// Version 1 writes a huge number where there is no limit.
const UNLIMITED_BYTES: u64 = 1 << 44;

pub fn memory_limit() -> MemoryLimit {
    limit_under(Path::new("/sys/fs/cgroup"), &fs::read_to_string("/proc/self/cgroup").unwrap_or_default())
}

/// The lowest limit of the process's groups and of those above them. A container sees its own group as the root.
fn limit_under(root: &Path, memberships: &str) -> MemoryLimit {
    let mut files = Vec::new();
    for (controllers, group) in memberships.lines().filter_map(|line| line.split_once(':')?.1.split_once(":/")) {
        let (root, name) = match controllers {
            "" => (root.to_owned(), "memory.max"),
            "memory" => (root.join("memory"), "memory.limit_in_bytes"),
            _ => continue,
        };
        files.extend(Path::new(group).ancestors().map(|group| root.join(group).join(name)));
    }
    let limits = files.iter().filter_map(|file| fs::read_to_string(file).ok()?.trim().parse::<u64>().ok());
    match limits.filter(|bytes| *bytes < UNLIMITED_BYTES).min() {
        // The rest is for the caches, the loaded modules and git.
        Some(bytes) => MemoryLimit::Hard((bytes >> 20) as u32 * 3 / 4),
        None => MemoryLimit::Soft(WITHOUT_A_LIMIT_MIB),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_budget_follows_the_lowest_limit_in_either_version() {
        for (memberships, files, expected) in [
            ("0::/\n", &[("memory.max", "2147483648\n")][..], MemoryLimit::Hard(1536)),
            ("0::/a/b\n", &[("a/b/memory.max", "max\n"), ("a/memory.max", "536870912\n")], MemoryLimit::Hard(384)),
            ("4:memory:/pod\n0::/\n", &[("memory/memory.limit_in_bytes", "1073741824\n")], MemoryLimit::Hard(768)),
            ("4:memory:/\n", &[("memory/memory.limit_in_bytes", "9223372036854771712\n")], MemoryLimit::Soft(1024)),
        ] {
            let root = tempfile::tempdir().unwrap();
            for (file, text) in files {
                fs::create_dir_all(root.path().join(file).parent().unwrap()).unwrap();
                fs::write(root.path().join(file), text).unwrap();
            }
            assert_eq!(limit_under(root.path(), memberships), expected, "{memberships}");
        }
    }
}
