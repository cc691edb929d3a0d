package kube

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/document"
	"github.com/kiln-operator/kiln/internal/workload"
	"github.com/kiln-operator/kiln/internal/workload/kinds"
)

func adapterFor(ref api.TargetRef) (*workload.Adapter, error) {
	if adapter := kinds.For(ref.GroupKind()); adapter != nil {
		return adapter, nil
	}
	return nil, fmt.Errorf("%s is not of a kind that Kiln releases", ref)
}

// Load opens a session on a workload. The caller closes it.
func (c *Client) Load(ctx context.Context, ref api.TargetRef) (*workload.Session, *workload.State, error) {
	adapter, err := adapterFor(ref)
	if err != nil {
		return nil, nil, err
	}
	cluster, err := c.Cluster(ctx, ref.Cluster)
	if err != nil {
		return nil, nil, err
	}
	return workload.Load(ctx, cluster, adapter, c.Namespace, ref.Name)
}

// Get reads a workload, which is nil if it does not exist. Unlike Load it needs no right but to list
// the kind. The client is of the version that the cluster serves, and nil if it serves none.
func (c *Client) Get(ctx context.Context, ref api.TargetRef) (*document.Document, *document.Client, error) {
	found, client, err := c.list(ctx, ref, metav1.ListOptions{FieldSelector: "metadata.name=" + ref.Name})
	if len(found) == 0 {
		return nil, client, err
	}
	return &found[0], client, nil
}

// All reads the workloads of one kind and cluster.
func (c *Client) All(ctx context.Context, of api.TargetRef) ([]document.Document, error) {
	found, _, err := c.list(ctx, of, metav1.ListOptions{})
	return found, err
}

// Siblings lists the workloads of one kind and cluster that a label selector matches, canaries aside.
func (c *Client) Siblings(ctx context.Context, of api.TargetRef, selector *api.Selector) ([]api.TargetRef, error) {
	found, err := c.All(ctx, of)
	var refs []api.TargetRef
	for _, object := range found {
		of.Name = object.GetName()
		if object.GetLabels()[api.LabelCanary] != "true" && selector.Matches(object.GetLabels()) {
			refs = append(refs, of)
		}
	}
	return refs, err
}

// Labelled lists the workloads of one kind that have some labels. The client is nil if the cluster does not serve the kind.
func (c *Client) Labelled(ctx context.Context, kind *workload.Adapter, selector string) ([]document.Document, *document.Client, error) {
	local, err := c.Cluster(ctx, "")
	if err != nil {
		return nil, nil, err
	}
	found, client, err := kind.List(ctx, local, c.Namespace, metav1.ListOptions{LabelSelector: selector})
	if apierrors.IsForbidden(err) {
		// Rights are checked first, so without Kruise its kinds are forbidden to most users, and yet nothing is hidden.
		if apierrors.IsNotFound(local.Core.RESTClient().Get().AbsPath("/apis", kind.GroupKind.Group).Do(ctx).Error()) {
			return nil, nil, nil
		}
	}
	return found, client, err
}

func (c *Client) list(ctx context.Context, ref api.TargetRef, options metav1.ListOptions) ([]document.Document, *document.Client, error) {
	adapter, err := adapterFor(ref)
	if err != nil {
		return nil, nil, err
	}
	cluster, err := c.Cluster(ctx, ref.Cluster)
	if err != nil {
		return nil, nil, err
	}
	return adapter.List(ctx, cluster, c.Namespace, options)
}

// Missing is the error for a workload that does not exist.
func (c *Client) Missing(ref api.TargetRef) error {
	hint := ""
	kruise := api.TargetRef{APIVersion: api.GroupKruise + "/v1", Kind: ref.Kind, Name: ref.Name, Cluster: ref.Cluster}
	if !kruise.Same(ref) && kinds.For(kruise.GroupKind()) != nil {
		hint = fmt.Sprintf(" (Kruise's is %s)", kruise)
	}
	return fmt.Errorf("%s does not exist in namespace %s; check the kind%s, the name and --namespace", ref, c.Namespace, hint)
}
