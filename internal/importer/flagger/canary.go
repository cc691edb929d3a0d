// Package flagger turns a Flagger Canary and its metric templates into a ReleasePolicy, with the Service and the
// HTTPRoute that Flagger generated.
package flagger

import (
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/importer/draft"
	"github.com/kiln-operator/kiln/internal/importer/source"
)

// Flagger's API.
const (
	Group        = "flagger.app"
	KindTemplate = "MetricTemplate"
)

// Flagger's defaults and limits.
const (
	defaultInterval   = time.Minute
	shortestInterval  = 10 * time.Second
	defaultIterations = 10
)

type translation struct {
	*draft.Policy
	in       source.Input
	canary   *canary
	target   api.TargetRef
	service  string
	interval time.Duration
	// workload is the target's spec, if that is in the input.
	workload appsv1.DeploymentSpec
}

// Translate imports a Canary.
func Translate(o *source.Object, in source.Input) []draft.Object {
	c := source.Bind[canary](o)
	spec := c.Spec
	t := &translation{Policy: draft.NewPolicy(c.Metadata), in: in, canary: c, target: spec.TargetRef.Target()}
	t.Targets, t.service = []api.TargetRef{t.target}, t.target.Name
	if spec.Service.Name.Has() {
		t.service = draft.ServiceName(spec.Service.Name)
	}
	if phase := c.Status.Phase.Get(); !slices.Contains([]string{"", "Initialized", "Succeeded"}, phase) {
		c.Status.Refuse("the Canary is %s, so %s has a template that was not promoted; wait, or apply the promoted one and let it pass", phase, t.target)
	}
	c.Status.Skip()
	t.readWorkload()
	if spec.RevertOnDeletion.Get() {
		spec.RevertOnDeletion.Note("set it to false before you delete the Canary, or Flagger resizes the workload and resets the Service")
	}
	t.Suspend = spec.Suspend.Get()
	if t.Suspend {
		spec.Suspend.Note("the policy is suspended too, and holds changes until you clear that")
	}
	t.Config = &api.Config{}
	o.Note("as with Flagger, a changed ConfigMap is released like an image, which costs one release now; list any Secrets to treat so in config.secrets")
	t.Strategy.OnFailure = api.OnFailureRollback
	t.Strategy.Deadline = draft.Duration(draft.Seconds(spec.ProgressDeadlineSeconds))

	t.writeService()
	t.route()
	if skip := spec.SkipAnalysis.Get(); skip && spec.Analysis.Has() {
		spec.Analysis.Lose("skipAnalysis is set, so the policy has one batch and no checks")
	} else if spec.Analysis.Has() {
		t.analysis(spec.Analysis)
	}
	return t.Objects()
}

// readWorkload also says what keeps the target from having pods.
func (t *translation) readWorkload() {
	spec := t.canary.Spec
	if o := t.in.Find(api.GroupApps, t.target.Kind, t.Meta.Namespace, t.target.Name); o != nil {
		t.workload = source.Peek[appsv1.Deployment](o).Spec
		if t.workload.Replicas != nil && *t.workload.Replicas == 0 {
			o.Note("has replicas: 0, so applying it again would stop every pod")
		}
	}
	spec.TargetRef.Note("Flagger keeps %s without pods; suspend the Canary and start them before you apply this, or requests are lost", t.target)
	if t.target.Kind == "DaemonSet" {
		spec.TargetRef.Note("to start them, remove the nodeSelector flagger.app/scale-to-zero")
	}
	if ref := spec.AutoscalerRef; ref.Has() {
		ref.APIVersion.Skip()
		ref.Note("keep %s %s, and delete Flagger's copy of it with the primary workload", ref.Kind.Get(), ref.Name.Get())
		if ref.Kind.Get() == "ScaledObject" {
			ref.Note("first remove its annotation autoscaling.keda.sh/paused-replicas, or KEDA keeps %s without pods", t.target)
		}
	}
}

func (t *translation) analysis(a analysis) {
	t.interval = defaultInterval
	if a.Interval.Get() != "" {
		t.interval = max(draft.ParseDuration(a.Interval.Place, a.Interval.Get()), shortestInterval)
	}
	if t.target.Kind == "Deployment" {
		t.Strategy.Style = api.StyleCanary
	}
	if a.Iterations.Get() > 0 || t.canary.Spec.Provider.Get() == "kubernetes" {
		t.iterations(a)
	} else {
		t.weights(a)
	}
	if t.Last() == 0 {
		a.Refuse("has no valid stepWeight, stepWeights or iterations")
		return
	}
	t.metrics(a)
	t.webhooks(a)
	for _, alert := range a.Alerts.Items {
		alert.Lose("Kiln needs the receiver's URL in a Secret; add it to strategy.notify")
	}
}

// weights adds a batch for each interval. Flagger stops at the first weight that reaches the maximum, so it can pass it.
func (t *translation) weights(a analysis) {
	var weights []int32
	for _, weight := range a.StepWeights.Items {
		weights = append(weights, draft.Within(weight, 1, 100))
	}
	if step := draft.Within(a.StepWeight, 0, 100); step > 0 {
		most := int32(100)
		if len(weights) > 0 {
			most = weights[len(weights)-1]
		} else if a.MaxWeight.Get() > 0 {
			most = draft.Within(a.MaxWeight, 1, 100)
		}
		weights = nil
		for before := int32(0); before < most; before += step {
			weights = append(weights, min(before+step, 100))
		}
	}
	bake := draft.Duration(t.interval)
	if mirror := t.mirror(a); mirror > 0 && len(weights) > 0 {
		t.Add(a.Mirror.Place, api.Batch{Replicas: draft.Percent(weights[0]), Weight: new(int32(0)), Mirror: mirror, Bake: bake})
	}
	for _, weight := range weights {
		if weight == 100 && t.Strategy.Style == api.StyleCanary {
			weight = 99
			a.Note("the weight 100 becomes 99, since a batch of 100 would update %s itself before its checks and gates", t.target)
		}
		t.Add(a.StepWeights.Place, api.Batch{Weight: &weight, Bake: bake})
	}
}

// iterations adds the one batch of an A/B test or a blue-green release, whose pods get only chosen requests.
func (t *translation) iterations(a analysis) {
	count := draft.Within(a.Iterations, 0, draft.MaxAttempts)
	if count == 0 {
		count = defaultIterations
	}
	batch := api.Batch{Replicas: draft.Percent(100), Weight: new(int32(0)), Bake: draft.Duration(draft.Times(a.Iterations.Place, count, t.interval))}
	understood := true
	for _, m := range a.Match.Items {
		var ok bool
		batch.Match, ok = draft.AddMatch(batch.Match, m.Place, api.RequestMatch{Headers: values(m.Headers), QueryParams: values(m.QueryParams)})
		understood = understood && ok
	}
	blueGreen := len(a.Match.Items) == 0
	if blueGreen {
		batch.Mirror = t.mirror(a)
	}
	// Only Surge switches all requests at once, or without a route keeps all new pods from them.
	if t.target.Kind == "Deployment" && (blueGreen || t.Strategy.Routing == nil) {
		t.Strategy.Style = api.StyleSurge
	}
	if number := t.Add(a.Iterations.Place, batch); !understood {
		t.Gate(api.GateFinish, number)
	}
}

func (t *translation) mirror(a analysis) int32 {
	if !a.Mirror.Get() {
		return 0
	}
	if weight := draft.Within(a.MirrorWeight, 0, 100); weight > 0 {
		return weight
	}
	return 100
}

func values(conditions source.Map[draft.StringMatch]) (values []api.ValueMatch) {
	for _, entry := range conditions.Entries {
		values = append(values, entry.Value.On(entry.Key))
	}
	return values
}
