// SPDX-License-Identifier: GPL-2.0

// The Go program that stock_test.c traces; that file describes how the two talk.
package main

import (
	"math/rand"
	"os"
	"reflect"
	"runtime"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"
)

const maxSteps = 16

var (
	page     []byte
	changing int32
	changed  = make(chan bool)
)

// The test watches the first thread alone.
func init() { runtime.LockOSThread() }

func write(words ...uintptr) {
	os.Stdout.Write(unsafe.Slice((*byte)(unsafe.Pointer(&words[0])), 8*len(words)))
}

// Splits and merges the mapping of the code.
func changeMappings() {
	code := reflect.ValueOf(step).Pointer() &^ uintptr(len(page)-1)

	for atomic.LoadInt32(&changing) != 0 {
		for _, more := range []uintptr{syscall.PROT_WRITE, 0} {
			syscall.Syscall(syscall.SYS_MPROTECT, code, uintptr(len(page)),
				syscall.PROT_READ|syscall.PROT_EXEC|more)
		}
	}
	changed <- true
}

func report(frames []uintptr) {
	change := []byte{0}

	syscall.Madvise(page, syscall.MADV_DONTNEED)
	write(append([]uintptr{uintptr(len(frames))}, frames...)...)
	if n, _ := os.Stdin.Read(change); n != 1 {
		os.Exit(0)
	}
	if change[0] != 0 {
		atomic.StoreInt32(&changing, 1)
		go changeMappings()
		time.Sleep(2 * time.Millisecond)
	}
}

//go:noinline
func leaf(words []uintptr) { words[0] = 1 }

// Calls runtime.Callers twice from one place: first to learn the frames, and then to fault.
//
//go:noinline
func end(onSystemStack bool) {
	words := make([]uintptr, 126)

	for turn := 0; turn < 2; turn++ {
		if turn == 1 && !onSystemStack {
			leaf(words)
		}
		// runtime.Callers switches to the thread's system stack to fill in the words.
		n := runtime.Callers(0, words)
		if turn == 0 {
			report(words[:n])
			words = unsafe.Slice((*uintptr)(unsafe.Pointer(&page[0])), len(words))
		}
	}
}

//go:noinline
func withCallback(callback func(int), left int) {
	kept := [2]func(int){callback, callback}

	kept[left%2](left)
}

// The large array makes Go grow the goroutine's stack, which moves the stack in memory.
//
//go:noinline
func withArray(left int) byte {
	var array [6000]byte

	array[left] = 1
	step(left)
	return array[left/2]
}

//go:noinline
func inPanic(left int) {
	defer func() {
		recover()
		step(left)
	}()
	panic(left)
}

// Go's SIGSEGV handler injects a call that this function never made.
//
//go:noinline
func afterSignal(left int, nothing *int) {
	defer func() {
		recover()
		step(left)
	}()
	*nothing = left
}

//go:noinline
func step(left int) {
	if left == 0 {
		end(rand.Intn(2) == 0)
		return
	}
	switch rand.Intn(6) {
	case 0:
		step(left - 1)
	case 1:
		withCallback(step, left-1)
	case 2:
		withArray(left - 1)
	case 3:
		inPanic(left - 1)
	case 4:
		afterSignal(left-1, nil)
	case 5:
		reflect.ValueOf(step).Call([]reflect.Value{reflect.ValueOf(left - 1)})
	}
}

func main() {
	seed, _ := strconv.Atoi(os.Args[1])
	rand.Seed(int64(seed))
	page, _ = syscall.Mmap(-1, 0, os.Getpagesize(), syscall.PROT_READ|syscall.PROT_WRITE,
		syscall.MAP_PRIVATE|syscall.MAP_ANON)
	write(uintptr(unsafe.Pointer(&page[0])))

	for {
		step(rand.Intn(maxSteps))
		if atomic.SwapInt32(&changing, 0) != 0 {
			<-changed
		}
	}
}
