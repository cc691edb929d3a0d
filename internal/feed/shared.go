package feed

import (
	"context"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
)

// Shared lets many feeds of one resource use one watch. A watch costs the operator over 100 KiB, and the API server tries
// each event on every watch of its namespace. So only the first few feeds get a watch of their own, which spares a large
// cluster a watch of all its pods for the sake of one release. Each further feed lists its own objects once, and picks
// its events from a watch of the whole resource. Nothing is kept of the objects that no feed wants.
type Shared struct {
	ctx           context.Context
	own           int
	allNamespaces bool

	mu sync.Mutex
	// owners counts, by resource, the feeds that have a watch of their own.
	owners  map[string]int
	watches map[scope]*sharedWatch
}

// scope is a resource in one namespace, or in all.
type scope struct{ resource, namespace string }

// NewShared lets own feeds of each resource have a watch to themselves. Without allNamespaces, no watch covers more than one
// namespace. The shared watches end with ctx.
func NewShared(ctx context.Context, own int, allNamespaces bool) *Shared {
	return &Shared{ctx: ctx, own: own, allNamespaces: allNamespaces, owners: map[string]int{}, watches: map[scope]*sharedWatch{}}
}

// Source is a resource in a namespace, whose feeds may share a watch.
type Source[L runtime.Object] struct {
	// Shared is nil if they may not.
	Shared *Shared
	// Resource has to be different for each resource and version, and Client gives that in any namespace.
	Resource  string
	Client    func(namespace string) Client[L]
	Namespace string
}

// SourceOf makes a Source from a function such as CoreV1().Pods.
func SourceOf[L runtime.Object, C Client[L]](shared *Shared, resource string, client func(namespace string) C, namespace string) Source[L] {
	return Source[L]{shared, resource, func(namespace string) Client[L] { return client(namespace) }, namespace}
}

// Unshared makes a Source whose feeds always have a watch of their own.
func Unshared[L runtime.Object](resource string, client Client[L]) Source[L] {
	return Source[L]{Resource: resource, Client: func(string) Client[L] { return client }}
}

// OpenShared is Open for a feed that may share a watch. Its trim must not change the object, which other feeds may get too.
func OpenShared[O Object, L runtime.Object, T any](ctx context.Context, source Source[L], filter Filter, trim Trim[O, T], notify func()) *Feed[O, T] {
	f, ctx := newFeed(ctx, trim, notify)
	if matches, ok := filter.matcher(); !ok || source.Shared == nil || source.Shared.grantOwnWatch(ctx, source.Resource) {
		go watchAlone(ctx, f, source.Client(source.Namespace), filter)
	} else {
		go watchShared(ctx, f, source, filter, matches)
	}
	return f
}

// matcher does what the API server does with a filter. It knows no field but the name.
func (f Filter) matcher() (matches func(Object) bool, ok bool) {
	byLabels, labelsErr := labels.Parse(f.Labels)
	byFields, fieldsErr := fields.ParseSelector(f.Fields)
	if labelsErr != nil || fieldsErr != nil {
		return nil, false
	}
	name, named := byFields.RequiresExactMatch(metav1.ObjectNameField)
	return func(o Object) bool {
		return (!named || o.GetName() == name) && byLabels.Matches(labels.Set(o.GetLabels()))
	}, byFields.Empty() || named && len(byFields.Requirements()) == 1
}

// grantOwnWatch reports whether a feed gets a watch to itself, which it then has until ctx ends.
func (s *Shared) grantOwnWatch(ctx context.Context, resource string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.owners[resource] >= s.own {
		return false
	}
	s.owners[resource]++
	context.AfterFunc(ctx, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.owners[resource]--
	})
	return true
}

// watchShared fills a feed until ctx ends. Whenever the shared watch ends, the feed starts again with a list.
func watchShared[O Object, L runtime.Object, T any](ctx context.Context, f *Feed[O, T], source Source[L], filter Filter, matches func(Object) bool) {
	for backoff := retries; ; {
		began := time.Now()
		if err := listAndFollow(f.startTimers(ctx), f, source, filter, matches); err != nil && ctx.Err() == nil {
			f.SetError(err)
		}
		if time.Since(began) > restartAfter {
			backoff = retries
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(backoff.Step()):
		}
	}
}

// listAndFollow subscribes before it lists, so that no event falls between the list and the watch.
func listAndFollow[O Object, L runtime.Object, T any](ctx context.Context, f *Feed[O, T], source Source[L], filter Filter, matches func(Object) bool) error {
	sub := &subscriber{namespace: source.Namespace, matches: matches, store: f}
	shared, unsubscribe := subscribe(source, sub)
	defer unsubscribe()
	select {
	case <-shared.started:
	case <-shared.ctx.Done():
		return context.Cause(shared.ctx)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	list, err := source.Client(source.Namespace).List(ctx, metav1.ListOptions{LabelSelector: filter.Labels, FieldSelector: filter.Fields})
	if err == nil {
		err = sub.listed(list)
	}
	if err != nil {
		return err
	}
	select {
	case <-shared.ctx.Done():
	case <-ctx.Done():
		return nil
	}
	// A version that is too old to resume from is routine, and the next list mends it.
	if err := context.Cause(shared.ctx); !apierrors.IsResourceExpired(err) {
		return err
	}
	return nil
}

func versionOf(list runtime.Object) (string, error) {
	listMeta, err := meta.ListAccessor(list)
	if err != nil {
		return "", err
	}
	return listMeta.GetResourceVersion(), nil
}
