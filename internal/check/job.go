package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/blame"
	"github.com/kiln-operator/kiln/internal/question"
)

// +kubebuilder:rbac:groups="",resources=pods,verbs=list
// +kubebuilder:rbac:groups=batch,resources=cronjobs,verbs=get
// +kubebuilder:rbac:groups=batch,resources=jobs,verbs=get;list;create;delete
// +kubebuilder:rbac:groups=release.kiln.dev,resources=batchreleases,verbs=get

// A Job is polled, because a watch would cache every Job of the cluster for the sake of a few.
const (
	firstPoll   = 100 * time.Millisecond
	slowestPoll = 3 * time.Second
)

var jobKind = Kind{
	Field: "job",
	Rights: []Right{
		{Verb: "create", Group: "batch", Resource: "jobs"},
		{Verb: "get", Group: "batch", Resource: "cronjobs", NameField: "cronJob"},
	},
	is:         func(check api.Check) bool { return check.Job != nil },
	dependency: cronJobOf,
	ask:        askJob,
}

// askJob starts the question's Job unless it exists, and answers when it ends.
func askJob(ctx context.Context, r *Runner, q question.Question, pending func(note string)) question.Answer {
	key := types.NamespacedName{Namespace: q.Namespace, Name: jobName(q)}
	defer func() {
		if errors.Is(context.Cause(ctx), errWithdrawn) {
			logLeftover(q, r.abandonJob(q, key))
		}
	}()

	job := &batchv1.Job{}
	if err := r.client.Get(ctx, key, job); apierrors.IsNotFound(err) {
		var source batchv1.CronJob
		if err := r.client.Get(ctx, types.NamespacedName{Namespace: q.SourceNamespace, Name: q.Check.Job.CronJob}, &source); err != nil {
			return clusterTrouble("reading CronJob "+q.Check.Job.CronJob, err)
		}
		job = newJob(q, source.Spec.JobTemplate, time.Now())
		if err := r.client.Create(ctx, job, client.FieldOwner(api.FieldManager)); err != nil {
			return clusterTrouble("creating Job "+key.Name, err)
		}
	} else if err != nil {
		return clusterTrouble("reading Job "+key.Name, err)
	}
	if !ownedBy(job, q) {
		return broken("Job %s belongs to something else", key.Name)
	}
	logLeftover(q, r.pruneJobs(ctx, q))
	return r.awaitJob(ctx, job, pending)
}

func (r *Runner) awaitJob(ctx context.Context, job *batchv1.Job, pending func(note string)) question.Answer {
	// stuck is why the Job's pod has not started, as last seen.
	stuck := ""
	for pause := firstPoll; ; pause = min(pause+pause/4, slowestPoll) {
		switch answer, ended := judgeJob(job); {
		case answer.Verdict == question.Fail && stuck != "" && outOfTime(job):
			// A test that never ran has said nothing about the release.
			return broken("Job %s never ran: %s", job.Name, stuck)
		case ended:
			return answer
		}
		if now, known := r.whyStuck(ctx, job); known && now != stuck {
			stuck = now
			pending("Job " + job.Name + ": " + cmp.Or(stuck, "running"))
		}
		select {
		case <-ctx.Done():
			return broken("Job %s did not end in time: %s", job.Name, cmp.Or(stuck, "it is still running"))
		case <-time.After(pause):
		}
		latest := &batchv1.Job{}
		switch err := r.client.Get(ctx, client.ObjectKeyFromObject(job), latest); {
		case apierrors.IsNotFound(err) || err == nil && latest.UID != job.UID:
			return broken("Job %s was deleted before it ended", job.Name)
		case err == nil:
			job = latest
		case ctx.Err() == nil:
			return clusterTrouble("reading Job "+job.Name, err)
		}
	}
}

// whyStuck says what keeps a Job's pod from starting, if anything does.
func (r *Runner) whyStuck(ctx context.Context, job *batchv1.Job) (why string, known bool) {
	if ptr.Deref(job.Status.Ready, 0) > 0 {
		return "", true
	}
	var pods corev1.PodList
	if job.Status.Active == 0 || r.client.List(ctx, &pods, client.InNamespace(job.Namespace), client.MatchingLabels(job.Spec.Selector.MatchLabels)) != nil {
		return "", false
	}
	for _, pod := range pods.Items {
		if pod.DeletionTimestamp != nil {
			// The Job has run out of time, and what was wrong with its pod no longer shows.
			return "", false
		}
		health := blame.Diagnose(&pod, blame.InPlace{}, blame.Health{}, time.Now())
		if pod.Status.Phase == corev1.PodPending && health.Message != "" && health.Reason != blame.ReasonNotReady && health.Limit != blame.Restarts {
			return fmt.Sprintf("pod %s: %s: %s", pod.Name, health.Reason, health.Message), true
		}
	}
	return "", len(pods.Items) > 0
}

func outOfTime(job *batchv1.Job) bool {
	return slices.ContainsFunc(job.Status.Conditions, func(c batchv1.JobCondition) bool { return c.Reason == batchv1.JobReasonDeadlineExceeded })
}

func judgeJob(job *batchv1.Job) (answer question.Answer, ended bool) {
	for _, condition := range job.Status.Conditions {
		switch {
		case condition.Status != corev1.ConditionTrue:
		case condition.Type == batchv1.JobComplete:
			return pass("Job %s completed", job.Name), true
		case condition.Type == batchv1.JobFailed:
			return fail("Job %s failed: %s: %s", job.Name, condition.Reason, condition.Message), true
		}
	}
	return question.Answer{}, false
}

// pruneJobs deletes the check's earlier Jobs, but for the last that failed, whose logs are wanted.
func (r *Runner) pruneJobs(ctx context.Context, q question.Question) error {
	var jobs batchv1.JobList
	if err := r.client.List(ctx, &jobs, client.InNamespace(q.Namespace),
		client.MatchingLabels{api.LabelRelease: q.Release, api.LabelCheck: q.Check.Name}); err != nil {
		return err
	}
	slices.SortFunc(jobs.Items, func(a, b batchv1.Job) int { return b.CreationTimestamp.Compare(a.CreationTimestamp.Time) })
	var errs []error
	keptFailure := false
	for _, job := range jobs.Items {
		if job.Name == jobName(q) || !ownedBy(&job, q) {
			continue
		}
		if answer, _ := judgeJob(&job); answer.Verdict == question.Fail && !keptFailure {
			keptFailure = true
			continue
		}
		errs = append(errs, r.deleteJob(ctx, &job))
	}
	return errors.Join(errs...)
}

// abandonJob deletes a running Job whose release is ending. Any other is left to its deadline,
// because the same question may come back, and must not run twice.
func (r *Runner) abandonJob(q question.Question, key types.NamespacedName) error {
	ctx, cancel := context.WithTimeout(r.life, requestTimeout)
	defer cancel()
	var owner api.BatchRelease
	if err := r.client.Get(ctx, types.NamespacedName{Namespace: q.Namespace, Name: q.Release}, &owner); err != nil {
		return client.IgnoreNotFound(err)
	}
	if owner.Status.Ending == nil || q.Check.At == api.AtEnd {
		return nil
	}
	var job batchv1.Job
	if err := r.client.Get(ctx, key, &job); err != nil {
		return client.IgnoreNotFound(err)
	}
	if _, ended := judgeJob(&job); ended || !ownedBy(&job, q) {
		return nil
	}
	return r.deleteJob(ctx, &job)
}

func (r *Runner) deleteJob(ctx context.Context, job *batchv1.Job) error {
	// By default a Job's pods outlive it.
	return client.IgnoreNotFound(r.client.Delete(ctx, job,
		client.PropagationPolicy(metav1.DeletePropagationBackground), client.Preconditions{UID: &job.UID}))
}

func ownedBy(job *batchv1.Job, q question.Question) bool {
	owner := metav1.GetControllerOf(job)
	return owner != nil && owner.UID == q.ReleaseUID
}

// logLeftover is all that a failed deletion calls for: the Job has a deadline, and goes with its release.
func logLeftover(q question.Question, err error) {
	if err != nil && !errors.Is(err, context.Canceled) {
		log.Log.Error(err, "Could not delete a check's Job", "namespace", q.Namespace, "release", q.Release, "check", q.Check.Name)
	}
}
