// SPDX-License-Identifier: GPL-2.0

// Goroutines that allocate, grow their stacks and wake each other, for as many
// seconds as the first argument says.  with-cgo.go adds calls into C and back.
package main

import (
	"compress/flate"
	"encoding/json"
	"io"
	"os"
	"sort"
	"strconv"
	"sync"
	"time"
)

var foreign = func() {}

//go:noinline
func fib(n int) int {
	if n < 2 {
		return n
	}
	return fib(n-1) + fib(n-2)
}

//go:noinline
func descend(depth int) int {
	if depth == 0 {
		return fib(18)
	}
	return descend(depth-1) + 1
}

func encode(seed int) []byte {
	table := map[string][]int{}
	for i := 0; i < 300; i++ {
		key := strconv.Itoa(i * seed % 97)
		table[key] = append(table[key], i*seed%1009)
		sort.Ints(table[key])
	}
	text, _ := json.Marshal(table)
	return text
}

func main() {
	seconds, _ := strconv.Atoi(os.Args[1])
	texts := make(chan []byte)
	var workers sync.WaitGroup

	go func() {
		writer, _ := flate.NewWriter(io.Discard, 6)
		for text := range texts {
			writer.Write(text)
		}
	}()
	for start := time.Now(); time.Since(start).Seconds() < float64(seconds); workers.Wait() {
		for seed := 1; seed <= 4; seed++ {
			workers.Add(1)
			go func(seed int) {
				defer workers.Done()
				texts <- encode(seed + descend(300))
				foreign()
			}(seed)
		}
	}
}
