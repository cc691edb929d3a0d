package kube

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/policy"
)

// Policy returns a policy by its name.
func (c *Client) Policy(ctx context.Context, name string) (*api.ReleasePolicy, error) {
	list, err := c.Policies().List(ctx, metav1.ListOptions{FieldSelector: "metadata.name=" + name})
	if err != nil {
		return nil, Unserved(err)
	}
	if len(list.Items) == 0 {
		return nil, fmt.Errorf("there is no policy %s in namespace %s; check the name and --namespace", name, c.Namespace)
	}
	return &list.Items[0], nil
}

// PolicyFor returns the policy that has a workload with these labels or is going to, or nil.
func (c *Client) PolicyFor(ctx context.Context, ref api.TargetRef, labels map[string]string) (*api.ReleasePolicy, error) {
	list, err := c.Policies().List(ctx, metav1.ListOptions{})
	if err != nil || ref.Cluster != "" {
		return nil, Unserved(err)
	}
	policies := make([]*api.ReleasePolicy, len(list.Items))
	for i := range list.Items {
		policies[i] = &list.Items[i]
	}
	return policy.OwnerAmong(policies, ref, labels), nil
}
