//! Runs suites or linters one after another, whatever fails, and sums up.

use std::time::Instant;
use std::{env, panic};

use anyhow::{Context as _, Result, anyhow};

use crate::context::{Context, Missing};

pub(crate) struct Step {
    pub(crate) name: &'static str,
    pub(crate) run: fn(&Context) -> Result<()>,
}

impl Step {
    pub(crate) fn names(steps: &[Self]) -> String {
        steps.iter().map(|step| step.name).collect::<Vec<_>>().join(" ")
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Outcome {
    Passed,
    Failed,
    Skipped,
}

impl Outcome {
    fn of(result: &Result<()>, in_ci: bool) -> Self {
        match result {
            Ok(()) => Self::Passed,
            Err(error) if error.is::<Missing>() && !in_ci => Self::Skipped,
            Err(_) => Self::Failed,
        }
    }

    fn label(self) -> &'static str {
        match self {
            Self::Passed => "ok",
            Self::Failed => "FAILED",
            Self::Skipped => "SKIPPED",
        }
    }
}

/// Runs the steps that `names` chooses, or all of them. True if none failed.
pub(crate) fn run(all: &[Step], names: &[String]) -> Result<bool> {
    let in_ci = env::var_os("CI").is_some();
    let (mut outcomes, mut summary) = (Vec::new(), String::new());
    for step in choose(all, names)? {
        println!("\n=== {} ===", step.name);
        let start = Instant::now();
        let result = panic::catch_unwind(|| (step.run)(&Context::new()?)).unwrap_or_else(|_| Err(anyhow!("panicked")));
        let outcome = Outcome::of(&result, in_ci);
        let why = result.err().map(|error| format!("  {error:#}")).unwrap_or_default();
        let line = format!("{:<8}{:<16}{:>7.1} s{why}\n", outcome.label(), step.name, start.elapsed().as_secs_f64());
        print!("{line}");
        summary += &line;
        outcomes.push(outcome);
    }
    let count = |wanted| outcomes.iter().filter(|&&outcome| outcome == wanted).count();
    let (passed, failed) = (count(Outcome::Passed), count(Outcome::Failed));
    let skipped = match count(Outcome::Skipped) {
        0 => String::new(),
        skipped => format!(", {skipped} skipped"),
    };
    println!("\n=== summary ===\n{summary}{passed} passed, {failed} failed{skipped}");
    Ok(failed == 0)
}

fn choose<'a>(all: &'a [Step], names: &[String]) -> Result<Vec<&'a Step>> {
    if names.is_empty() {
        return Ok(all.iter().collect());
    }
    let find = |name: &String| {
        let step = all.iter().find(|step| step.name == name);
        step.with_context(|| format!("{name:?} is not one of: {}", Step::names(all)))
    };
    names.iter().map(find).collect()
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicBool, Ordering};

    use super::*;

    #[test]
    fn a_missing_program_is_skipped_except_in_ci() {
        let missing = Context::new().unwrap().require("no-such-program", "nothing").map(drop).context("a suite");
        assert_eq!(Outcome::of(&missing, false), Outcome::Skipped);
        assert_eq!(Outcome::of(&missing, true), Outcome::Failed);
    }

    #[test]
    fn a_failure_fails_the_run_but_does_not_end_it() {
        static RAN: AtomicBool = AtomicBool::new(false);
        let last = |_: &Context| {
            RAN.store(true, Ordering::Relaxed);
            Ok(())
        };
        let steps = [Step { name: "bad", run: |_| Err(anyhow!("wrong")) }, Step { name: "good", run: last }];
        assert!(!run(&steps, &[]).unwrap());
        assert!(RAN.load(Ordering::Relaxed));
        assert!(run(&steps, &["good".into()]).unwrap());
        assert!(run(&steps, &["goood".into()]).is_err());
    }
}
