// Package question has what a release asks of a check, and what the check answers.
package question

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/target"
)

// Question is one asking of a check, with all that the asker needs.
type Question struct {
	// ID differs for each asking. Its answer comes back under it.
	ID string
	// Key is the same for every repeat of one logical call, across restarts.
	Key string
	// Attempt counts the failed and broken answers so far, so that a job check can start a new Job.
	Attempt int32
	// Expires is when the check's timeout ends.
	Expires time.Time
	Check   api.Check

	Namespace, Release  string
	ReleaseUID          types.UID
	Action              api.Action
	Batch, TotalBatches int32
	// SourceNamespace has the Secret or CronJob that the check names. For a check of a class, that is Kiln's own.
	SourceNamespace string
	// Result and Message are set for an End check.
	Result  api.Result
	Message string
	Targets []Subject
	// Window is the time that a query is about, if it has placeholders for one.
	Window Window
}

// A Window is the time after Start, up to and including End. Both are whole seconds.
type Window struct{ Start, End time.Time }

// Subject is a target as a check sees it.
type Subject struct {
	Ref                         api.TargetRef
	StableRevision, NewRevision string
	// PodRevision is the pod-template-hash or controller-revision-hash label of the new pods.
	PodRevision string
	Size, Due   int32
	// Pods are the new pods of the batch. For a batch that adds none, they are all new pods.
	Pods []target.Endpoint
	// NewPods and StablePods name all pods of each version, ready or not. They are empty at End.
	NewPods, StablePods []string
	// StablePodRevision is to the stable pods what PodRevision is to the new ones.
	StablePodRevision string
	// StableServes means that a stable pod is available, and that the batch leaves it some requests.
	StableServes bool
}

// Verdict is the gist of an answer.
type Verdict string

// The verdicts.
const (
	// Pass and Fail judge the release.
	Pass Verdict = "Pass"
	Fail Verdict = "Fail"
	// Undecided means ask again: still processing, or no data yet.
	Undecided Verdict = "Undecided"
	// Broken means that the check could not be asked, or its reply not understood.
	Broken Verdict = "Broken"
	// Pending is no answer yet, but says what holds it up. The question stays open.
	Pending Verdict = "Pending"
	// Counted has the counts of a window. The verdict follows from them together with those of earlier windows.
	Counted Verdict = "Counted"
)

// Answer is what a check said. Its message goes into the status, so it holds no credential.
type Answer struct {
	Verdict Verdict
	Message string
	// Target is set if the answer is about one target alone.
	Target api.TargetRef
	// Value is the finite number that a query's verdict rests on, if there is one.
	Value *float64
	// Window and Counts are set if the verdict is Counted.
	Window Window
	Counts []Counts
}

// Counts are the requests of one target in one window.
type Counts struct {
	Target      api.TargetRef
	New, Stable api.RequestCounts
	// StableServes is the Subject's.
	StableServes bool
	// Trouble has a verdict if this target's requests could not be counted.
	Trouble Answer
}
