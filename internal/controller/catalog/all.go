package catalog

import (
	"context"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// EnqueueAll asks for a pass of every object of one of the cluster-wide kinds, of which a cluster has few.
func (c *Catalog) EnqueueAll(kind client.ObjectList) handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, _ client.Object) (requests []reconcile.Request) {
		list := kind.DeepCopyObject().(client.ObjectList)
		err := c.cache.List(ctx, list, client.UnsafeDisableDeepCopy)
		if err == nil {
			err = meta.EachListItem(list, func(item runtime.Object) error {
				requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(item.(client.Object))})
				return nil
			})
		}
		if err != nil {
			// A list from the cache fails only before it has started, and every object is then about to have a pass.
			log.FromContext(ctx).Error(err, "Could not list the objects that a change may affect")
		}
		return requests
	})
}
