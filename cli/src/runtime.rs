//! The async runtime, which only the commands that need it pay for.

use tokio::runtime::Builder;

use crate::deputy;
use crate::exit::Outcome;

/// Runs a command that does one thing at a time.
pub(crate) fn run(command: impl Future<Output = Outcome>) -> Outcome {
    run_on(Builder::new_current_thread(), deputy::during(command))
}

/// Runs a server on every core.
pub(crate) fn serve(command: impl Future<Output = Outcome>) -> Outcome {
    run_on(Builder::new_multi_thread(), command)
}

fn run_on(mut builder: Builder, command: impl Future<Output = Outcome>) -> Outcome {
    let runtime = builder.enable_all().build()?;
    let outcome = runtime.block_on(command);
    // A read of standard input cannot be cancelled, and must not hold up the exit.
    runtime.shutdown_background();
    outcome
}
