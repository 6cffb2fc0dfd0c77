//! Bounds on input, far above real use. `docs/inventory.md` lists them.

pub const FILE_BYTES: u64 = 32 << 20;
/// Files and directories under one inventory, `group_vars` or `host_vars` directory.
pub const FOLDER_ENTRIES: usize = 10_000;
pub const HOSTS: usize = 100_000;
pub const HOST_NAME_BYTES: usize = 1024;
pub const GROUPS: usize = 10_000;
/// Mentions of hosts plus their variables in the inventory files, after ranges are expanded.
pub const ENTRIES: usize = 2_000_000;
/// Lists and maps in a value, groups in groups, and directories in directories.
pub const NESTING: usize = 64;
/// The size of a YAML document with its aliases expanded.
pub const EXPANDED_BYTES: usize = 64 << 20;
/// The length of a chain of variable references.
pub const REFERENCE_DEPTH: usize = 32;
/// Operators in one `{{ }}` or `{% %}`.
pub const TAG_OPERATORS: usize = 200;
/// Instructions of the template engine for one value.
pub const TEMPLATE_FUEL: u64 = 5_000_000;
/// The size of one rendered value.
pub const RENDERED_BYTES: usize = 16 << 20;
