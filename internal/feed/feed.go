// Package feed keeps a trimmed, live copy of a few objects. Unlike a shared informer, a feed watches only
// what one release needs, says when its watch is broken, and never trails its owner's own writes.
package feed

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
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

// Feed is a live list of objects of type O, each kept as a T.
type Feed[O Object, T any] struct {
	trim   Trim[O, T]
	notify func()
	stop   context.CancelFunc

	mu      sync.Mutex
	entries map[string]entry[T]
	// version is the newest resource version that the watch has delivered.
	version string
	synced  bool
	err     error
	listing listing
}

type entry[T any] struct {
	value   T
	uid     types.UID
	version string
	// removed hides an object that the owner has deleted, until the watch says so too.
	removed, terminating bool
}

// Open starts a feed, which runs until Close or the end of ctx. notify is called after every change,
// and must not block.
func Open[O Object, L runtime.Object, T any](ctx context.Context, client Client[L], filter Filter, trim Trim[O, T], notify func()) *Feed[O, T] {
	// A broken watch is reported through List; the reflector's own log would repeat it on every retry.
	ctx, stop := context.WithCancel(logr.NewContext(ctx, logr.Discard()))
	f := &Feed[O, T]{trim: trim, notify: notify, stop: stop, entries: map[string]entry[T]{}}
	source := &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			// A list from a lagging cache could be older than what an earlier operator wrote.
			options.LabelSelector, options.FieldSelector, options.ResourceVersion = filter.Labels, filter.Fields, ""
			list, err := client.List(f.awaitList(ctx), options)
			if err != nil {
				f.setError(err)
			}
			return list, err
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			options.LabelSelector, options.FieldSelector = filter.Labels, filter.Fields
			if options.SendInitialEvents != nil {
				ctx = f.awaitList(ctx)
			}
			w, err := client.Watch(ctx, options)
			// A streamed list has its verdict in Replace, or in the plain list that it falls back to.
			if options.SendInitialEvents == nil || retriedAsStream(err) {
				f.setError(err)
			}
			return w, err
		},
	}
	quiet := logr.Discard()
	reflector := cache.NewReflectorWithOptions(source, nil, store[O, T]{f}, cache.ReflectorOptions{
		Name: "feed", Logger: &quiet,
		Backoff: &wait.Backoff{Duration: 200 * time.Millisecond, Factor: 2, Jitter: 0.5, Steps: 8, Cap: 3 * time.Second},
	})
	go reflector.RunWithContext(ctx)
	return f
}

// Close stops the watch.
func (f *Feed[O, T]) Close() {
	f.stop()
	f.mu.Lock()
	defer f.mu.Unlock()
	f.listing.done()
}

// List returns the objects in order of name. They are not to be relied on unless synced is true and err nil.
func (f *Feed[O, T]) List() (values []T, synced bool, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	names := make([]string, 0, len(f.entries))
	for name, e := range f.entries {
		if !e.removed {
			names = append(names, name)
		}
	}
	slices.SortFunc(names, cmp.Compare)
	values = make([]T, len(names))
	for i, name := range names {
		values[i] = f.entries[name].value
	}
	return values, f.synced, f.err
}

// Wrote takes in the answer to a write, so that the next List shows it.
func (f *Feed[O, T]) Wrote(object O) {
	f.change(func() bool { return newer(object.GetResourceVersion(), f.version) && f.put(object) })
}

// Removed hides an object that has been deleted or evicted, until it is seen to terminate.
func (f *Feed[O, T]) Removed(name string, uid types.UID) {
	f.change(func() bool {
		e, ok := f.entries[name]
		if ok && e.uid == uid && !e.terminating {
			e.removed = true
			f.entries[name] = e
		}
		return ok
	})
}

func (f *Feed[O, T]) setError(err error) {
	f.change(func() bool {
		// To an owner, a resource that is not served is another matter than a server that does not answer.
		changed := (f.err == nil) != (err == nil) || apierrors.ReasonForError(f.err) != apierrors.ReasonForError(err)
		f.err = err
		return changed
	})
}

func (f *Feed[O, T]) change(apply func() bool) {
	f.mu.Lock()
	changed := apply()
	f.mu.Unlock()
	if changed {
		f.notify()
	}
}

func (f *Feed[O, T]) put(object O) bool {
	before, ok := f.entries[object.GetName()]
	if ok && !newer(object.GetResourceVersion(), before.version) {
		return false
	}
	if before.uid != object.GetUID() {
		before = entry[T]{}
	}
	terminating := object.GetDeletionTimestamp() != nil
	f.entries[object.GetName()] = entry[T]{
		value: f.trim(object, before.value), uid: object.GetUID(), version: object.GetResourceVersion(),
		removed: before.removed && !terminating, terminating: terminating,
	}
	return true
}
