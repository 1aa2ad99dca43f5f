package abi

import "unsafe"

// What the host hands over is put outside Go's heap and never freed: the instance ends with the call. The heap is no
// choice, since the WASI adapter allocates before the runtime is ready, and since a collection could run goroutines
// that call the host, which is forbidden while it waits for memory.

const page = 64 << 10

var (
	chunk      unsafe.Pointer
	used, size uintptr
)

//go:linkname sbrk runtime.sbrk
func sbrk(n uintptr) unsafe.Pointer

//go:wasmexport cabi_realloc
func realloc(old unsafe.Pointer, oldSize, align, newSize uintptr) unsafe.Pointer {
	used = (used + align - 1) &^ (align - 1)
	if used+newSize >= size {
		used, size = 0, (newSize+page)&^(page-1)
		if chunk = sbrk(size); chunk == nil {
			panic("out of memory")
		}
	}
	fresh := unsafe.Add(chunk, used)
	used += newSize
	copy(unsafe.Slice((*byte)(fresh), newSize), unsafe.Slice((*byte)(old), oldSize))
	return fresh
}

// Reserve sets aside what the adapter and a small call need, since growing the memory is a system call.
func Reserve() {
	used, size = 0, 4*page
	chunk = sbrk(size)
}

// StartAdapter makes the adapter allocate now, and not in the middle of the runtime's work.
func StartAdapter() {
	pauseClock(false)
}

//go:wasmimport wasi_snapshot_preview1 adapter_monotonic_clock_set_paused
func pauseClock(paused bool)

// Call gives an import the place for its result, and reads from there.
func Call(call func(result unsafe.Pointer)) *Reader {
	result := unsafe.Pointer(new([8]uint64))
	// The runtime may read the clock if the stack grows on the way into realloc. Paused, the adapter answers by itself.
	pauseClock(true)
	call(result)
	pauseClock(false)
	return &Reader{at: result}
}
