//! Board support: a heap, and a measure of what a program has used.

#![no_std]

use core::alloc::{GlobalAlloc, Layout};
use core::mem::MaybeUninit;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use cortex_m as _; // The heap's critical sections.
use cortex_m_rt::STACK_PAINT_VALUE;
use embedded_alloc::LlffHeap;

#[global_allocator]
static HEAP: MeasuredHeap = MeasuredHeap { heap: LlffHeap::empty(), peak: AtomicUsize::new(0) };

struct MeasuredHeap {
    heap: LlffHeap,
    peak: AtomicUsize,
}

// SAFETY: both methods pass their arguments on to a sound allocator.
unsafe impl GlobalAlloc for MeasuredHeap {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's contract.
        let block = unsafe { self.heap.alloc(layout) };
        self.peak.fetch_max(self.heap.used(), Relaxed);
        block
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's contract.
        unsafe { self.heap.dealloc(block, layout) }
    }
}

/// Gives the allocator its memory. A second call panics.
pub fn start_heap(memory: &'static mut [MaybeUninit<u8>]) {
    // SAFETY: the memory is borrowed for ever, and by nobody else.
    unsafe { HEAP.heap.init(memory.as_mut_ptr() as usize, memory.len()) }
}

// Addresses from cortex-m-rt's linker script.
unsafe extern "C" {
    static __sidata: u32;
    static __sdata: u32;
    static __edata: u32;
    static _stack_end: u32;
    static _stack_start: u32;
}

/// The size of the image, and the most heap and stack in use so far, in bytes.
pub fn usage() -> [(&'static str, usize); 3] {
    // Flash starts at zero, and ends with the initial values of the statics.
    let flash = (&raw const __sidata).addr() + (&raw const __edata).addr() - (&raw const __sdata).addr();
    let bottom = &raw const _stack_end as usize;
    let top = &raw const _stack_start as usize;
    // SAFETY: the whole range is RAM, which was painted at reset.
    let is_touched = |&word: &usize| unsafe { (word as *const u32).read_volatile() } != STACK_PAINT_VALUE;
    let deepest = (bottom..top).step_by(4).find(is_touched).unwrap_or(top);
    [("flash", flash), ("heap", HEAP.peak.load(Relaxed)), ("stack", top - deepest)]
}
