package kube

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/gentype"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/check"
	"github.com/kiln-operator/kiln/internal/class"
	"github.com/kiln-operator/kiln/internal/egress"
)

// Classes is the cluster's classes.
func (c *Client) Classes() *gentype.ClientWithList[*api.ReleaseClass, *api.ReleaseClassList] {
	return gentype.NewClientWithList("releaseclasses", c.rest, c.params, "",
		func() *api.ReleaseClass { return &api.ReleaseClass{} }, func() *api.ReleaseClassList { return &api.ReleaseClassList{} })
}

// ClusterPolicies is the cluster's cluster policies.
func (c *Client) ClusterPolicies() *gentype.ClientWithList[*api.ClusterReleasePolicy, *api.ClusterReleasePolicyList] {
	return gentype.NewClientWithList("clusterreleasepolicies", c.rest, c.params, "",
		func() *api.ClusterReleasePolicy { return &api.ClusterReleasePolicy{} }, func() *api.ClusterReleasePolicyList { return &api.ClusterReleasePolicyList{} })
}

// Freezes is the cluster's freezes.
func (c *Client) Freezes() *gentype.ClientWithList[*api.ReleaseFreeze, *api.ReleaseFreezeList] {
	return gentype.NewClientWithList("releasefreezes", c.rest, c.params, "",
		func() *api.ReleaseFreeze { return &api.ReleaseFreeze{} }, func() *api.ReleaseFreezeList { return &api.ReleaseFreezeList{} })
}

// Hidden reports whether a list of a cluster-wide kind failed only because the user is limited to some namespaces, as most
// are, or because the cluster's Kiln is older than the kind.
func Hidden(err error) bool { return apierrors.IsForbidden(err) || apierrors.IsNotFound(err) }

// JudgeClass validates a class as far as that does not depend on the operator's flags.
func JudgeClass(rc *api.ReleaseClass) class.Class {
	return class.Of(rc, check.NewRunner(egress.Guard{}, nil, nil).Validate)
}

// Class looks up a class. Someone who may not read classes gets the copy in the status of a policy of the namespace.
func (c *Client) Class(ctx context.Context, name string) (class.Class, error) {
	if i := slices.IndexFunc(c.Planned, func(rc *api.ReleaseClass) bool { return rc.Name == name }); i >= 0 {
		return JudgeClass(c.Planned[i]), nil
	}
	rc, err := c.Classes().Get(ctx, name, metav1.GetOptions{})
	switch {
	case err == nil:
		return JudgeClass(rc), nil
	case apierrors.IsNotFound(err):
		return class.Class{Name: name, Missing: true}, nil
	case apierrors.IsForbidden(err):
		policies, _ := c.visiblePolicies(ctx)
		for _, rp := range policies {
			if copied := rp.Status.Class; copied != nil && copied.Name == name {
				return class.Class{Name: name, Strategy: copied.Strategy}, nil
			}
		}
	}
	return class.Class{}, fmt.Errorf("reading class %s: %w", name, err)
}

// ClassesFor finds what bears on the strategy of a release whose workloads have some labels. It tells what is required from
// the policies that cluster policies keep in the namespace, which a team can read.
func (c *Client) ClassesFor(ctx context.Context, spec *api.BatchReleaseSpec, workloads []map[string]string) (seen class.Seen, err error) {
	policies, err := c.visiblePolicies(ctx)
	if err != nil {
		return seen, err
	}
	for _, rp := range policies {
		if rp.Required() && rp.Spec.Selector != nil && slices.ContainsFunc(workloads, rp.Spec.Selector.Matches) {
			seen.Required = append(seen.Required, class.Requirement{Policy: rp.ManagedBy(), ClassName: rp.Spec.ClassName, Revert: rp.Spec.Revert})
		}
	}
	return class.LookUp(spec, seen.Required, func(name string) (class.Class, error) { return c.Class(ctx, name) })
}

func (c *Client) visiblePolicies(ctx context.Context) ([]api.ReleasePolicy, error) {
	list, err := c.Policies().List(ctx, metav1.ListOptions{})
	switch {
	case err == nil:
		return list.Items, nil
	case Hidden(err):
		return nil, nil
	}
	return nil, err
}

// NamespaceLabels has the labels of the client's namespace. If that cannot be read, it has only the one with its name.
func (c *Client) NamespaceLabels(ctx context.Context) map[string]string {
	if local, err := c.Cluster(ctx, ""); err == nil {
		if namespace, err := local.Core.Namespaces().Get(ctx, c.Namespace, metav1.GetOptions{}); err == nil {
			return namespace.Labels
		}
	}
	return map[string]string{corev1.LabelMetadataName: c.Namespace}
}

// Namespaces lists the namespaces that match, in order.
func (c *Client) Namespaces(ctx context.Context, matches func(labels map[string]string) bool) ([]corev1.Namespace, error) {
	local, err := c.Cluster(ctx, "")
	if err != nil {
		return nil, err
	}
	list, err := local.Core.Namespaces().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(list.Items, func(n corev1.Namespace) bool { return n.DeletionTimestamp != nil || !matches(n.Labels) }), nil
}
