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
	commands := flag.Bool("commands", false, "time the command too, which needs DCSO's bloom, grep, gawk and GNU time")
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

	defer cleanUp()
	s := &suite{pattern, *rounds, new(results)}
	targetRows(s)
	liveRows(s)
	writerRows(s, million)
	writerRows(s, 50*million)
	smallFilterMemory(s)
	formRows(s)
	typedBatchRows(s, million)
	typedBatchRows(s, 50*million)
	viewRows(s)
	gridRows(s)
	wholeFilterRows(s)
	growingRows(s)
	grownRows(s, million, 2.2, 1.5, 2.5)
	grownRows(s, 20*million, 2.2, 1.3, 3.2)
	grownBatchRows(s, 20*million, 0.01)
	grownBatchRows(s, 20*million, 1e-9)
	cuckooRows(s)
	if *commands {
		commandRows(s, 100_000)
		commandRows(s, 10*million)
	}
	if *server != "" {
		client := startRedis(*server)
		redisRows(s, client)
		refreshRows(s, client, 100_000)
		refreshRows(s, client, 10*million)
		burstRows(s, client, 1000)
		burstRows(s, client, 20_000)
	}
	if *jar != "" {
		guavaRows(s, *jar)
	}
	fmt.Printf("%s, %s/%s, %d CPUs, %d rounds\n", runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), *rounds)
	s.print()
}

func check(err error) {
	if err != nil {
		cleanUp()
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// cleanups stop any server and remove any files, also after a failure.
var cleanups []func()

func cleanUp() {
	for _, cleanup := range cleanups {
		cleanup()
	}
}
