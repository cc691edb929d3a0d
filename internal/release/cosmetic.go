package release

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
)

// Cosmetic reports whether two statuses differ only in what the next pass would work out again, so
// that writing the second can wait and nothing done on its strength depends on it.
func Cosmetic(before, after *api.BatchReleaseStatus) bool {
	stripped := func(status *api.BatchReleaseStatus) *api.BatchReleaseStatus {
		s := status.DeepCopy()
		s.Message, s.Summary, s.Progress = "", api.Summary{}, nil
		// With no traffic to let in and no check to ask, the pods alone decide between these two phases.
		if s.Phase == api.PhaseBaking && !*s.DeferTraffic && !slices.ContainsFunc(s.Batch().Checks, func(c api.CheckStatus) bool { return c.At != api.AtStart }) {
			s.Phase = api.PhaseSmoking
		}
		for i := range s.Conditions {
			s.Conditions[i].Message = ""
		}
		for i := range s.Targets {
			t := &s.Targets[i]
			t.Updated, t.Ready, t.Old, t.Excess = 0, 0, 0, 0
		}
		if batch := s.Batch(); batch != nil {
			batch.Ready, batch.BadPods = 0, nil
			for i := range batch.Checks {
				batch.Checks[i].OpenSince = nil
			}
		}
		return s
	}
	return equality.Semantic.DeepEqual(stripped(before), stripped(after))
}
