// Package trial asks the query checks of a strategy once, from the plugin, about the pods that exist now. It uses the
// operator's own code, so that the two agree.
package trial

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/check"
	"github.com/kiln-operator/kiln/internal/cli/kube"
	"github.com/kiln-operator/kiln/internal/egress"
	"github.com/kiln-operator/kiln/internal/question"
	"github.com/kiln-operator/kiln/internal/release/checks"
	"github.com/kiln-operator/kiln/internal/target"
	"github.com/kiln-operator/kiln/internal/view"
)

// A Trial is the checks of one release, or of a policy for the workloads that it releases together.
type Trial struct {
	Client *kube.Client
	// Name is the release's or the policy's, and Of says which it is.
	Name, Of string
	Targets  []api.TargetRef
	Checks   []api.Check
	// OfClass names the checks that come from a class, whose Secrets are in ClassNamespace.
	OfClass        []string
	ClassNamespace string
	// Batch is what ${batch} stands for. Zero is 1.
	Batch int32
}

// WithClass adds the checks of a class, if a name is given.
func (t Trial) WithClass(ctx context.Context, name string) (Trial, error) {
	if name == "" {
		return t, nil
	}
	c, err := t.Client.Class(ctx, name)
	if err = cmp.Or(err, c.Err()); err != nil {
		return t, fmt.Errorf("%s: %w", t.Of, err)
	}
	merged, err := c.Merge(api.Strategy{Checks: t.Checks})
	if err != nil {
		return t, fmt.Errorf("%s: %w", t.Of, c.Conflict(err))
	}
	for _, own := range c.Strategy.Checks {
		t.OfClass = append(t.OfClass, own.Name)
	}
	t.Checks = merged.Checks
	return t, nil
}

// Validate refuses what the operator would.
func (t Trial) Validate() error {
	if err := check.NewRunner(egress.Guard{}, nil, nil).Validate(t.Checks); err != nil {
		return fmt.Errorf("%s: %w", t.Of, err)
	}
	return nil
}

// Server is the scheme and host that a check asks, or empty if it is no query check.
func Server(c api.Check) string {
	endpoint := check.QueriedEndpoint(c)
	if endpoint == nil {
		return ""
	}
	_, rest, _ := strings.Cut(endpoint.URL, "://")
	if i := strings.IndexAny(rest, "/?"); i >= 0 {
		return strings.TrimSuffix(endpoint.URL, rest[i:])
	}
	return endpoint.URL
}

// Question describes the present pods. There is a note for each target, on which of its pods count as new.
func (t Trial) Question(ctx context.Context) (q question.Question, notes []string, err error) {
	q = question.Question{Namespace: t.Client.Namespace, Release: t.Name, Batch: cmp.Or(t.Batch, 1)}
	for _, ref := range t.Targets {
		session, state, err := t.Client.Load(ctx, ref)
		if err != nil {
			return q, nil, fmt.Errorf("%s: %w", ref, err)
		}
		session.Close()
		switch {
		case state.Presence == target.Missing:
			return q, nil, t.Client.Missing(ref)
		case state.Presence != target.Present:
			return q, nil, fmt.Errorf("%s cannot be read: %s", ref, state.Trouble)
		case len(state.Pods) == 0:
			return q, nil, fmt.Errorf("%s has no pods to ask about", ref)
		}
		subject, note := subjectOf(ref, state.Target)
		q.Targets, notes = append(q.Targets, subject), append(notes, note)
	}
	return q, notes, nil
}

// subjectOf takes the pods on the workload's template for the new ones, and the others for the stable ones. If there are
// not both, the same pods stand for both.
func subjectOf(ref api.TargetRef, t target.Target) (subject question.Subject, note string) {
	isNew := func(pod target.Pod) bool { return pod.Canary || t.Runs(pod, t.Revision) }
	stable := slices.DeleteFunc(slices.Clone(t.Pods), isNew)
	fresh := slices.DeleteFunc(slices.Clone(t.Pods), func(pod target.Pod) bool { return !isNew(pod) })
	note = fmt.Sprintf("%s has %d new and %d stable pods", ref, len(fresh), len(stable))
	if len(fresh) == 0 || len(stable) == 0 {
		fresh, stable = t.Pods, t.Pods
		note = fmt.Sprintf("%s has only one version, whose pods stand for both the new and the stable ones", ref)
	}
	subject.Ref, subject.StableServes = ref, true
	for _, pod := range fresh {
		subject.PodRevision, subject.Pods, subject.NewPods = pod.Hash, append(subject.Pods, pod.Endpoint), append(subject.NewPods, pod.Name)
	}
	for _, pod := range stable {
		subject.StablePodRevision, subject.StablePods = pod.Hash, append(subject.StablePods, pod.Name)
	}
	return subject, note
}

// Ask asks one check. If instead is set, it takes the place of the check's Server.
func (t Trial) Ask(ctx context.Context, q question.Question, c api.Check, instead *url.URL) view.Trial {
	result := view.Trial{Of: t.Of, Check: c.Name, Server: Server(c)}
	if result.Server == "" {
		result.Message = fmt.Sprintf("a %s check may have effects, so only a release runs it", check.FieldOf(c))
		return result
	}
	q.Check, q.Window = *c.DeepCopy(), checks.LatestWindow(c, time.Now())
	q.SourceNamespace = q.Namespace
	if slices.Contains(t.OfClass, c.Name) {
		q.SourceNamespace = t.ClassNamespace
	}
	if endpoint := check.QueriedEndpoint(q.Check); instead != nil {
		endpoint.URL, result.Server = instead.String()+strings.TrimPrefix(endpoint.URL, result.Server), instead.String()
	}
	answer, exchanges := check.Try(ctx, t.secret, q)
	if answer.Verdict == question.Counted {
		// A release would go on counting, so one request is enough to show that the queries work.
		q.Check.Compare.MinRequests = 1
		answer = checks.Compare(q.Check.Compare, q.Batch, &api.Comparison{}, answer)
	}
	result.Answer, result.Message = answer.Verdict, answer.Message
	for _, e := range exchanges {
		result.Queries = append(result.Queries, view.TrialQuery(e))
	}
	return result
}

// secret reads with the user's own rights.
func (t Trial) secret(ctx context.Context, namespace, name string) (map[string][]byte, error) {
	local, err := t.Client.Cluster(ctx, "")
	if err != nil {
		return nil, err
	}
	secret, err := local.Core.Secrets(namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	return secret.Data, nil
}
