package track

import (
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/cli/kube"
	"github.com/kiln-operator/kiln/internal/document"
	"github.com/kiln-operator/kiln/internal/feed"
	"github.com/kiln-operator/kiln/internal/view"
	"github.com/kiln-operator/kiln/internal/workload"
	"github.com/kiln-operator/kiln/internal/workload/kinds"
)

// Fleet has the releases, policies and held workloads of a namespace, or of all. It needs only the releases.
type Fleet struct {
	// Changed is raised when Read may have something new.
	Changed feed.Signal

	releases *source[*api.BatchRelease]
	policies *source[*api.ReleasePolicy]
	held     []*source[view.HeldWorkload]

	classes         *source[*api.ReleaseClass]
	clusterPolicies *source[*api.ClusterReleasePolicy]
	freezes         *source[*api.ReleaseFreeze]
	namespace       map[string]string
}

// Unread is a resource that could not be read, or watched.
type Unread struct {
	Resource string
	Err      error
}

// UnreadNote names all the resources that are forbidden in one clause, and gives the error of each other one.
func UnreadNote(unread []Unread) string {
	var forbidden, clauses []string
	for _, u := range unread {
		if apierrors.IsForbidden(u.Err) {
			forbidden = append(forbidden, u.Resource)
		} else {
			clauses = append(clauses, fmt.Sprintf("%s could not be read: %v", u.Resource, u.Err))
		}
	}
	if len(forbidden) > 0 {
		clauses = append(clauses, "you may not read "+strings.Join(forbidden, ", "))
	}
	return "Held and rejected workloads may be missing, as " + strings.Join(clauses, "; ")
}

// source is one resource: its first list, and for a watch the feed that takes over from that.
type source[T any] struct {
	resource string
	items    []T
	err      error
	live     func() (items []T, synced bool, err error)
}

// read has the last items that were seen, also with an error.
func (s *source[T]) read() ([]T, error) {
	if s.live != nil {
		items, synced, err := s.live()
		if synced {
			s.items = items
		}
		if synced || err != nil {
			s.err = err
		}
	}
	return s.items, s.err
}

func withoutManagedFields[O feed.Object](object, _ O) O {
	object.SetManagedFields(nil)
	return object
}

// OfFleet reads the client's namespace, or all if it has none. With watch it keeps up until ctx ends. With idle it also
// reads the workloads that are under a policy and not held, which are most.
func OfFleet(ctx context.Context, client *kube.Client, watch, idle bool) (*Fleet, error) {
	f := &Fleet{Changed: feed.NewSignal(), policies: &source[*api.ReleasePolicy]{resource: "releasepolicies"}}
	releases, err := client.History(ctx)
	if err != nil {
		return nil, err
	}
	f.releases = &source[*api.BatchRelease]{items: releases}
	if list, err := client.Policies().List(ctx, metav1.ListOptions{}); err != nil {
		f.policies.err = err
	} else {
		for i := range list.Items {
			f.policies.items = append(f.policies.items, &list.Items[i])
		}
	}
	selector := api.LabelHold + "=" + string(api.HoldHeld)
	if idle {
		selector = api.LabelHold
	}
	for _, kind := range kinds.All {
		f.held = append(f.held, f.openHeld(ctx, client, kind, selector, watch))
	}
	f.classes = openClusterWide[*api.ReleaseClass](ctx, f, "releaseclasses", client.Classes(), watch)
	f.clusterPolicies = openClusterWide[*api.ClusterReleasePolicy](ctx, f, "clusterreleasepolicies", client.ClusterPolicies(), watch)
	f.freezes = openClusterWide[*api.ReleaseFreeze](ctx, f, "releasefreezes", client.Freezes(), watch)
	if client.Namespace != metav1.NamespaceAll {
		f.namespace = client.NamespaceLabels(ctx)
	}
	if watch {
		f.releases.live = feed.Open(ctx, client.Releases(), feed.Filter{}, withoutManagedFields[*api.BatchRelease], f.Changed.Raise).List
		f.policies.live = feed.Open(ctx, client.Policies(), feed.Filter{}, withoutManagedFields[*api.ReleasePolicy], f.Changed.Raise).List
	}
	return f, ctx.Err()
}

// openClusterWide does not count it as an error that the user may not read a kind. Releases and policies say for themselves
// what a class or a freeze does to them.
func openClusterWide[O feed.Object, L runtime.Object](ctx context.Context, f *Fleet, resource string, client feed.Client[L], watch bool) *source[O] {
	s := &source[O]{resource: resource}
	list, err := client.List(ctx, metav1.ListOptions{})
	if kube.Hidden(err) {
		return s
	}
	if s.err = err; err == nil {
		s.err = meta.EachListItem(list, func(item runtime.Object) error {
			s.items = append(s.items, item.(O))
			return nil
		})
	}
	if watch {
		s.live = feed.Open(ctx, client, feed.Filter{}, withoutManagedFields[O], f.Changed.Raise).List
	}
	return s
}

// readInto notes a source that cannot be read among the unread ones.
func (s *source[T]) readInto(unread *[]Unread) []T {
	items, err := s.read()
	if err != nil {
		*unread = append(*unread, Unread{s.resource, err})
	}
	return items
}

func (f *Fleet) openHeld(ctx context.Context, client *kube.Client, kind *workload.Adapter, selector string, watch bool) *source[view.HeldWorkload] {
	trim := func(d *document.Document, _ view.HeldWorkload) view.HeldWorkload {
		return view.HeldWorkload{Namespace: d.GetNamespace(), Ref: kube.RefOf(kind, d.GetName()), Labels: d.GetLabels()}
	}
	found, served, err := client.Labelled(ctx, kind, selector)
	s := &source[view.HeldWorkload]{resource: resourceOf(kind), err: err}
	for i := range found {
		s.items = append(s.items, trim(&found[i], view.HeldWorkload{}))
	}
	if watch && served != nil {
		s.live = feed.Open(ctx, served, feed.Filter{Labels: selector}, trim, f.Changed.Raise).List
	}
	return s
}

// Read returns what is known now. With an error, the watch of the releases is broken, and they may be out of date.
func (f *Fleet) Read() (fleet view.Fleet, unread []Unread, err error) {
	fleet.Policies = f.policies.readInto(&unread)
	for _, s := range f.held {
		for _, w := range s.readInto(&unread) {
			if w.Labels[api.LabelHold] == string(api.HoldHeld) {
				fleet.Held = append(fleet.Held, w)
			} else {
				fleet.Idle = append(fleet.Idle, w)
			}
		}
	}
	fleet.Partial = len(unread) > 0
	fleet.ClusterWide = view.ClusterWide{
		Classes: f.classes.readInto(&unread), ClusterPolicies: f.clusterPolicies.readInto(&unread), Freezes: f.freezes.readInto(&unread), Namespace: f.namespace,
	}
	fleet.Releases, err = f.releases.read()
	slices.SortFunc(fleet.Releases, kube.ByAge)
	return fleet, unread, err
}
