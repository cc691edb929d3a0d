package view

import (
	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/releasestatus"
)

// Verdict is the answer for someone who waits.
type Verdict int

// The verdicts.
const (
	Running Verdict = iota
	Succeeded
	// Failed is a failed batch, or any end but success and being superseded.
	Failed
	// Awaiting is a gate, a pause or a freeze.
	Awaiting
	Superseded
	// Untracked is a workload whose template Kiln neither holds nor has released.
	Untracked
)

// Snapshot is what someone who follows a release, a workload or a policy sees at one moment.
type Snapshot struct {
	// Release is nil while there is none to show. Note then says why.
	Release *api.BatchRelease
	Note    string
	Verdict Verdict
	// Final means that nobody can change the verdict any more.
	Final bool
	// Held is set for a workload that is held while no release of it runs. Release is then the one that left it so.
	Held *Held
	// Policy is set if that is what is followed. Listing has its releases and workloads.
	Policy  *api.ReleasePolicy
	Listing Listing
}

// SnapshotOf gives the verdict on a release.
func SnapshotOf(br *api.BatchRelease) Snapshot {
	s := Snapshot{Release: br, Final: br.Finished()}
	waiting := releasestatus.WaitingReason(br)
	switch {
	case s.Final && br.Status.Result == api.ResultSucceeded:
		s.Verdict = Succeeded
	case s.Final && br.Status.Result == api.ResultSuperseded:
		s.Verdict = Superseded
	case s.Final:
		s.Verdict = Failed
	case waiting == "":
	case waiting == api.ReasonFailure:
		s.Verdict = Failed
	default:
		s.Verdict = Awaiting
	}
	return s
}
