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

func main() {
	read()
}
