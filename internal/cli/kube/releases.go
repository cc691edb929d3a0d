package kube

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/releasestatus"
)

// Release returns a release by its name.
func (c *Client) Release(ctx context.Context, name string) (*api.BatchRelease, error) {
	br, err := c.Releases().Get(ctx, name, metav1.GetOptions{})
	if !apierrors.IsNotFound(err) {
		return br, err
	}
	all, err := c.History(ctx)
	if err != nil {
		return nil, err
	}
	workload := "KIND/" + name
	for _, br := range all {
		if i := slices.IndexFunc(br.Spec.Targets, func(t api.Target) bool { return t.Name == name }); i >= 0 {
			workload = br.Spec.Targets[i].String()
		}
	}
	known := "no release at all (see --namespace)"
	if len(all) > 0 {
		known = "lately " + joinNames(all[max(len(all)-3, 0):])
	}
	return nil, fmt.Errorf("there is no release %s; namespace %s has %s. For a workload, write %s", name, c.Namespace, known, workload)
}

// History lists the releases of any of these workloads, or all releases if none is given, oldest first.
func (c *Client) History(ctx context.Context, refs ...api.TargetRef) ([]*api.BatchRelease, error) {
	list, err := c.Releases().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, Unserved(err)
	}
	var found []*api.BatchRelease
	for i := range list.Items {
		br := &list.Items[i]
		if len(refs) == 0 || slices.ContainsFunc(refs, func(ref api.TargetRef) bool { return releasestatus.HasTarget(br, ref) }) {
			found = append(found, br)
		}
	}
	slices.SortFunc(found, ByAge)
	return found, nil
}

// ByAge orders releases from the oldest. Times are to the second, so among those of one second the
// order of finishing decides.
func ByAge(a, b *api.BatchRelease) int {
	ended := func(br *api.BatchRelease) time.Time {
		if br.Status.CompletionTime == nil {
			return time.Unix(1<<40, 0)
		}
		return br.Status.CompletionTime.Time
	}
	written := 0
	if a.Finished() && b.Finished() {
		written, _ = resourceversion.CompareResourceVersion(a.ResourceVersion, b.ResourceVersion)
	}
	return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), ended(a).Compare(ended(b)), written, cmp.Compare(a.Name, b.Name))
}

// joinNames lists releases for a sentence.
func joinNames(releases []*api.BatchRelease) string {
	names := make([]string, len(releases))
	for i, br := range releases {
		names[i] = br.Name
	}
	return strings.Join(names, ", ")
}

// Workloads returns the workload that a subject names, or a release's targets.
func (c *Client) Workloads(ctx context.Context, subject Subject) ([]api.TargetRef, error) {
	if subject.Release == "" {
		return []api.TargetRef{subject.Workload}, nil
	}
	br, err := c.Release(ctx, subject.Release)
	if err != nil {
		return nil, err
	}
	return releasestatus.Refs(br.Spec), nil
}

// Current returns the release to steer: the named one, or a workload's only unfinished one, or else its last.
func (c *Client) Current(ctx context.Context, subject Subject) (*api.BatchRelease, error) {
	if subject.Release != "" {
		return c.Release(ctx, subject.Release)
	}
	all, err := c.History(ctx, subject.Workload)
	if err != nil {
		return nil, err
	}
	switch running := slices.DeleteFunc(slices.Clone(all), (*api.BatchRelease).Finished); {
	case len(all) == 0:
		return nil, fmt.Errorf("%s has no release in namespace %s; check the name and --namespace, or make one with kubectl kiln start", subject.Workload, c.Namespace)
	case len(running) > 1:
		return nil, fmt.Errorf("%s has the unfinished releases %s; name the one you mean", subject.Workload, joinNames(running))
	case len(running) == 1:
		return running[0], nil
	}
	return all[len(all)-1], nil
}

// Create creates a release, or with dryRun only has it checked and defaulted.
func (c *Client) Create(ctx context.Context, br *api.BatchRelease, dryRun bool) (*api.BatchRelease, error) {
	options := metav1.CreateOptions{FieldManager: api.PluginFieldManager, FieldValidation: metav1.FieldValidationStrict}
	if dryRun {
		options.DryRun = []string{metav1.DryRunAll}
	}
	created, err := onceSchemaIsLoaded(func() (*api.BatchRelease, error) { return c.Releases().Create(ctx, br, options) })
	return created, Unserved(err)
}
