package preview

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/cli/kube"
	"github.com/kiln-operator/kiln/internal/phrase"
	"github.com/kiln-operator/kiln/internal/workload"
	"github.com/kiln-operator/kiln/internal/workload/kinds"
)

// unmatchedWorkloads is the error for a policy's selector that matches nothing. It looks for the usual cause: labels
// that are on the pod template only.
func unmatchedWorkloads(ctx context.Context, client *kube.Client, selector *api.Selector) error {
	var all, byPods []string
	for _, adapter := range kinds.All {
		// Covered has reported what cannot be listed.
		found, _ := client.All(ctx, kube.RefOf(adapter, ""))
		for i := range found {
			name := kube.RefOf(adapter, found[i].GetName()).String()
			all = append(all, name)
			if template, err := workload.Trim()(&found[i], nil).Template.Typed(); err == nil && selector.Matches(template.Labels) {
				byPods = append(byPods, name)
			}
		}
	}
	cause := "you can see no workload there"
	switch {
	case len(byPods) > 0:
		cause = "it goes by the labels of workloads, and matches only the pods of " + phrase.FirstFew(byPods)
	case len(all) > 0:
		cause = fmt.Sprintf("there you can see %s: %s", phrase.Plural(len(all), "workload", "workloads"), phrase.FirstFew(all))
	}
	return fmt.Errorf("its selector %s matches no workload in namespace %s, so no change would be held or released in batches; %s",
		metav1.FormatLabelSelector(selector.LabelSelector()), client.Namespace, cause)
}

// unmatchedNodes adds, to the refusal of a nodeSelector that matches nothing, the values that the nodes do have.
func (p *previewer) unmatchedNodes(refusal string) string {
	var nodes []map[string]string
	for _, t := range p.seen.Targets {
		nodes = append(nodes, t.Nodes...)
	}
	for n, batch := range p.br.EffectiveStrategy().Batches {
		if len(nodes) == 0 || !strings.Contains(refusal, fmt.Sprintf("batches[%d].nodeSelector", n)) {
			continue
		}
		var keys []string
		for _, key := range slices.Sorted(maps.Keys(batch.NodeSelector)) {
			keys = append(keys, fmt.Sprintf("it asks for %s=%s, and %s", key, batch.NodeSelector[key], valuesOf(nodes, key)))
		}
		return "; " + strings.Join(keys, "; ")
	}
	return ""
}

// valuesOf is such as "zone=a is on 2 nodes, zone=b is on 1 node".
func valuesOf(nodes []map[string]string, key string) string {
	counts := map[string]int{}
	for _, labels := range nodes {
		if value, found := labels[key]; found {
			counts[value]++
		}
	}
	var values []string
	for _, value := range slices.Sorted(maps.Keys(counts)) {
		values = append(values, fmt.Sprintf("%s=%s is on %s", key, value, phrase.Plural(counts[value], "node", "nodes")))
	}
	if len(values) == 0 {
		return "no node has that label"
	}
	return phrase.FirstFew(values)
}
