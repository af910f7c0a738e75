// Command bench times this library and its peers in turn, and prints tables of
// ratios in Markdown, worst first.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"regexp"
	"runtime"
	"runtime/pprof"
)

func main() {
	log.SetFlags(0)
	only := flag.String("run", "", "time only rows that match this `regexp`")
	jar := flag.String("guava", "", "Guava's `jar`, to time Guava too")
	server := flag.String("redis", "", "a Redis server `program` to start, to time RedisFilter too")
	rounds := flag.Int("rounds", 15, "timings of each side of a row")
	profile := flag.String("cpuprofile", "", "write a CPU profile to this `file`")
	flag.Parse()
	pattern, err := regexp.Compile(*only)
	check(err)
	if *rounds < 1 {
		log.Fatal("-rounds must be positive")
	}
	if *profile != "" {
		file, err := os.Create(*profile)
		check(err)
		check(pprof.StartCPUProfile(file))
		defer pprof.StopCPUProfile()
	}

	s := &suite{pattern: pattern, rounds: *rounds}
	targetRows(s)
	liveRows(s)
	formRows(s)
	viewRows(s)
	gridRows(s)
	wholeFilterRows(s)
	growingRows(s)
	grownRows(s, million, 2.2, 1.5, 2.5)
	grownRows(s, 20*million, 2.2, 1.3, 3.2)
	cuckooRows(s)
	if *server != "" {
		redisRows(s, *server)
	}
	if *jar != "" {
		guavaRows(s, *jar)
	}
	fmt.Printf("%s, %s/%s, %d CPUs, %d rounds\n", runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), *rounds)
	s.print()
}

// stopServer stops any Redis server that was started.
var stopServer = func() {}

func check(err error) {
	if err != nil {
		stopServer()
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
