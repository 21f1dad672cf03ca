package memory

import "unsafe"

// A slice of leastForHugePages bytes is worth a system call.
const hugePage, leastForHugePages = 2 << 20, 64 << 10

// Make is make for a slice that may be large. Such a one asks for huge pages,
// which cost far fewer page faults, and fewer misses when it is read at random.
func Make[T any](n int) []T {
	s := make([]T, n)
	var element T
	if size := n * int(unsafe.Sizeof(element)); size >= leastForHugePages {
		preferHugePages(unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), size))
	}
	return s
}

// Extend lengthens s to n, and at least doubles it if it must move.
// Elements that it had beyond its length come back as they were.
func Extend[T any](s []T, n int) []T {
	if n <= cap(s) {
		return s[:n]
	}
	larger := Make[T](max(n, 2*cap(s)))[:n]
	copy(larger, s)
	return larger
}
