//! The guest's allocator. An instance lives for one call, so a small hook need never reuse memory or ask for more.

use std::{
    alloc::{GlobalAlloc, Layout, System},
    cell::{Cell, UnsafeCell},
    mem::MaybeUninit,
    ptr,
};

const BYTES: usize = 128 << 10;

/// Hands out its bytes in order, and leaves what does not fit to the standard allocator.
struct Arena {
    used: Cell<usize>,
    bytes: UnsafeCell<MaybeUninit<[u8; BYTES]>>,
}

// SAFETY: a guest has one thread.
unsafe impl Sync for Arena {}

#[global_allocator]
static ARENA: Arena = Arena { used: Cell::new(0), bytes: UnsafeCell::new(MaybeUninit::zeroed()) };

impl Arena {
    fn start(&self) -> *mut u8 {
        self.bytes.get().cast()
    }

    fn offset_of(&self, block: *mut u8) -> Option<usize> {
        Some(block.addr().wrapping_sub(self.start().addr())).filter(|offset| *offset < BYTES)
    }

    /// Takes `size` bytes from `offset` on, if there is room.
    fn take(&self, offset: usize, size: usize) -> Option<*mut u8> {
        self.used.set(offset.checked_add(size).filter(|end| *end <= BYTES)?);
        Some(self.start().wrapping_add(offset))
    }
}

// SAFETY: every block in the arena lies below `used`, and only the last one is ever given up or extended.
unsafe impl GlobalAlloc for Arena {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let padding = (self.start().addr() + self.used.get()).wrapping_neg() & (layout.align() - 1);
        self.take(self.used.get() + padding, layout.size()).unwrap_or_else(|| unsafe { System.alloc(layout) })
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        match self.offset_of(block) {
            Some(offset) if offset + layout.size() == self.used.get() => self.used.set(offset),
            Some(_) => {}
            None => unsafe { System.dealloc(block, layout) },
        }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        let Some(offset) = self.offset_of(block) else { return unsafe { System.realloc(block, layout, size) } };
        if offset + layout.size() == self.used.get() && self.take(offset, size).is_some() {
            return block;
        }
        let moved = unsafe { self.alloc(Layout::from_size_align_unchecked(size, layout.align())) };
        if !moved.is_null() {
            unsafe { ptr::copy_nonoverlapping(block, moved, layout.size().min(size)) };
        }
        moved
    }
}
