// Package workload observes and drives a workload of any kind. What differs between kinds is behind
// Adapter, with a package for each beneath this one.
//
//	Session.Observe: feeds ──► Reader, Adapter.Read ──► State and Driver
//	Session.Act:     State and Goal ──► planner, Driver ──► Write ──► executor ──► API server
//
// Only a function that takes a context makes requests. The planner and the drivers take none.
package workload

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/blame"
	"github.com/kiln-operator/kiln/internal/cluster"
	"github.com/kiln-operator/kiln/internal/document"
	"github.com/kiln-operator/kiln/internal/target"
	"github.com/kiln-operator/kiln/internal/workload/patch"
)

// Adapter is one kind of workload.
type Adapter struct {
	// Title is what people call the kind.
	Title     string
	GroupKind schema.GroupKind
	Resource  string
	// ShortNames are those that kubectl takes for the resource.
	ShortNames []string
	// Versions lists the API versions that the adapter reads, the preferred one first.
	Versions []string
	// Actions and Styles are what the kind can do.
	Actions []api.Action
	Styles  []api.Style
	// PerNode means one pod on each node, so that batches can choose nodes.
	PerNode bool
	// HasCurrentRevision means that a partition keeps pods on status.currentRevision, which a hold must then keep as it is.
	HasCurrentRevision bool
	// Read fills in what depends on the kind, opening the feeds that it needs through the session.
	// It is called before those have loaded too, and its result is then thrown away.
	Read func(r *Reader, state *State) (Driver, error)
	// ListHistory is for a kind that keeps its earlier templates in other objects than ControllerRevisions.
	ListHistory HistoryLister
	// RollbackHold is the annotations that go with a rollback of every pod, if a full hold will not do.
	RollbackHold map[string]string
	// Pinned is the kind of the objects that the workload controls and that Kiln pins to a size, if there is one.
	Pinned schema.GroupVersionKind
	// CopiesAnnotations means that the workload's controller keeps copying its annotations to the objects that Kiln pins.
	CopiesAnnotations bool
	// Reroute, if set, names another version through which to repeat a write that was refused.
	Reroute func(refusal error) (version string)
	// InPlace reads a pod's last update in place, for a kind that can do those.
	InPlace func(*corev1.Pod) blame.InPlace
}

// GroupVersionResource is the kind's resource in one of its versions.
func (a *Adapter) GroupVersionResource(version string) schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: a.GroupKind.Group, Version: version, Resource: a.Resource}
}

// WorkloadName is such as Deployment.apps/web. Unlike a UID, it outlasts a restore.
func (a *Adapter) WorkloadName(name string) string { return a.GroupKind.String() + "/" + name }

// List lists workloads through the first version that the cluster serves, and returns the client of that version.
// A kind that is not served has no workloads, and no client. The empty namespace is all.
func (a *Adapter) List(ctx context.Context, c *cluster.Cluster, namespace string, options metav1.ListOptions) ([]document.Document, *document.Client, error) {
	for _, version := range a.Versions {
		client := c.Documents.In(namespace, a.GroupVersionResource(version))
		list, err := client.List(ctx, options)
		if apierrors.IsNotFound(err) {
			continue
		}
		if err != nil {
			return nil, nil, err
		}
		return list.Items, client, nil
	}
	return nil, nil, nil
}

// Driver says how to move one workload from the state in which it was read. It makes no request: what is to be
// done, it returns as a Write, which may be nil.
type Driver interface {
	// Vet returns a Refusal if this workload, as it is set up, cannot do an operation, or dry runs that find out.
	Vet(op Operation) Write
	// Hold returns the annotations that the hold rule should carry into the spec. None is a full hold.
	Hold(goal target.Goal) map[string]string
	// Shrink has a smaller size take the named pods, by a write before the size or by edits that go with it.
	Shrink(pods []Pod) (before Write, with []patch.Edit)
	// NewPods says which pods are to get the readiness gate: those of an owner, with a hash if that is not empty.
	// The owner is empty until it is known.
	NewPods(goal target.Goal) (owner types.UID, hash string)
	// Move is what brings the workload closer to the goal, once it has the goal's template, size and hold.
	Move(goal target.Goal) Write
	// CleanUp removes all that Move has left.
	CleanUp() Write
}

// OwnPause is the problem of a workload whose owner has paused its update strategy.
const OwnPause = "its own updateStrategy is paused"
