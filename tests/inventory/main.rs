//! Inventories through the library and the `inventory` command, and against Ansible itself.

mod command;
mod encodings;
mod generated;
mod jinja;
mod mutation;
mod oracle;
mod reading;
mod refusals;
mod support;
mod vault;
