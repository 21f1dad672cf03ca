package memory

import "syscall"

// preferHugePages takes a large object of Go's heap, which starts at a page.
func preferHugePages(bytes []byte) {
	_ = syscall.Madvise(bytes, syscall.MADV_HUGEPAGE) // a kernel without them refuses, which costs only speed
}
