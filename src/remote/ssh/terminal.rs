//! Questions to the operator.

use std::sync::Arc;

use secrecy::SecretString;
use tokio::sync::{Mutex, MutexGuard};

/// Where questions go. Both methods block, and give `None` if there is no answer to be had.
pub trait Terminal: Send + Sync {
    fn ask(&self, question: &str) -> Option<String>;
    /// Asks without showing what is typed.
    fn ask_secret(&self, question: &str) -> Option<SecretString>;
}

impl Terminal for console::Term {
    fn ask(&self, question: &str) -> Option<String> {
        self.write_str(question).and_then(|()| self.read_line()).ok()
    }

    fn ask_secret(&self, question: &str) -> Option<SecretString> {
        self.write_str(question).and_then(|()| self.read_secure_line()).ok().map(Into::into)
    }
}

/// Lets the connections, which are all made at once, take turns at the terminal.
pub struct Prompter(Mutex<Arc<dyn Terminal>>);

pub struct Turn<'a>(MutexGuard<'a, Arc<dyn Terminal>>);

impl Prompter {
    pub fn new(terminal: Arc<dyn Terminal>) -> Prompter {
        Prompter(Mutex::new(terminal))
    }

    pub async fn turn(&self) -> Turn<'_> {
        Turn(self.0.lock().await)
    }
}

impl Turn<'_> {
    pub async fn ask(&self, question: String) -> Option<String> {
        let terminal = Arc::clone(&self.0);
        tokio::task::spawn_blocking(move || terminal.ask(&question)).await.ok()?
    }

    pub async fn ask_secret(&self, question: String) -> Option<SecretString> {
        let terminal = Arc::clone(&self.0);
        tokio::task::spawn_blocking(move || terminal.ask_secret(&question)).await.ok()?
    }
}
