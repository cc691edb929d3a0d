package preview

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/class"
	"github.com/kiln-operator/kiln/internal/cli/kube"
	"github.com/kiln-operator/kiln/internal/clusterpolicy"
	"github.com/kiln-operator/kiln/internal/freeze"
	"github.com/kiln-operator/kiln/internal/phrase"
	"github.com/kiln-operator/kiln/internal/policy"
	"github.com/kiln-operator/kiln/internal/releasestatus"
	"github.com/kiln-operator/kiln/internal/view"
	"github.com/kiln-operator/kiln/internal/workload/kinds"
)

var dryRun = metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}

// validated takes the outcome of creating an object as a dry run. It returns a warning if the user may not.
func validated(err error, what string) (warnings []string, _ error) {
	if err == nil || apierrors.IsAlreadyExists(err) {
		return nil, nil
	}
	p := &previewer{}
	err = p.warnIfForbidden(kube.Unserved(err), "The "+what+" was not validated")
	return p.report.Warnings, err
}

// Class lists the workloads whose policies name a class, with the batches that each would get.
func Class(ctx context.Context, client *kube.Client, rc *api.ReleaseClass) (c view.Coverage, err error) {
	judged := kube.JudgeClass(rc)
	c = view.Coverage{Kind: "ReleaseClass", Name: rc.Name, Summary: class.Describe(judged.Strategy) + ".", Items: []view.Covered{}}
	_, err = client.Classes().Create(ctx, &api.ReleaseClass{ObjectMeta: withoutServerFields(rc.ObjectMeta), Spec: rc.Spec}, dryRun)
	if c.Warnings, err = validated(err, "class"); err != nil {
		return c, err
	}
	if judged.Invalid != "" {
		return c, errors.New(judged.Invalid)
	}
	var unsuited []string
	for _, adapter := range kinds.All {
		if _, err := batchesOf(policy.SpecFor(&api.ReleasePolicy{Spec: api.ReleasePolicySpec{Strategy: judged.Strategy}}, kube.RefOf(adapter, "any")), 1); err != nil {
			unsuited = append(unsuited, adapter.Title)
		}
	}
	if len(unsuited) > 0 {
		c.Warnings = append(c.Warnings, "Releases of these kinds would be refused: "+phrase.List(unsuited, len(kinds.All)))
	}
	everything, err := survey(ctx, client)
	if apierrors.IsForbidden(err) {
		c.Warnings = append(c.Warnings, "Its workloads are not listed, as you may not read all namespaces")
		return c, nil
	}
	for _, w := range everything.workloads {
		if owner := everything.ownerOf(w); owner != nil && owner.Spec.ClassName == rc.Name {
			c.Items = append(c.Items, w.under(owner, judged))
		}
	}
	return c, err
}

// ClusterPolicy lists the workloads that a cluster policy selects, with the batches that each would get.
func ClusterPolicy(ctx context.Context, client *kube.Client, crp *api.ClusterReleasePolicy) (c view.Coverage, err error) {
	c = view.Coverage{Kind: clusterpolicy.Kind, Name: crp.Name, Items: []view.Covered{}}
	_, err = client.ClusterPolicies().Create(ctx, &api.ClusterReleasePolicy{ObjectMeta: withoutServerFields(crp.ObjectMeta), Spec: crp.Spec}, dryRun)
	if c.Warnings, err = validated(err, "policy"); err != nil {
		return c, err
	}
	judged, err := client.Class(ctx, crp.Spec.ClassName)
	if err = cmp.Or(err, judged.Err()); err != nil {
		return c, err
	}
	namespaces, err := client.Namespaces(ctx, crp.Spec.NamespaceSelector.Matches)
	if err != nil {
		return c, err
	}
	everything, err := survey(ctx, client)
	if err != nil {
		return c, err
	}
	managed := map[string]*api.ReleasePolicy{}
	for _, namespace := range namespaces {
		rp := clusterpolicy.Managed(crp, &api.ReleasePolicy{ObjectMeta: metav1.ObjectMeta{Namespace: namespace.Name, CreationTimestamp: metav1.Now()}}, nil)
		others := slices.DeleteFunc(everything.policies[rp.Namespace], func(other *api.ReleasePolicy) bool { return other.Name == rp.Name })
		managed[rp.Namespace], everything.policies[rp.Namespace] = rp, append(others, rp)
	}
	covered := 0
	for _, w := range everything.workloads {
		switch rp := managed[w.GetNamespace()]; {
		case rp == nil || !policy.Wants(rp, w.ref, w.GetLabels()) || policy.LeavesOut(rp, w.ref):
		case everything.ownerOf(w) == rp:
			c.Items, covered = append(c.Items, w.under(rp, judged)), covered+1
		default:
			c.Items = append(c.Items, view.Covered{Namespace: w.GetNamespace(), Name: w.ref.String(), Effect: "stays under policy " + everything.ownerOf(w).Name})
		}
	}
	verb := "Gives"
	if crp.Spec.Required {
		verb = "Requires"
	}
	c.Summary = fmt.Sprintf("%s class %s, for %s in %s.", verb, judged.Name,
		phrase.Plural(covered, "workload", "workloads"), phrase.Plural(len(namespaces), "namespace", "namespaces"))
	return c, nil
}

// Freeze says when a freeze would be active, and lists the unfinished releases that it selects.
func Freeze(ctx context.Context, client *kube.Client, f *api.ReleaseFreeze) (c view.Coverage, err error) {
	c = view.Coverage{Kind: "ReleaseFreeze", Name: f.Name, Items: []view.Covered{}}
	blank := &api.ReleaseFreeze{ObjectMeta: withoutServerFields(f.ObjectMeta), Spec: f.Spec}
	_, err = client.Freezes().Create(ctx, blank, dryRun)
	if c.Warnings, err = validated(err, "freeze"); err != nil {
		return c, err
	}
	period := freeze.PeriodOf(f.Spec, time.Now())
	if period.Invalid != nil {
		return c, period.Invalid
	}
	namespaces, err := client.Namespaces(ctx, f.Spec.InNamespace)
	if err != nil {
		return c, err
	}
	status, _ := freeze.Status(blank, len(namespaces), time.Now())
	c.Summary = status.Message + "."
	if !period.Active {
		return c, nil
	}
	releases, err := client.In(metav1.NamespaceAll).History(ctx)
	for _, namespace := range namespaces {
		for _, br := range releases {
			if br.Namespace != namespace.Name || br.Finished() || br.Status.Ending != nil {
				continue
			}
			if slices.ContainsFunc(labelsOf(ctx, client.In(br.Namespace), br), func(labels map[string]string) bool { return f.Spec.Covers(namespace.Labels, labels) }) {
				c.Items = append(c.Items, view.Covered{Namespace: br.Namespace, Name: br.Name, Effect: effectOfFreeze(br)})
			}
		}
	}
	return c, err
}

func effectOfFreeze(br *api.BatchRelease) string {
	switch {
	case br.Status.Overridden:
		return "goes on, as it has an override"
	case releasestatus.GoesBack(&br.Spec, &br.Status):
		return "goes on, as it is going back"
	}
	return "stops where it is"
}

// labelsOf has the labels of each of a release's workloads. One that cannot be read has none.
func labelsOf(ctx context.Context, client *kube.Client, br *api.BatchRelease) []map[string]string {
	all := make([]map[string]string, len(br.Spec.Targets))
	for i, t := range br.Spec.Targets {
		if found, _, _ := client.Get(ctx, t.TargetRef); found != nil {
			all[i] = found.GetLabels()
		}
	}
	return all
}
