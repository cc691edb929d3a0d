package release

import (
	"time"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/class"
	"github.com/kiln-operator/kiln/internal/question"
	"github.com/kiln-operator/kiln/internal/target"
)

// Observation is the world as one pass sees it.
type Observation struct {
	// Targets is in the order of spec.targets. It is empty for a release that has finished.
	Targets []target.Target
	// Routing is in the same order. It may be empty if the strategy has no routing.
	Routing []target.Routing
	// Rivals are the other unfinished releases that share a target with this one.
	Rivals []*api.BatchRelease
	// Freed are the targets that a finished release left held, and that are no longer so.
	Freed []api.TargetRef
	// Answers has what checks have said, by Question.ID.
	Answers map[string]question.Answer
	// Classes is what bears on the strategy of a release that has not started. ClassNamespace has the Secrets and CronJobs
	// that classes name.
	Classes        class.Seen
	ClassNamespace string
	// Freezes are those that select one of the targets, whether or not they are active.
	Freezes []*api.ReleaseFreeze
	// Vetting is supplied when the previous Decision asked for it.
	Vetting *Vetting
	// Since is when this operator began to watch the release. Time before that proves no lack of progress.
	Since time.Time
	// InSightSince is since when it has seen every target without a break.
	InSightSince time.Time
}

// Vetting is the result of trying a release out without changing anything.
type Vetting struct {
	// Refusal says why the release cannot run. The other fields are then empty.
	Refusal string
	// Trouble says why it could not be tried just now.
	Trouble string
	Targets []target.Revisions
}

// Decision is what a pass should do. The status is recorded first, and only then acted on.
type Decision struct {
	Status api.BatchReleaseStatus
	// Goals and Routing are in the order of spec.targets.
	Goals     []target.Goal
	Routing   []target.RoutingGoal
	Questions []question.Question
	Events    []Event
	// Vet asks for another call, with Observation.Vetting filled in.
	Vet bool
	// Wake is when the decision may change with no event. Zero is never.
	Wake time.Time
	// Settled means finished, with no End check left to ask.
	Settled bool
}

// Event is a Kubernetes event on the release.
type Event struct {
	Warning         bool
	Reason, Message string
}
