// A server with a goroutine for each connection, and its clients. usage: store SOCKET REQUESTS
package main

import (
	"encoding/json"
	"log"
	"net"
	"os"
	"sort"
	"strconv"
	"sync"
)

const clients = 8

type message struct {
	Key    string
	Values []int
}

type request struct {
	message
	reply chan []int
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func store(requests chan request) {
	table := map[string][]int{}
	for next := range requests {
		values := append(append([]int{}, next.Values...), table[next.Key]...)
		sort.Ints(values)
		table[next.Key] = values[:len(next.Values)]
		next.reply <- values
	}
}

func serve(connection net.Conn, requests chan request) {
	in, out, reply := json.NewDecoder(connection), json.NewEncoder(connection), make(chan []int)
	for {
		var next message
		if in.Decode(&next) != nil {
			return
		}
		requests <- request{next, reply}
		check(out.Encode(message{next.Key, <-reply}))
	}
}

func client(path string, count int, done *sync.WaitGroup) {
	defer done.Done()
	connection, err := net.Dial("unix", path)
	check(err)
	defer connection.Close()
	in, out := json.NewDecoder(connection), json.NewEncoder(connection)
	for i := 0; i < count; i++ {
		next := message{Key: strconv.Itoa(i % 13)}
		for j := 0; j < 20; j++ {
			next.Values = append(next.Values, (i+j)*7919%1000)
		}
		check(out.Encode(next))
		check(in.Decode(&next))
	}
}

func main() {
	count, err := strconv.Atoi(os.Args[2])
	check(err)
	listener, err := net.Listen("unix", os.Args[1])
	check(err)
	defer listener.Close()
	requests := make(chan request)
	go store(requests)
	var done sync.WaitGroup
	for i := 0; i < clients; i++ {
		done.Add(1)
		go client(os.Args[1], count/clients, &done)
		connection, err := listener.Accept()
		check(err)
		go serve(connection, requests)
	}
	done.Wait()
}
