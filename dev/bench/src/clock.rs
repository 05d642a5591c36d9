//! CPU time, which does not count the time that other programs have the core.

use std::io;
use std::process::Child;
use std::time::Duration;

#[derive(Clone, Copy)]
pub struct CpuClock(libc::clockid_t);

impl CpuClock {
    pub const THIS_THREAD: Self = Self(libc::CLOCK_THREAD_CPUTIME_ID);
    #[cfg(feature = "authority")]
    pub const THIS_PROCESS: Self = Self(libc::CLOCK_PROCESS_CPUTIME_ID);

    /// The user and system time of `child`.
    pub fn of(child: &Child) -> io::Result<Self> {
        let mut id = 0;
        // SAFETY: `id` is valid to write.
        match unsafe { libc::clock_getcpuclockid(child.id().cast_signed(), &mut id) } {
            0 => Ok(Self(id)),
            errno => Err(io::Error::from_raw_os_error(errno)),
        }
    }

    pub fn time(self, work: impl FnOnce()) -> Duration {
        let start = self.read();
        work();
        self.read() - start
    }

    fn read(self) -> Duration {
        let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: `time` is valid to write.
        let status = unsafe { libc::clock_gettime(self.0, &mut time) };
        assert_eq!(status, 0, "{}", io::Error::last_os_error());
        Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
    }
}
