// Command app is the one program in the images that the real node runs. Its first argument says what it does.
package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"sync/atomic"
	"syscall"
	"time"
)

func main() {
	stopping, _ := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	switch os.Args[1] {
	case "serve":
		serve(stopping, os.Args[2])
	case "ask":
		ask(os.Args[2])
	case "pause":
		<-stopping.Done()
	case "ignore-sigterm":
		time.Sleep(time.Hour)
	case "use-memory":
		time.Sleep(5 * time.Second) // Long enough for the kubelet to report it Ready.
		runtime.KeepAlive(bytes.Repeat([]byte{1}, 256<<20))
	case "use-disk":
		if err := os.WriteFile("/data", bytes.Repeat([]byte{1}, 4<<20), 0o600); err != nil {
			log.Fatal(err)
		}
		time.Sleep(time.Hour)
	default:
		log.Fatal("crashing")
	}
}

// serve answers with its version, or with a file if that is mounted. Told to stop, it goes on until requests have stopped coming: kube-proxy
// hears of a terminating pod at the same time as the kubelet, and takes a while to act on it. It is not ready
// meanwhile, or kube-proxy would fall back on it, and hide a release that left no other pod.
func serve(stopping context.Context, version string) {
	var requests atomic.Int64
	http.HandleFunc("/healthz", func(w http.ResponseWriter, _ *http.Request) {
		if stopping.Err() != nil {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	http.HandleFunc("/selftest", func(http.ResponseWriter, *http.Request) { log.Print("tested") })
	http.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		if value, err := os.ReadFile("/config/answer"); err == nil {
			_, _ = w.Write(value) // The client counts a request that is lost.
			return
		}
		fmt.Fprint(w, version)
	})
	go func() { log.Fatal(http.ListenAndServe(":8080", nil)) }()
	<-stopping.Done()
	for quiet, before := 0, requests.Load(); quiet < quietRounds; quiet++ {
		time.Sleep(250 * time.Millisecond)
		awaitBacklog()
		if now := requests.Load(); now != before {
			quiet, before = -1, now
		}
	}
}

// quietRounds is five seconds' worth. A pod that gets one request in four misses all 50 about once in two million times.
const quietRounds = 20

// awaitBacklog returns once the server has accepted the connections that were waiting. An emulated node can keep a
// process from running for seconds, which by the clock alone looks as if no request had come.
func awaitBacklog() {
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := client.Get("http://127.0.0.1:8080/healthz")
	if err != nil {
		log.Fatal(err)
	}
	_ = response.Body.Close() // Only the turn in the queue was wanted.
}

// ask is a Job check: every pod of the batch must answer with this version.
func ask(version string) {
	addresses := strings.Fields(os.Getenv("KILN_POD_IPS"))
	if len(addresses) == 0 {
		log.Fatal("KILN_POD_IPS names no pod")
	}
	for _, address := range addresses {
		response, err := http.Get("http://" + address + ":8080/")
		if err != nil {
			log.Fatal(err)
		}
		answer, err := io.ReadAll(response.Body)
		_ = response.Body.Close() // The answer is read.
		if err != nil || string(answer) != version {
			log.Fatalf("%s answered %q: %v", address, answer, err)
		}
	}
}
