// Goroutines that block in one place, from stacks that differ only further out. One grows its
// stack, one recovers from a panic, and one runs until a signal preempts it.
package main

import "sync/atomic"

const turns = 20

var requests, replies = make(chan int), make(chan int)
var done = make(chan int, 3)
var sink int

//go:noinline
func leaf() { sink++ }

//go:noinline
func ask() {
	requests <- 1
	<-replies
	leaf()
}

//go:noinline
func descend(depth int) {
	var room [64]int
	if room[depth%64] == 0 && depth > 0 {
		descend(depth - 1)
	}
}

//go:noinline
func fail() {
	defer func() { _ = recover() }()
	panic("once")
}

//go:noinline
func red() {
	for i := 0; i < turns; i++ {
		ask()
	}
	descend(50)
	leaf()
}

//go:noinline
func green() {
	for i := 0; i < turns; i++ {
		ask()
	}
	fail()
	leaf()
}

//go:noinline
func spin(flag *int32) {
	go atomic.StoreInt32(flag, 1)
	for atomic.LoadInt32(flag) == 0 {
	}
	leaf()
}

func main() {
	go func() { red(); done <- 1 }()
	go func() { green(); done <- 1 }()
	for i := 0; i < 2*turns; i++ {
		replies <- <-requests
	}
	<-done
	<-done
	spin(new(int32))
}
