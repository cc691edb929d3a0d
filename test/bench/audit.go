package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/kiln-operator/kiln/hack/operator"
)

// request is a line of the API server's audit log.
type request struct {
	Stage, Verb, RequestURI string
	User                    struct{ Username string }
	ObjectRef               struct{ Resource, Subresource, Namespace, Name string }
	ResponseStatus          struct{ Code int }
	StageTimestamp          time.Time
}

func (r request) byOperator() bool {
	return r.User.Username == "system:serviceaccount:"+operator.Namespace+":"+operator.ServiceAccount
}

// isWrite is true of dry runs too, but not of events.
func (r request) isWrite() bool {
	return !slices.Contains([]string{"get", "list", "watch"}, r.Verb) && r.ObjectRef.Resource != "events"
}

func (r request) isDryRun() bool { return strings.Contains(r.RequestURI, "dryRun=") }

// isWork leaves out what goes on in an idle cluster too, such as leases and discovery, and the benchmark's own watches.
func (r request) isWork() bool {
	if r.ObjectRef.Resource == "leases" {
		return false
	}
	return r.ObjectRef.Namespace != "" && r.User.Username != "system:apiserver" || r.byOperator() && r.ResponseStatus.Code != 404
}

type requests []request

// count counts a watch once, although it is logged when it starts and again when it ends.
func (all requests) count(tests ...func(request) bool) (n int) {
	for _, r := range all {
		failed := func(test func(request) bool) bool { return !test(r) }
		if (r.Verb != "watch" || r.Stage == "ResponseStarted") && !slices.ContainsFunc(tests, failed) {
			n++
		}
	}
	return n
}

// openWatches counts the operator's watches that have started and not ended.
func (all requests) openWatches() (n int) {
	for _, r := range all {
		if r.byOperator() && r.Verb == "watch" {
			n += map[string]int{"ResponseStarted": 1, "ResponseComplete": -1}[r.Stage]
		}
	}
	return n
}

// quiet is how long the cluster must do no work to count as being at rest.
const quiet = 1500 * time.Millisecond

// requests returns the work that was done since the last call, once the cluster has come to rest.
func (b *bench) requests(ctx context.Context) (all requests, err error) {
	for {
		select {
		case <-time.After(quiet):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		more, err := b.readAudit()
		if err != nil || len(more) == 0 {
			return all, err
		}
		all = append(all, more...)
	}
}

func (b *bench) readAudit() (work requests, err error) {
	file, err := os.Open(b.sandbox.AuditLog())
	if err != nil {
		return nil, err
	}
	text, err := io.ReadAll(io.NewSectionReader(file, b.auditRead, 1<<40))
	if err := errors.Join(err, file.Close()); err != nil {
		return nil, err
	}
	text = text[:bytes.LastIndexByte(text, '\n')+1]
	b.auditRead += int64(len(text))
	for line := range bytes.Lines(text) {
		var r request
		if err := json.Unmarshal(line, &r); err != nil {
			return nil, err
		}
		if r.isWork() {
			work = append(work, r)
		}
	}
	return work, nil
}
