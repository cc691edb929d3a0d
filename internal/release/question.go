package release

import (
	"crypto/sha256"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/types"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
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
	// Result and Message are set for an End check.
	Result  api.Result
	Message string
	Targets []Subject
}

// Subject is a target as a check sees it.
type Subject struct {
	Ref                         api.TargetRef
	StableRevision, NewRevision string
	// PodRevision is the pod-template-hash or controller-revision-hash label of the new pods.
	PodRevision string
	Size, Due   int32
	// Pods are the new pods of the batch. For a batch that adds none, they are all new pods.
	Pods []SubjectPod
}

// SubjectPod is a new pod as a check sees it.
type SubjectPod struct {
	Name, IP, Node string
	// Ports has the named container ports.
	Ports map[string]int32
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
)

// Answer is what a check said. Its message goes into the status, so it holds no credential.
type Answer struct {
	Verdict Verdict
	Message string
	// Target is set if the answer is about one target alone.
	Target api.TargetRef
}

// key names a logical call. Each sample of a Bake check is a call of its own.
func (p *pass) key(check api.Check, status *api.CheckStatus) string {
	var batch, try, sample int32
	if check.At != api.AtEnd {
		batch, try = p.status.CurrentBatch, p.status.Batch().Retries
	}
	if check.At == api.AtBake {
		sample = status.Passes + status.Failures + status.Errors
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%s/%d/%d/%s/%s/%d", p.release.UID, batch, try, check.At, check.Name, sample))
	return fmt.Sprintf("%x", sum[:16])
}

func (p *pass) questionID(check api.Check, status *api.CheckStatus) string {
	return fmt.Sprintf("%s/%d", p.key(check, status), status.Asked)
}

func (p *pass) question(check api.Check, status *api.CheckStatus, expires time.Time) Question {
	q := Question{
		ID: p.questionID(check, status), Key: p.key(check, status), Attempt: status.Failures + status.Errors,
		Expires: expires, Check: check,
		Namespace: p.release.Namespace, Release: p.release.Name, ReleaseUID: p.release.UID, Action: p.spec.Action,
		Batch: p.status.CurrentBatch, TotalBatches: p.status.TotalBatches,
	}
	if check.At == api.AtEnd {
		q.Result, q.Message = p.status.Result, p.status.Message
	}
	for i := range p.spec.Targets {
		subject := Subject{Ref: p.ref(i)}
		if i < len(p.status.Targets) {
			target := p.status.Targets[i]
			subject.StableRevision, subject.NewRevision, subject.Size, subject.Due = target.StableRevision, target.NewRevision, target.Size, target.Due
		}
		if check.At != api.AtEnd {
			step := p.plan.Batch(p.status.CurrentBatch).Steps[i]
			if !step.Moves {
				continue
			}
			subject.Due = max(step.Due, p.tallies[i].due)
			if p.spec.Action == api.ActionScale {
				subject.Due = step.Due
			}
			p.addPods(&subject, p.tallies[i], check.At)
		}
		q.Targets = append(q.Targets, subject)
	}
	return q
}

// addPods lists the batch's pods that have started. Those that have not are the tolerance's business.
func (p *pass) addPods(subject *Subject, t tally, at api.CheckPoint) {
	var earlier []SubjectPod
	for _, pod := range t.fresh {
		subject.PodRevision = pod.Hash
		switch {
		case !pod.Started || at == api.AtStart:
		case p.labelled(pod) && pod.Batch < p.status.CurrentBatch:
			earlier = append(earlier, pod.SubjectPod)
		default:
			subject.Pods = append(subject.Pods, pod.SubjectPod)
		}
	}
	if len(subject.Pods) == 0 {
		subject.Pods = earlier
	}
}
