//! Sends this crate's tracing events to the log, and to standard error as `-v` asks.

use std::fmt::{Debug, Write};
use std::sync::atomic::Ordering::Relaxed;

use tracing::field::Field;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

use super::log;
use super::page::{Page, Tone};
use super::streams::HAS_BOARD;
use crate::remote::waiting;

pub fn trace(verbosity: u8) {
    let shown = match verbosity {
        0 => Level::WARN,
        1 => Level::INFO,
        2 => Level::DEBUG,
        _ => Level::TRACE,
    };
    // Other crates trace what goes over the wire.
    let ours = Targets::new().with_target(env!("CARGO_CRATE_NAME"), shown.max(Level::DEBUG));
    let subscriber = tracing_subscriber::registry().with(ours).with(Tracer { shown });
    let _ = tracing::subscriber::set_global_default(subscriber);
}

struct Tracer {
    shown: Level,
}

impl<S: Subscriber> Layer<S> for Tracer {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let level = *event.metadata().level();
        let (tone, label) = match level {
            Level::ERROR => (Tone::Bad, "error"),
            Level::WARN => (Tone::Caution, "warning"),
            Level::INFO => (Tone::Faint, "info"),
            _ => (Tone::Faint, "debug"),
        };
        let mut text = format!("{label}:");
        event.record(&mut |field: &Field, value: &dyn Debug| {
            let _ = match field.name() {
                "message" => write!(text, " {value:?}"),
                name => write!(text, " {name}={value:?}"),
            };
        });
        // Where the board is shown, it names the running steps by itself.
        let is_wait = event.metadata().target() == waiting::TARGET && !HAS_BOARD.load(Relaxed);
        let page = Page::of(tone, if is_wait { text.trim_start_matches("info: ") } else { &text });
        if level <= self.shown || is_wait { log::say(&page) } else { log::write(&page) }
    }
}
