//! Interactive prompts.

use std::sync::Arc;

use secrecy::SecretString;
use tokio::sync::{Mutex, MutexGuard};

/// Where prompts are shown. Both methods block, and return `None` if no input is available.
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

/// Serializes the prompts of concurrent connections.
pub struct Prompter(Mutex<Arc<dyn Terminal>>);

pub struct PromptGuard<'a>(MutexGuard<'a, Arc<dyn Terminal>>);

impl Prompter {
    pub fn new(terminal: Arc<dyn Terminal>) -> Prompter {
        Prompter(Mutex::new(terminal))
    }

    pub async fn turn(&self) -> PromptGuard<'_> {
        PromptGuard(self.0.lock().await)
    }
}

impl PromptGuard<'_> {
    pub async fn ask(&self, question: String) -> Option<String> {
        let terminal = Arc::clone(&self.0);
        tokio::task::spawn_blocking(move || terminal.ask(&question)).await.ok()?
    }

    pub async fn ask_secret(&self, question: String) -> Option<SecretString> {
        let terminal = Arc::clone(&self.0);
        tokio::task::spawn_blocking(move || terminal.ask_secret(&question)).await.ok()?
    }
}
