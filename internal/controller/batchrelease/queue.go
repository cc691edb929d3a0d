package batchrelease

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
)

const (
	// A pass costs time for each pod, so a large release gathers events for longer. Its CPU then grows
	// with its size, not with the square of it.
	debouncePerPod = 500 * time.Microsecond
	// With many releases at once the cluster is slow anyway, and events come in fewer passes.
	debouncePerRelease = 10 * time.Millisecond
	longestDebounce    = time.Second
)

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// The priorities of passes. One is urgent if it may stop a release or take it back.
const (
	ordinary = iota
	urgent
)

// debounce is how long events are gathered before a pass: for 200 pods, with 11 releases busy, 100ms + 100ms.
// An urgent pass does not wait for the sake of other releases.
func (r *reconciler) debounce(pods int32, priority int) time.Duration {
	delay := time.Duration(pods) * debouncePerPod
	if priority != urgent {
		delay += time.Duration(max(r.busy.Load()-1, 0)) * debouncePerRelease
	}
	return min(delay, longestDebounce)
}

func (r *reconciler) enqueue(name types.NamespacedName, after time.Duration) {
	r.enqueueAs(ordinary, name, after)
}

func (r *reconciler) enqueueAs(priority int, name types.NamespacedName, after time.Duration) {
	r.mu.Lock()
	queue := r.queue
	r.mu.Unlock()
	add(queue, priority, name, after)
}

func add(q queue, priority int, name types.NamespacedName, after time.Duration) {
	// Setup asks for this kind of queue.
	q.(priorityqueue.PriorityQueue[reconcile.Request]).AddWithOpts(priorityqueue.AddOpts{After: after, Priority: &priority}, reconcile.Request{NamespacedName: name})
}

// handler asks for a pass of a release that changes, and of its rivals. A person's change is urgent, as it
// may be a cancel; any other is mostly the echo of a pass's own write.
func (r *reconciler) handler() handler.EventHandler {
	changed := func(ctx context.Context, object client.Object, q queue, after time.Duration) {
		q.AddAfter(reconcile.Request{NamespacedName: client.ObjectKeyFromObject(object)}, after)
		if br, ok := object.(*api.BatchRelease); ok {
			rivals, err := r.rivals(ctx, br)
			if err != nil {
				// A list from the cache fails only before it has started, and every release is then about to have a pass.
				log.FromContext(ctx).Error(err, "Could not list the other releases of a release's targets")
			}
			for _, rival := range rivals {
				q.Add(reconcile.Request{NamespacedName: client.ObjectKeyFromObject(rival)})
			}
			for _, t := range br.Status.Targets {
				if t.Cluster == "" {
					continue
				}
				// No watch of the workload tells those that have left it held.
				for _, name := range r.leftHeldBy(br.Namespace, t.TargetRef) {
					q.Add(reconcile.Request{NamespacedName: name})
				}
			}
		}
	}
	return handler.Funcs{
		CreateFunc: func(ctx context.Context, e event.CreateEvent, q queue) { changed(ctx, e.Object, q, 0) },
		DeleteFunc: func(ctx context.Context, e event.DeleteEvent, q queue) { changed(ctx, e.Object, q, 0) },
		UpdateFunc: func(ctx context.Context, e event.UpdateEvent, q queue) {
			switch {
			case e.ObjectOld.GetUID() != e.ObjectNew.GetUID():
				changed(ctx, e.ObjectOld, q, 0)
				changed(ctx, e.ObjectNew, q, 0)
			case e.ObjectOld.GetGeneration() != e.ObjectNew.GetGeneration():
				add(q, urgent, client.ObjectKeyFromObject(e.ObjectNew), 0)
				changed(ctx, e.ObjectNew, q, 0)
			default:
				changed(ctx, e.ObjectNew, q, r.debounce(0, ordinary))
			}
		},
	}
}
