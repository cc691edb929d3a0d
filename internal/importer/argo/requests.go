package argo

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/intstr"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/importer/draft"
)

func (w *walk) setScale(s step) {
	switch scale := s.SetCanaryScale; {
	case scale.MatchTrafficWeight.Get():
		w.pods = nil
	case scale.Replicas.Has():
		w.pods = new(intstr.FromInt32(draft.Within(scale.Replicas, 0, draft.MaxPods)))
	case scale.Weight.Has():
		w.pods = draft.Percent(draft.Within(scale.Weight, 0, 100))
	}
}

// setHeaders adds, replaces or, given no match, removes the header route with a name. It is false if that is lost.
func (w *walk) setHeaders(s step) bool {
	route := s.SetHeaderRoute
	if !route.Has() {
		return true
	}
	name := route.Name.Get()
	w.headers = slices.DeleteFunc(w.headers, func(r headerRoute) bool { return r.name == name })
	if len(route.Match.Items) == 0 {
		return true
	}
	var match api.RequestMatch
	for _, condition := range route.Match.Items {
		match.Headers = append(match.Headers, condition.HeaderValue.On(condition.HeaderName.Get()))
	}
	_, ok := draft.AddMatch(w.state().Match, route.Match.Place, match)
	if ok {
		w.headers = append(w.headers, headerRoute{name, match})
	}
	return ok
}

// setMirror begins or, given no match, ends mirroring. It is false if that is lost.
func (w *walk) setMirror(s step) bool {
	route := s.SetMirrorRoute
	if !route.Has() {
		return true
	}
	route.Name.Skip()
	w.mirror = 0
	if len(route.Match.Items) == 0 {
		return true
	}
	for _, match := range route.Match.Items {
		if match.Path.Prefix.Get() != "/" || !route.Match.Whole() {
			route.Lose("a batch mirrors all kinds of request or none, and copies can write, so nothing is mirrored" + draft.Gated)
			return false
		}
	}
	w.mirror = 100
	if route.Percentage.Has() {
		w.mirror = draft.Within(route.Percentage, 0, 100)
	}
	return true
}
