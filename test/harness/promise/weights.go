package promise

import (
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/test/harness/record"
)

// A split is a release's routing of one Service. It outlasts the release, as Kiln's Services may.
type split struct {
	run      *run
	workload *workload
	service  string
	// weight, mirror and matches are the most that the begun batches have allowed.
	weight, mirror int
	matches        []api.RequestMatch
	// before has the pods that were there at the start.
	before map[types.UID]*corev1.Pod
	// late has, for each route, when it began to send to the Service. That is zero if it did from the start.
	late map[types.UID]time.Time
	// opened is true once the new pods have had some weight.
	opened bool
	// stableDown is the last time at which the stable Service had no ready pod, and down says that it has none now.
	stableDown time.Time
	down       bool
}

// grantRequests keeps what the begun batches allow of a workload's requests.
func (j *judge) grantRequests(w *workload, r *run) {
	var refs []api.TargetRef
	for _, target := range r.release.Spec.Targets {
		refs = append(refs, target.TargetRef)
	}
	service := r.release.EffectiveStrategy().ServiceOf(r.target().TargetRef, refs)
	if service == "" {
		return
	}
	i := slices.IndexFunc(j.splits, func(s *split) bool { return s.run == r })
	if i < 0 {
		s := &split{run: r, workload: w, service: service, before: maps.Clone(j.network.Pods), late: map[types.UID]time.Time{}}
		for _, route := range j.network.Routes() {
			if slices.ContainsFunc(route.Rules, func(rule record.Rule) bool { return s.total(rule) > 0 }) {
				s.late[route.UID] = time.Time{}
			}
		}
		i, j.splits = len(j.splits), append(j.splits, s)
	}
	s := j.splits[i]
	s.weight = max(s.weight, weightAllowed(r.release.BatchRelease, r.target().TargetRef, w.Size()))
	listed, _, _ := begun(r.release.BatchRelease)
	for _, batch := range listed {
		if replicasFor(batch, r.target().TargetRef) == nil {
			continue
		}
		s.mirror = max(s.mirror, int(batch.Mirror))
		for _, match := range batch.Match {
			if !slices.ContainsFunc(s.matches, func(m api.RequestMatch) bool {
				return slices.Equal(m.Headers, match.Headers) && slices.Equal(m.QueryParams, match.QueryParams)
			}) {
				s.matches = append(s.matches, match)
			}
		}
	}
}

// weightAllowed is the greatest weight of the begun batches. A batch that gives none has its pods' share, rounded up.
func weightAllowed(r *api.BatchRelease, target api.TargetRef, size int) (weight int) {
	upTo := *r
	for n := range int(r.Status.BegunBatches) {
		upTo.Status.BegunBatches = int32(n + 1)
		if batches := r.EffectiveStrategy().Batches; n < len(batches) {
			if replicasFor(batches[n], target) == nil {
				continue
			}
			if given := batches[n].Weight; given != nil {
				weight = max(weight, int(*given))
				continue
			}
		}
		pods, all := allowance(&upTo, target, size), size
		if pods == size {
			return 100
		}
		if r.EffectiveStrategy().Style == api.StyleCanary {
			all += pods
		}
		weight = max(weight, (100*pods+all-1)/all)
	}
	return weight
}

// total is the weight that a rule gives to the Service, under any of its three names.
func (s *split) total(rule record.Rule) int {
	return rule.Weight(s.service) + rule.Weight(s.service+record.StableSuffix) + rule.Weight(s.service+record.NewSuffix)
}

// checkWeights judges the share of requests that the routes give to a split's new pods.
func (j *judge) checkWeights(s *split) {
	stable, fresh := s.service+record.StableSuffix, s.service+record.NewSuffix
	if down := j.network.Services[stable] != nil && len(j.network.Selected(stable)) == 0; down || s.down {
		s.stableDown, s.down = j.event.Time, down
	}
	allowed := s.weight
	if allowed > 0 && !s.stableDown.IsZero() && j.event.Time.Sub(s.stableDown) <= j.pass()+s.settle() {
		allowed = 100
	}
	owns := j.splitOf(fresh) == s
	for _, route := range j.network.Routes() {
		for _, rule := range route.Rules {
			total := s.total(rule)
			if total == 0 {
				continue
			}
			var weight float64
			if j.answersFor(s, route) {
				weight = float64(rule.Weight(s.service))*j.newShare(s, s.service) + float64(rule.Weight(stable))*j.newShare(s, stable)
			}
			if owns && !s.previews(rule) {
				weight += float64(rule.Weight(fresh))
				s.opened = s.opened || rule.Weight(fresh) > 0
			}
			if percent := 100 * weight / float64(total); percent > float64(allowed)+1e-6 {
				j.hold(1, 0, "%s gives %.4g%% of the requests for %s to new pods, where the begun batches allow %d%%", route.Ref(), percent, s.service, allowed)
			}
			for _, mirror := range rule.Mirrors {
				if owns && mirror.Name == fresh && mirror.Weight > s.mirror {
					j.hold(1, 0, "%s mirrors %d%% of requests to %s, where the begun batches allow %d%%", route.Ref(), mirror.Weight, fresh, s.mirror)
				}
			}
		}
	}
}

func (s *split) settle() time.Duration {
	if routing := s.run.release.EffectiveStrategy().Routing; routing != nil {
		return routing.Settle.Or(api.DefaultSettle)
	}
	return api.DefaultSettle
}

// splitOf returns the split that one of Kiln's Services was made for, or nil if its release is not in this cluster.
func (j *judge) splitOf(name string) *split {
	service := j.network.Services[name]
	original, _ := record.Original(name)
	for _, s := range slices.Backward(j.splits) {
		if service != nil && s.service == original && s.run.release.Name == service.Labels[api.LabelRelease] {
			return s
		}
	}
	return nil
}

// answersFor reports whether it is Kiln's doing if a route sends to new pods by another Service than theirs. It is not
// once a person has taken over, nor for a route that the release does not name, or that Kiln has had no time to see.
func (j *judge) answersFor(s *split, route *record.Route) bool {
	since, known := s.late[route.UID]
	if !known {
		since, s.late[route.UID] = j.event.Time, j.event.Time
	}
	w, routing := s.workload, s.run.release.EffectiveStrategy().Routing
	return j.workloads[w.UID] != nil && j.governed(w) && slices.Contains(j.running(w), s.run) &&
		route.Labels[api.LabelRoute] != api.RouteOff && !j.excuses.TakenBack[route.UID] && (since.IsZero() || j.event.Time.Sub(since) > j.pass()) &&
		(routing == nil || len(routing.Routes) == 0 || slices.ContainsFunc(routing.Routes, func(r api.RouteRef) bool { return r.Defaulted() == route.Ref() }))
}

// newShare is the fraction of a Service's requests that reach the split's new pods. Old pods that are missing do not raise it.
func (j *judge) newShare(s *split, service string) float64 {
	pods := j.network.Selected(service)
	all := max(len(pods), s.workload.Size(), 1)
	return float64(len(slices.DeleteFunc(pods, s.isOld))) / float64(all)
}

// isOld reports whether a pod has a template that is released, or that an earlier release left some pods on.
func (s *split) isOld(p *corev1.Pod) bool {
	if p.Labels[api.LabelCanary] != "" {
		return s.before[p.UID] != nil
	}
	own := traitsOf(p.ObjectMeta, p.Spec)
	if t := s.workload.find(own); t == nil || t.released {
		return true
	}
	for _, other := range s.before {
		if s.workload.same(traitsOf(other.ObjectMeta, other.Spec), own) {
			return true
		}
	}
	return false
}

// previews reports whether a rule takes only requests that the match of a begun batch selects.
func (s *split) previews(rule record.Rule) bool {
	return !slices.ContainsFunc(rule.Matches, func(have gatewayv1.HTTPRouteMatch) bool {
		return !slices.ContainsFunc(s.matches, func(want api.RequestMatch) bool { return requires(have, want) })
	})
}

func requires(have gatewayv1.HTTPRouteMatch, want api.RequestMatch) bool {
	for _, w := range want.Headers {
		if !slices.ContainsFunc(have.Headers, func(h gatewayv1.HTTPHeaderMatch) bool {
			return strings.EqualFold(string(h.Name), w.Name) && h.Value == w.Value
		}) {
			return false
		}
	}
	for _, w := range want.QueryParams {
		if !slices.ContainsFunc(have.QueryParams, func(q gatewayv1.HTTPQueryParamMatch) bool { return string(q.Name) == w.Name && q.Value == w.Value }) {
			return false
		}
	}
	return true
}
