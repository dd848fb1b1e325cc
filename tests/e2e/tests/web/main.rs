//! The web console, in headless Chromium. With `WEB_SCREENSHOTS=FOLDER`, the tests leave pictures there.

mod actions;
mod browser;
mod crowd;
mod firmware;
mod session;
mod stuck;
mod text;
