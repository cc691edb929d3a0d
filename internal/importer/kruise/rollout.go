// Package kruise turns a Rollout of Kruise Rollouts into a ReleasePolicy for the same workload.
package kruise

import (
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/importer/draft"
	"github.com/kiln-operator/kiln/internal/importer/source"
)

// Group is the API group of Kruise Rollouts.
const Group = "rollouts.kruise.io"

type translation struct {
	*draft.Policy
	alpha bool
	// weighted says that the steps' traffic is carried out by some router.
	weighted bool
}

// Translate imports a Rollout.
func Translate(o *source.Object, in source.Input) []draft.Object {
	r := source.Bind[rollout](o)
	t := translation{Policy: draft.NewPolicy(r.Metadata), alpha: o.GroupVersionKind().Version == "v1alpha1"}
	workload := r.Spec.WorkloadRef
	if t.alpha {
		workload = r.Spec.ObjectRef.WorkloadRef
	}
	t.Targets = []api.TargetRef{workload.Target()}
	if r.Status.Phase.Get() == "Progressing" {
		r.Status.Refuse("the Rollout is under way, and deleting it would release the rest at once; let it finish first")
	}
	r.Status.Skip()
	if r.Spec.Disabled.Get() {
		r.Spec.Disabled.Lose("a policy cannot be turned off: once applied, it holds changes and releases them in batches")
	}
	t.Suspend = r.Spec.Strategy.Paused.Get()

	s, blueGreen := r.Spec.Strategy.Canary, r.Spec.Strategy.BlueGreen.Has()
	if s.Has() == blueGreen {
		r.Spec.Strategy.Refuse("must have either canary or blueGreen")
		return nil
	}
	switch kind := t.Targets[0].Kind; {
	case blueGreen:
		s, t.Strategy.Style = r.Spec.Strategy.BlueGreen, api.StyleSurge
		if kind != "Deployment" && kind != "CloneSet" {
			s.Refuse("is for a Deployment or a CloneSet")
		}
	case t.wantsCanary(r) && kind == "Deployment":
		t.Strategy.Style = api.StyleCanary
	}
	if pods := draft.Pods(s.FailureThreshold); pods != nil {
		t.Strategy.Tolerate = &api.Tolerate{Pods: pods}
	}
	t.route(r, s, in)
	for i, step := range s.Steps.Items {
		t.step(step, !blueGreen && i == len(s.Steps.Items)-1)
	}
	if t.Strategy.Style == api.StyleCanary && int(t.Last()) == len(s.Steps.Items) {
		t.gateBeforePromotion(s.Steps.Items, in)
	}
	return t.Objects()
}

// gateBeforePromotion is for a step that waits for approval with all pods. Kruise has those in the second Deployment, but to Kiln
// such a batch is the one that updates the real Deployment.
func (t *translation) gateBeforePromotion(steps []step, in source.Input) {
	var size *int32
	if o := in.Find(api.GroupApps, "Deployment", t.Meta.Namespace, t.Targets[0].Name); o != nil {
		size = source.Peek[appsv1.Deployment](o).Spec.Replicas
	}
	for _, n := range t.From(1) {
		batch := t.Batch(n)
		count := batch.Replicas.Type == intstr.Int && n > 1
		switch {
		case !slices.Contains(batch.Gates, api.GateFinish), t.Strategy.Routing != nil && ptr.Deref(batch.Weight, 100) < 100:
		case batch.Replicas.StrVal == "100%", count && size != nil && *size == batch.Replicas.IntVal:
			steps[n-1].Lose("has all pods, so its batch updates the Deployment itself; a Start gate waits for approval before that")
			t.Gate(api.GateStart, n)
		case count && size == nil:
			steps[n-1].Note("if the Deployment has just %d pods, this batch updates it before the approval; add a Start gate then", batch.Replicas.IntVal)
		}
	}
}

// wantsCanary reports whether the Rollout asks for a second Deployment, which v1alpha1 does unless told otherwise.
func (t *translation) wantsCanary(r *rollout) bool {
	style := r.Metadata.Annotation(Group + "/rolling-style")
	if t.alpha {
		return !strings.EqualFold(style, "partition")
	}
	return r.Spec.Strategy.Canary.EnableExtraWorkloadForCanary.Get()
}

func (t *translation) route(r *rollout, s strategy, in source.Input) {
	if s.TrafficRoutingRef.Get()+r.Metadata.Annotation(Group+"/trafficrouting") != "" {
		s.TrafficRoutingRef.Lose("a TrafficRouting object is not imported, so the new pods get their share of all requests")
	}
	t.weighted = len(s.TrafficRoutings.Items) > 0
	if !t.weighted {
		return
	}
	routing := s.TrafficRoutings.Items[0]
	service := draft.ServiceName(routing.Service)
	var routes []api.RouteRef
	if name := routing.Gateway.HTTPRouteName; name.Has() {
		routes = []api.RouteRef{{Kind: api.KindHTTPRoute, Name: draft.Name(name)}}
	} else if len(draft.RoutesTo(in, t.Meta.Namespace, service)) == 0 {
		routing.Lose("Kiln splits only HTTPRoutes and GRPCRoutes" + draft.FollowsPods)
		return
	}
	if grace := draft.Seconds(routing.GracePeriodSeconds); t.Route(routing.Place, service, routes...) && grace > api.DefaultSettle {
		t.Strategy.Routing.Settle = draft.Duration(grace)
	}
}

// step adds a batch. Every step ends in a pause, which without a duration waits for a person. Only the last step of a
// canary does not, if it has all pods.
func (t *translation) step(s step, lastOfCanary bool) {
	batch := api.Batch{Replicas: draft.Pods(s.Replicas)}
	if t.alpha && s.Weight.Has() && batch.Replicas == nil {
		batch.Replicas = draft.Percent(draft.Within(s.Weight, 0, 100))
	}
	if batch.Replicas == nil {
		s.Refuse("has no replicas")
		return
	}
	understood := !t.weighted || t.requests(s, &batch)
	batch.Bake = draft.Duration(draft.Seconds(s.Pause.Duration))
	number := t.Add(s.Place, batch)
	if !understood || !s.Pause.Duration.Has() && (!lastOfCanary || batch.Replicas.StrVal != "100%") {
		t.Gate(api.GateFinish, number)
	}
}

// requests gives a batch its step's weight or matches. It is false if a match is lost.
func (t *translation) requests(s step, batch *api.Batch) (understood bool) {
	if t.alpha && s.Weight.Has() {
		batch.Weight = new(draft.Within(s.Weight, 0, 100))
	} else if !t.alpha && s.Traffic.Has() {
		weight, ok := draft.PercentOf(s.Traffic.Get())
		batch.Weight = &weight
		if !ok {
			s.Traffic.Refuse("must be a percentage from 0%% to 100%%")
		}
	}
	understood = true
	for _, m := range s.Matches.Items {
		var ok bool
		batch.Match, ok = draft.AddMatch(batch.Match, m.Place, api.RequestMatch{Headers: values(m.Headers), QueryParams: values(m.QueryParams)})
		// Matches take the place of the weight.
		batch.Weight, understood = new(int32(0)), understood && ok
	}
	return understood
}

func values(list source.List[valueMatch]) (values []api.ValueMatch) {
	for _, v := range list.Items {
		values = append(values, api.ValueMatch{Type: v.Type.Get(), Name: v.Name.Get(), Value: v.Value.Get()})
	}
	return values
}
