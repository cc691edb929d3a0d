// Command bench measures Kiln on the sandbox, beside Kubernetes' own rolling update, and prints a
// table. A missed target is a figure to report, not a failure.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"text/tabwriter"
	"time"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// row is one figure. Not all have a target.
type row struct {
	figure, target, measured string
	met                      bool
}

type scenario struct {
	name string
	run  func(*bench, context.Context) ([]row, error)
	// throttled leaves Kubernetes' controllers with their default rate limits.
	throttled bool
	// flags are the operator's.
	flags []string
}

var scenarios = []scenario{
	{name: "one", run: (*bench).one},
	{name: "hundred", run: (*bench).hundred},
	{name: "throttled", run: (*bench).throttled, throttled: true},
	{name: "crash", run: (*bench).crash},
	{name: "large", run: (*bench).large},
	{name: "churn", run: (*bench).churn},
	{name: "bystanders", run: (*bench).bystanders},
	{name: "policies", run: (*bench).policies},
	{name: "fleet", run: (*bench).fleet},
	{name: "gates", run: (*bench).gates, flags: withLease},
}

var rounds = flag.Int("rounds", 0, "How often one and hundred are repeated. The default is 7 and 3.")

func main() {
	only := flag.String("only", "", "The scenarios to run, by comma. The default is all.")
	profiles := flag.String("profiles", "", "A directory for the operator's profiles and the audit log.")
	flag.Parse()
	log.SetLogger(logr.Discard())
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, strings.FieldsFunc(*only, func(r rune) bool { return r == ',' }), *profiles)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, only []string, profiles string) error {
	for _, name := range only {
		if !slices.ContainsFunc(scenarios, func(s scenario) bool { return s.name == name }) {
			return fmt.Errorf("there is no scenario %q", name)
		}
	}
	if profiles != "" {
		if err := os.MkdirAll(profiles, 0o755); err != nil {
			return err
		}
	}
	var rows []row
	for _, s := range scenarios {
		if len(only) > 0 && !slices.Contains(only, s.name) {
			continue
		}
		start := time.Now()
		more, err := measure(ctx, s, profiles)
		if err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
		fmt.Fprintf(os.Stderr, "Measured %s in %s\n", s.name, time.Since(start).Round(time.Second))
		rows = append(rows, more...)
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	text := fmt.Sprintf("FIGURE\tTARGET\tMET\tMEASURED ON %d CORES\n", runtime.NumCPU())
	for _, r := range rows {
		met := map[bool]string{true: "yes", false: "NO"}[r.met]
		if r.target == "" {
			met = ""
		}
		text += fmt.Sprintf("%s\t%s\t%s\t%s\n", r.figure, r.target, met, r.measured)
	}
	_, err := table.Write([]byte(text))
	return errors.Join(err, table.Flush())
}

// measure gives a scenario a cluster of its own, so that none inherits another's objects.
func measure(ctx context.Context, s scenario, profiles string) ([]row, error) {
	ctx, cancel := context.WithTimeout(ctx, 40*time.Minute)
	defer cancel()
	b, err := start(ctx, s, profiles)
	if err != nil {
		return nil, err
	}
	rows, err := s.run(b, ctx)
	return rows, errors.Join(err, b.stop())
}
