package feed

import (
	"context"
	"fmt"
	"time"
)

const (
	// patience is how long a list may take before the feed says that it is broken. The list goes on.
	patience = 10 * time.Second
	// giveUp is how long it may take before it is started again. An API server ends a plain list after as long.
	giveUp = time.Minute
)

var errSilent = fmt.Errorf("the API server has sent no list for %s", patience)

// listing times the list that a feed waits for. A proxy can accept a watch and then pass nothing on,
// which a reflector would wait out for ever.
type listing struct {
	report, abandon *time.Timer
	// cancel ends the latest attempt.
	cancel context.CancelFunc
}

// awaitList returns the context for an attempt to list.
func (f *Feed[O, T]) awaitList(ctx context.Context) context.Context {
	f.mu.Lock()
	defer f.mu.Unlock()
	l := &f.listing
	if l.cancel != nil {
		l.cancel()
		l.abandon.Stop()
	}
	ctx, l.cancel = context.WithCancel(ctx)
	l.abandon = time.AfterFunc(giveUp, l.cancel)
	if l.report == nil {
		l.report = time.AfterFunc(patience, func() {
			f.change(func() bool {
				silent := l.report != nil && f.err == nil
				if silent {
					f.err = errSilent
				}
				return silent
			})
		})
	}
	return ctx
}

// done stops the timers, and leaves the attempt running: a streamed list goes on as the watch.
func (l *listing) done() {
	if l.report != nil {
		l.report.Stop()
		l.abandon.Stop()
		l.report = nil
	}
}
