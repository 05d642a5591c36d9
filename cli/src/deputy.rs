//! A command never waits for a channel. It leaves the store's messages to a process that outlives it.

use std::ffi::OsString;
use std::process::{Command, Stdio};
use std::sync::{Mutex, PoisonError};
use std::{env, io, mem, thread};

use parley_protocol::Store;
use parley_protocol_host::courier;

/// The stores that the command has opened. `None` in a server, which sends for itself.
static STORES: Mutex<Option<Vec<Store>>> = Mutex::new(None);

/// Runs a command, and hands over what its stores have queued, as it goes and when it ends.
pub(crate) async fn during<T>(command: impl Future<Output = T>) -> T {
    replace(Some(Vec::new()));
    let outcome = command.await;
    for store in replace(None).unwrap_or_default() {
        courier::finish(&store).await;
    }
    outcome
}

/// Notes a store that has been opened. `place` is its `--store`, if it is not the home's.
pub(crate) fn serve(store: Store, place: Option<OsString>) -> Store {
    if let Some(stores) = &mut *STORES.lock().unwrap_or_else(PoisonError::into_inner)
        && place.as_ref().is_none_or(|place| place != ":memory:")
    {
        courier::depute(&store, move || start(place.as_ref()).is_ok());
        stores.push(store.clone());
    }
    store
}

fn replace(stores: Option<Vec<Store>>) -> Option<Vec<Store>> {
    mem::replace(&mut STORES.lock().unwrap_or_else(PoisonError::into_inner), stores)
}

fn start(place: Option<&OsString>) -> io::Result<()> {
    let mut command = Command::new(env::current_exe()?);
    command.args(["notify", "send"]).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    if let Some(place) = place {
        command.arg("--store").arg(place);
    }
    // Whatever ends the command's group must not end it.
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    let mut child = command.spawn()?;
    thread::spawn(move || child.wait());
    Ok(())
}
