package argo

import (
	"regexp"
	"slices"
	"time"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/importer/draft"
	"github.com/kiln-operator/kiln/internal/importer/source"
	"github.com/kiln-operator/kiln/internal/phrase"
)

// The kinds of analysis template.
const (
	KindTemplate        = "AnalysisTemplate"
	KindClusterTemplate = "ClusterAnalysisTemplate"
)

// analysis is what the templates of one analysis come to.
type analysis struct {
	checks []metricCheck
	// takes is how long the measurements take that are repeated a number of times.
	takes time.Duration
	// lossy says that the checks judge less than the templates do.
	lossy bool
}

func (t *translation) analysis(a Analysis) (result analysis) {
	// A failed analysis aborts the update, which goes back to the stable pods.
	t.Strategy.OnFailure = api.OnFailureRollback
	templates, complete := t.templates(a.Templates.Items, map[*source.Object]bool{})
	args, dry := arguments{}, a.DryRun.Items
	for _, tpl := range templates {
		args.read(t, tpl.Spec.Args.Items)
		dry = slices.Concat(dry, tpl.Spec.DryRun.Items)
	}
	args.read(t, a.Args.Items)
	result.lossy = !complete
	for _, tpl := range templates {
		for _, m := range tpl.Spec.Metrics.Items {
			c, err := t.metric(m, args)
			if err != nil {
				m.Lose("%v"+draft.Gated, err)
				result.lossy = true
				continue
			}
			c.ReportOnly = isDry(dry, m.Name.Get())
			result.checks, result.takes = append(result.checks, c), max(result.takes, c.takes)
			result.lossy = result.lossy || c.weaker || !m.Whole()
		}
	}
	if len(a.Templates.Items) == 0 {
		a.Lose("names no template" + draft.Gated)
		result.lossy = true
	}
	return result
}

// templates finds some templates, and those that they include. Each counts once, so a cycle ends.
func (t *translation) templates(refs []templateRef, seen map[*source.Object]bool) (found []*template, complete bool) {
	complete = true
	for _, ref := range refs {
		kind, namespace, name := KindTemplate, t.Meta.Namespace, ref.TemplateName.Get()
		if ref.ClusterScope.Get() {
			kind, namespace = KindClusterTemplate, ""
		}
		o := t.in.Find(Group, kind, namespace, name)
		if o == nil {
			ref.Lose("%s %s is not in the input (add it with -f)"+draft.Gated, kind, name)
			complete = false
		} else if !seen[o] {
			seen[o] = true
			tpl := source.Bind[template](o)
			tpl.Metadata.Carry()
			included, all := t.templates(tpl.Spec.Templates.Items, seen)
			found, complete = append(append(found, tpl), included...), complete && all
		}
	}
	return found, complete
}

// isDry reports whether a metric is only reported. A pattern must fit all of the name, so that in doubt a check counts.
func isDry(patterns []dryRun, name string) (dry bool) {
	for _, p := range patterns {
		pattern, err := regexp.Compile("^(?:" + p.MetricName.Get() + ")$")
		dry = dry || err == nil && pattern.MatchString(name)
	}
	return dry
}

// addMetrics has an analysis judge some batches, with a gate if it is not all there. Repeated measurements run during
// the bake, and single ones after it. An analysis that is not in the background is a step, and has to end.
func (t *translation) addMetrics(a analysis, batches []int32, background bool) {
	for _, c := range a.checks {
		c.At = api.AtFinish
		if c.takes > 0 || c.endless {
			c.At = api.AtBake
		}
		if !c.endless && background {
			c.from.Note("ends by itself in Argo Rollouts, and Kiln runs it again in each batch")
		}
		if c.endless && !background {
			c.from.Interval.Lose("with no count, the measurements never end, so the check runs until you approve the batch")
			a.lossy = true
		}
		if n := int32(len(batches)); n > 1 && c.FailureLimit > 0 {
			c.FailureLimit /= n
			c.from.FailureLimit.Note("counts over the whole update, and Kiln counts in each batch, so each of %s allows %d", phrase.Plural(n, "batch", "batches"), c.FailureLimit)
		}
		if err := t.addCheck(c.Check, batches); err != nil {
			c.from.Lose("%v"+draft.Gated, err)
			a.lossy = true
		}
	}
	if a.lossy {
		t.Gate(api.GateFinish, batches...)
	}
}

// addCheck keeps a delay to the first batch. A background analysis waits once, and a check would wait in each batch.
func (t *translation) addCheck(c api.Check, batches []int32) error {
	if c.Delay != "" && c.At == api.AtBake && len(batches) > 1 {
		if err := t.AddCheck(c, batches[:1]); err != nil {
			return err
		}
		c.Delay, batches = "", batches[1:]
	}
	return t.AddCheck(c, batches)
}
