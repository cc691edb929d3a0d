package feed

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/watch"
)

const (
	// watchSeconds has the API server end a watch now and then, as a reflector does. It is resumed at once.
	watchSeconds = 600
	// shortestWatch is how long a watch with no event must last to count as one. A typed client passes a
	// connection that is lost at the start off as an empty watch.
	shortestWatch = time.Second
)

var errCutOff = errors.New("the watch ended as soon as it began")

// sharedWatch is one watch, and the feeds that get its events. It ends with the last of them, or at the first error.
type sharedWatch struct {
	// ctx has the error as its cause.
	ctx context.Context
	end context.CancelCauseFunc
	// started is closed once every later event is sure to be delivered.
	started chan struct{}

	// subscribers is by namespace, and guarded by the lock of Shared. Its slices are replaced, never changed.
	subscribers map[string][]*subscriber
}

// subscribe adds a subscriber to the watch that covers a source, and starts one if there is none.
func subscribe[L runtime.Object](source Source[L], sub *subscriber) (_ *sharedWatch, unsubscribe func()) {
	s, key := source.Shared, scope{source.Resource, source.Namespace}
	if s.allNamespaces {
		key.namespace = metav1.NamespaceAll
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	w := s.watches[key]
	if w == nil || w.ctx.Err() != nil {
		w = &sharedWatch{started: make(chan struct{}), subscribers: map[string][]*subscriber{}}
		w.ctx, w.end = context.WithCancelCause(s.ctx)
		s.watches[key] = w
		go func() { w.end(run(s, w, source.Client(key.namespace))) }()
	}
	w.subscribers[sub.namespace] = append(slices.Clip(w.subscribers[sub.namespace]), sub)
	return w, func() {
		sub.stop()
		s.mu.Lock()
		defer s.mu.Unlock()
		others := slices.DeleteFunc(slices.Clone(w.subscribers[sub.namespace]), func(other *subscriber) bool { return other == sub })
		if w.subscribers[sub.namespace] = others; len(others) == 0 {
			delete(w.subscribers, sub.namespace)
		}
		if len(w.subscribers) == 0 {
			w.end(nil)
		}
	}
}

// run watches from the present version on, and returns why it cannot go on.
func run[L runtime.Object](s *Shared, w *sharedWatch, client Client[L]) error {
	silence := time.AfterFunc(restartAfter, func() { w.end(errSilent) })
	defer silence.Stop()
	start := sync.OnceFunc(func() {
		silence.Stop()
		close(w.started)
	})
	list, err := client.List(w.ctx, metav1.ListOptions{Limit: 1})
	if err != nil {
		return err
	}
	version, err := versionOf(list)
	for err == nil {
		var events watch.Interface
		events, err = client.Watch(w.ctx, metav1.ListOptions{ResourceVersion: version, AllowWatchBookmarks: true, TimeoutSeconds: new(int64(watchSeconds))})
		if err == nil {
			start()
			version, err = s.deliver(w, events, version)
		}
	}
	return err
}

// deliver passes on the events of one request, and returns the version at which to resume.
func (s *Shared) deliver(w *sharedWatch, events watch.Interface, from string) (version string, err error) {
	defer events.Stop()
	defer context.AfterFunc(w.ctx, events.Stop)()
	version = from
	began := time.Now()
	for event := range events.ResultChan() {
		object, ok := event.Object.(Object)
		if !ok || event.Type == watch.Error {
			return version, apierrors.FromObject(event.Object)
		}
		// A bookmark has no namespace, and so no subscriber.
		s.mu.Lock()
		subscribers := w.subscribers[object.GetNamespace()]
		s.mu.Unlock()
		for _, sub := range subscribers {
			if err := sub.receive(event.Type, object); err != nil {
				return version, err
			}
		}
		version = object.GetResourceVersion()
	}
	if version == from && time.Since(began) < shortestWatch {
		return version, errCutOff
	}
	return version, w.ctx.Err()
}

// subscriber gives one feed the events that a watch with its filter would have had.
type subscriber struct {
	namespace string
	matches   func(Object) bool
	store     interface {
		Replace(items []any, version string) error
		Update(item any) error
		Delete(item any) error
	}

	mu sync.Mutex
	// listVersion is empty until the feed has its list. Events wait in early until then.
	listVersion string
	early       []watch.Event
	// shown has the objects that the feed was given, and that have not gone since.
	shown   sets.Set[types.UID]
	stopped bool
}

func (s *subscriber) receive(kind watch.EventType, object Object) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.listVersion == "" {
		s.early = append(s.early, watch.Event{Type: kind, Object: object})
		return nil
	}
	return s.apply(kind, object)
}

func (s *subscriber) apply(kind watch.EventType, object Object) error {
	switch wanted := kind != watch.Deleted && s.matches(object); {
	case !wanted && !s.shown.Has(object.GetUID()), s.stopped, !newer(object.GetResourceVersion(), s.listVersion):
		return nil
	case wanted:
		s.shown.Insert(object.GetUID())
		return s.store.Update(object)
	}
	// It is gone, or has lost the labels.
	s.shown.Delete(object.GetUID())
	return s.store.Delete(object)
}

// listed takes in the feed's list, and then the events that came while it was on its way.
func (s *subscriber) listed(list runtime.Object) error {
	version, err := versionOf(list)
	if err != nil {
		return err
	}
	var items []any
	shown := sets.New[types.UID]()
	if err := meta.EachListItemWithAlloc(list, func(item runtime.Object) error {
		items = append(items, item)
		shown.Insert(item.(Object).GetUID())
		return nil
	}); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.listVersion, s.shown, err = version, shown, s.store.Replace(items, version)
	for _, event := range s.early {
		err = errors.Join(err, s.apply(event.Type, event.Object.(Object)))
	}
	s.early = nil
	return err
}

// stop keeps an event that is being delivered from reaching a feed that has since made another list.
func (s *subscriber) stop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stopped = true
}
