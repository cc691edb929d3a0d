package argo

import (
	"strconv"

	"k8s.io/apimachinery/pkg/util/intstr"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/importer/draft"
	"github.com/kiln-operator/kiln/internal/importer/source"
)

// stage is how far a batch has been filled. Its waits have a fixed order, so a step that is out of that order begins
// another batch of the same size.
type stage int

const (
	moved stage = iota
	baked
	checked
	gated
)

// walk turns steps into batches. A step sets a part of the state, which lasts until another step sets it, or it waits.
type walk struct {
	*translation
	// weighted says that setWeight is a share of the requests. Otherwise it is one of the pods.
	weighted bool

	weight  int32
	pods    *intstr.IntOrString
	headers []headerRoute
	mirror  int32

	stage stage
	// weightSet says that the last batch has had its setWeight, and startGate that a pause came before any batch.
	weightSet, startGate bool
}

type headerRoute struct {
	name  string
	match api.RequestMatch
}

func (w *walk) step(s step) {
	understood := true
	sets := s.SetWeight.Has() || w.weighted && (s.SetCanaryScale.Has() || s.SetHeaderRoute.Has() || s.SetMirrorRoute.Has())
	if !sets && !s.Pause.Has() && !s.Analysis.Has() && !s.Experiment.Has() && s.Whole() {
		s.Refuse("is empty; a pause for approval is written pause: {}")
	}
	if sets {
		understood = w.set(s)
	}
	if s.Pause.Has() {
		w.pause(s)
	}
	if s.Analysis.Has() {
		w.analyse(s.Analysis)
	}
	if s.Experiment.Has() {
		s.Experiment.Lose("Kiln starts no pods beside a release's own (a compare check judges new pods against stable ones)" + draft.Gated)
		understood = false
	}
	// What is left may be a plugin's step, which can fail the update.
	if !understood || !s.Whole() {
		w.gate(s.Place, true)
	}
}

// set changes the state, and reports whether nothing of the step was lost.
func (w *walk) set(s step) (understood bool) {
	understood = true
	if s.SetWeight.Has() {
		w.weight = draft.Within(s.SetWeight, 0, 100)
	}
	if w.weighted {
		w.setScale(s)
		understood = w.setHeaders(s)
		understood = w.setMirror(s) && understood
	}
	if w.Last() == 0 || w.stage > moved || w.weightSet && s.SetWeight.Has() {
		w.begin(s.Place)
	} else {
		gates := w.Batch(w.Last()).Gates
		*w.Batch(w.Last()) = w.state()
		w.Batch(w.Last()).Gates = gates
	}
	w.weightSet = w.weightSet || s.SetWeight.Has()
	return understood
}

func (w *walk) state() api.Batch {
	if !w.weighted {
		return api.Batch{Replicas: draft.Percent(w.weight)}
	}
	batch := api.Batch{Replicas: w.pods, Weight: new(w.weight), Mirror: w.mirror}
	for _, route := range w.headers {
		batch.Match = append(batch.Match, route.match)
	}
	return batch
}

func (w *walk) begin(from source.Place) {
	w.Add(from, w.state())
	if w.startGate {
		w.Gate(api.GateStart, w.Last())
	}
	w.stage, w.weightSet, w.startGate = moved, false, false
}

// reach returns a batch that has not got beyond one stage, and takes it to another.
func (w *walk) reach(from source.Place, latest, next stage) *api.Batch {
	if w.Last() == 0 || w.stage > latest {
		w.begin(from)
	}
	w.stage = next
	return w.Batch(w.Last())
}

// gate waits for a person. One that stands in for a lost step shares a gate that is there already.
func (w *walk) gate(from source.Place, standIn bool) {
	switch {
	case w.Last() == 0 && (standIn || !w.startGate):
		w.startGate = true
	case !standIn || w.stage != gated:
		w.reach(from, checked, gated)
		w.Gate(api.GateFinish, w.Last())
	}
}

func (w *walk) pause(s step) {
	duration := s.Pause.Duration.Get()
	if duration == nil {
		w.gate(s.Place, false)
		return
	}
	written := duration.String()
	if _, err := strconv.Atoi(written); err == nil || written == "" {
		written += "s"
	}
	if d := draft.ParseDuration(s.Pause.Duration.Place, written); d > 0 {
		batch := w.reach(s.Place, baked, baked)
		batch.Bake = draft.Duration(draft.Times(s.Place, 1, batch.Bake.Or(0)+d))
	}
}

func (w *walk) analyse(a Analysis) {
	found := w.analysis(a)
	if found.takes > 0 {
		w.reach(a.Place, moved, checked).Bake = draft.Duration(found.takes)
	} else {
		w.reach(a.Place, baked, checked)
	}
	w.addMetrics(found, []int32{w.Last()}, false)
}

// all adds the batch that follows the last step.
func (w *walk) all(from source.Place) {
	w.weight, w.pods, w.headers, w.mirror = 100, nil, nil, 0
	w.begin(from)
}
