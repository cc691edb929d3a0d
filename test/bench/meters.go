package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

const mebibyte = 1 << 20

var heapAlloc = regexp.MustCompile(`(?m)^# HeapAlloc = (\d+)$`)

// usage is what the operator says of its own process.
type usage struct {
	cpu                          time.Duration
	resident, goroutines, series float64
	// heap is known only at rest.
	heap float64
}

func fetch(ctx context.Context, address, path string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+path, http.NoBody)
	if err != nil {
		return nil, err
	}
	// A connection that is kept would count among the operator's goroutines.
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	body, err := io.ReadAll(response.Body)
	return body, errors.Join(err, response.Body.Close())
}

func (b *bench) usage(ctx context.Context) (usage, error) {
	text, err := fetch(ctx, b.operator.Metrics, "/metrics")
	if err != nil {
		return usage{}, err
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(bytes.NewReader(text))
	if err != nil {
		return usage{}, err
	}
	value := func(name string) float64 {
		for _, m := range families[name].GetMetric() {
			return m.GetGauge().GetValue() + m.GetCounter().GetValue()
		}
		err = fmt.Errorf("the operator does not report %s on this system", name)
		return 0
	}
	u := usage{
		cpu:      time.Duration(value("process_cpu_seconds_total") * float64(time.Second)),
		resident: value("process_resident_memory_bytes"), goroutines: value("go_goroutines"),
	}
	for _, family := range families {
		u.series += float64(len(family.GetMetric()))
	}
	return u, err
}

var highWaterMark = regexp.MustCompile(`VmHWM:\s+(\d+) kB`)

// peak is the most resident memory that the running operator has had. It needs Linux.
func (b *bench) peak() (float64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", b.operator.Pid()))
	if err != nil {
		return 0, err
	}
	match := highWaterMark.FindSubmatch(status)
	if match == nil {
		return 0, errors.New("the operator's process has no VmHWM")
	}
	kibibytes, err := strconv.ParseFloat(string(match[1]), 64)
	return kibibytes * 1024, err
}

// usageAtRest is usage once the operator has gone quiet and has collected its garbage, pools included.
func (b *bench) usageAtRest(ctx context.Context) (usage, error) {
	if _, err := b.requests(ctx); err != nil {
		return usage{}, err
	}
	var profile []byte
	var err error
	for range 3 {
		if profile, err = fetch(ctx, b.pprof, "/debug/pprof/heap?gc=1&debug=1"); err != nil {
			return usage{}, err
		}
	}
	// This figure is taken right after the collection. The metrics would count the writing of the profile too.
	match := heapAlloc.FindSubmatch(profile)
	if match == nil {
		return usage{}, errors.New("the heap profile has no HeapAlloc")
	}
	u, err := b.usage(ctx)
	if err == nil {
		u.heap, err = strconv.ParseFloat(string(match[1]), 64)
	}
	return u, err
}

// cpuOf is the operator's CPU time during some work.
func (b *bench) cpuOf(ctx context.Context, work func() (time.Duration, error)) (cpu, took time.Duration, err error) {
	before, err := b.usage(ctx)
	if err == nil {
		took, err = work()
	}
	if err != nil {
		return 0, 0, err
	}
	after, err := b.usage(ctx)
	return after.cpu - before.cpu, took, err
}
