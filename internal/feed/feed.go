// Package feed keeps a trimmed, live copy of a few objects. Unlike a shared informer, a feed keeps only
// what one release needs, says when its watch is broken, and never trails its owner's own writes.
package feed

import (
	"context"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
)

// Object is an API object.
type Object interface {
	runtime.Object
	metav1.Object
}

// Client is the part of a client that a feed uses.
type Client[L runtime.Object] interface {
	List(ctx context.Context, options metav1.ListOptions) (L, error)
	Watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error)
}

// Filter narrows a feed, in the API server.
type Filter struct{ Labels, Fields string }

// Trim makes what is kept of an object. previous is what was kept of it before, or the zero value.
type Trim[O Object, T any] func(object O, previous T) T

// Feed is a live list of objects of type O, each kept as a T: a store, and the watch that fills it.
type Feed[O Object, T any] struct {
	*Store[O, T]
	stop context.CancelFunc
	// timers is guarded by the store's lock.
	timers listTimers
}

// Open starts a feed, which runs until Close or the end of ctx. notify is called after every change,
// and must not block.
func Open[O Object, L runtime.Object, T any](ctx context.Context, client Client[L], filter Filter, trim Trim[O, T], notify func()) *Feed[O, T] {
	f, ctx := newFeed(ctx, trim, notify)
	go watchAlone(ctx, f, client, filter)
	return f
}

// newFeed also returns the context that ends when the feed is closed.
func newFeed[O Object, T any](ctx context.Context, trim Trim[O, T], notify func()) (*Feed[O, T], context.Context) {
	// A broken watch is reported through List; client-go's own log would repeat it on every retry.
	ctx, stop := context.WithCancel(logr.NewContext(ctx, logr.Discard()))
	return &Feed[O, T]{Store: NewStore(trim, func([]Change[T]) { notify() }), stop: stop}, ctx
}

// retries spaces a feed's attempts to list.
var retries = wait.Backoff{Duration: 200 * time.Millisecond, Factor: 2, Jitter: 0.5, Steps: 8, Cap: 3 * time.Second}

// watchAlone fills a feed from a watch of its own, until ctx ends.
func watchAlone[O Object, L runtime.Object, T any](ctx context.Context, f *Feed[O, T], client Client[L], filter Filter) {
	source := &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			// A list from a lagging cache could be older than what an earlier operator wrote.
			options.LabelSelector, options.FieldSelector, options.ResourceVersion = filter.Labels, filter.Fields, ""
			list, err := client.List(f.startTimers(ctx), options)
			if err != nil {
				f.SetError(err)
			}
			return list, err
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			options.LabelSelector, options.FieldSelector = filter.Labels, filter.Fields
			if options.SendInitialEvents != nil {
				ctx = f.startTimers(ctx)
			}
			w, err := client.Watch(ctx, options)
			// Whether a streamed list has worked shows later: in Replace, or in the plain list that it falls back to.
			if options.SendInitialEvents == nil || RetriedAsStream(err) {
				f.SetError(err)
			}
			return w, err
		},
	}
	quiet := logr.Discard()
	cache.NewReflectorWithOptions(source, nil, f, cache.ReflectorOptions{Name: "feed", Logger: &quiet, Backoff: new(retries)}).RunWithContext(ctx)
}

// Close stops the watch.
func (f *Feed[O, T]) Close() {
	f.stop()
	f.stopTimers()
}

// Replace is for the reflector.
func (f *Feed[O, T]) Replace(items []any, version string) error {
	f.stopTimers()
	return f.Store.Replace(items, version)
}

// RetriedAsStream reports whether a reflector answers the error of a streamed list with another streamed list.
// After any other error it falls back to a plain list.
func RetriedAsStream(err error) bool {
	return utilnet.IsConnectionRefused(err) || apierrors.IsTooManyRequests(err)
}
