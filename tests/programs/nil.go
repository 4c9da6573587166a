// Reads through a nil pointer, and gets over that unless it is linked with -X main.dies=yes.
package main

var dies string
var nowhere *int

//go:noinline
func read() int {
	if dies == "" {
		defer func() { _ = recover() }()
	}
	return *nowhere
}

type account struct{ hits, misses int64 }

var total account

//go:noinline
func count() { total.misses++ }

func main() {
	count()
	read()
}
