// Package inventory knows the name and labels of every workload, from one metadata watch for each kind.
// It is all that an idle policy costs.
package inventory

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/feed"
	"github.com/kiln-operator/kiln/internal/workload/kinds"
)

// Workload is a workload's metadata. It is shared, and not to be changed.
type Workload struct {
	Key
	UID        types.UID
	Generation int64
	Labels     map[string]string
	// OwnPartition is the partition that the hold has borrowed. It changes with no new generation.
	OwnPartition string
	// Authors is the annotation that lists who has changed a held template.
	Authors string
	// TakenOverBy is the annotation that names who has labelled it kiln.dev/hold=off.
	TakenOverBy string
}

// Key names a workload. Make one with KeyOf, so that equal workloads have equal keys.
type Key struct {
	Namespace string
	Ref       api.TargetRef
}

// KeyOf spells a reference in one way, whichever apiVersion it has.
func KeyOf(namespace string, ref api.TargetRef) Key {
	kind := ref.GroupKind()
	ref.APIVersion, ref.Service = "", ""
	if ref.GroupKind() != kind {
		ref.APIVersion = kind.Group + "/v1beta1"
	}
	return Key{Namespace: namespace, Ref: ref}
}

// Hold is the state of the workload's hold.
func (w *Workload) Hold() api.Hold { return api.Hold(w.Labels[api.LabelHold]) }

// Inventory is the workloads of some namespaces. Those that are being deleted, and Kiln's canaries, are not in it.
type Inventory struct {
	watches []*kindWatch

	mu          sync.Mutex
	subscribers []func(before, after *Workload)
	onOutage    []func()
}

// New makes an inventory of some namespaces, or of all if none is given. It is empty until Start.
func New(config *rest.Config, namespaces []string) (*Inventory, error) {
	config = rest.CopyConfig(config)
	config.QPS, config.RateLimiter = -1, nil
	client, err := metadata.NewForConfig(config)
	if err != nil {
		return nil, fmt.Errorf("connecting to the cluster: %w", err)
	}
	if len(namespaces) == 0 {
		namespaces = []string{metav1.NamespaceAll}
	}
	inv := &Inventory{}
	for _, namespace := range slices.Compact(slices.Sorted(slices.Values(namespaces))) {
		for _, adapter := range kinds.All {
			inv.watches = append(inv.watches, newKindWatch(client, adapter, namespace, inv))
		}
	}
	return inv, nil
}

// Start runs the watches until ctx ends.
func (inv *Inventory) Start(ctx context.Context) error {
	var group sync.WaitGroup
	for _, k := range inv.watches {
		group.Go(func() { k.run(ctx) })
	}
	group.Wait()
	return nil
}

// Await returns once every kind has been listed, or has failed to be.
func (inv *Inventory) Await(ctx context.Context) error {
	for _, k := range inv.watches {
		select {
		case <-k.answered:
		case <-ctx.Done():
			return fmt.Errorf("listing %s: %w", k.adapter.Resource, context.Cause(ctx))
		}
	}
	return nil
}

// Subscribe has notify called for each workload there is, and then whenever one comes, goes, or changes
// in any field of Workload. A workload that is not there is nil.
func (inv *Inventory) Subscribe(notify func(before, after *Workload)) {
	inv.mu.Lock()
	inv.subscribers = append(inv.subscribers, notify)
	inv.mu.Unlock()
	for _, k := range inv.watches {
		// A watch that is broken still has what it saw last.
		workloads, _, _ := k.List()
		for _, w := range workloads {
			if w != nil {
				notify(nil, w)
			}
		}
	}
}

func (inv *Inventory) publish(changes []feed.Change[*Workload]) {
	inv.mu.Lock()
	subscribers := inv.subscribers
	inv.mu.Unlock()
	for _, c := range changes {
		// Most events are of a workload's status, of which nothing is kept.
		if !reflect.DeepEqual(c.Before, c.After) {
			for _, notify := range subscribers {
				notify(c.Before, c.After)
			}
		}
	}
}

// OnOutage has notify called when a watch has been down for a while, and when it is up again. WatchError says which.
func (inv *Inventory) OnOutage(notify func()) {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	inv.onOutage = append(inv.onOutage, notify)
}

func (inv *Inventory) reportOutage() {
	inv.mu.Lock()
	subscribers := inv.onOutage
	inv.mu.Unlock()
	for _, notify := range subscribers {
		notify()
	}
}

// covering lists the watches of a namespace: of one kind, or of all if ref is nil.
func (inv *Inventory) covering(namespace string, ref *api.TargetRef) []*kindWatch {
	var found []*kindWatch
	for _, k := range inv.watches {
		if (k.namespace == metav1.NamespaceAll || k.namespace == namespace) && (ref == nil || ref.GroupKind() == k.adapter.GroupKind) {
			found = append(found, k)
		}
	}
	return found
}

// Get returns a workload, or nil.
func (inv *Inventory) Get(key Key) *Workload {
	for _, k := range inv.covering(key.Namespace, &key.Ref) {
		if w := k.Get(key.Namespace, key.Ref.Name); w != nil {
			return w
		}
	}
	return nil
}

// List returns the workloads of a namespace that match, in a fixed order.
func (inv *Inventory) List(namespace string, match func(*Workload) bool) []*Workload {
	var found []*Workload
	for _, k := range inv.covering(namespace, nil) {
		found = append(found, k.Select(namespace, func(w *Workload) bool { return w != nil && match(w) })...)
	}
	return found
}

// WatchError says why a kind, or with a nil ref any kind, has never been listed or has not been watched for a while.
// One that is not served is just empty.
func (inv *Inventory) WatchError(namespace string, ref *api.TargetRef) error {
	for _, k := range inv.covering(namespace, ref) {
		if err := k.err(); err != nil {
			return err
		}
	}
	return nil
}

// Refresh reads one workload from the API server, so that the inventory shows it no older than it is now.
func (inv *Inventory) Refresh(ctx context.Context, key Key) error {
	return inv.refresh(ctx, key.Namespace, &key.Ref, "metadata.name="+key.Ref.Name)
}

// RefreshAll is Refresh for a whole namespace.
func (inv *Inventory) RefreshAll(ctx context.Context, namespace string) error {
	return inv.refresh(ctx, namespace, nil, "")
}

func (inv *Inventory) refresh(ctx context.Context, namespace string, ref *api.TargetRef, fields string) error {
	for _, k := range inv.covering(namespace, ref) {
		if err := k.refresh(ctx, namespace, fields); err != nil {
			return err
		}
	}
	return nil
}
