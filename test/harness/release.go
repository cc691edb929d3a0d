package harness

import (
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/test/harness/record"
)

// A Release is a BatchRelease in the spec's namespace.
type Release struct {
	Name    string
	Cluster *Cluster
}

// Release releases an image to the workload. The spec is YAML without targets, and may be empty.
func (w *Workload) Release(image, spec string) *Release {
	GinkgoHelper()
	return w.Cluster.Release(spec, w.To(image))
}

// Release creates a release from the YAML of its spec, to which targets are added:
// Release(`{action: Restart, strategy: {rest: {batchSize: 1}}}`, web.Target()). Releases are named
// release-01, release-02 and so on.
func (c *Cluster) Release(spec string, targets ...api.Target) *Release {
	GinkgoHelper()
	return Must(c.TryRelease(spec, targets...))
}

// TryRelease is Release where the API server may refuse.
func (c *Cluster) TryRelease(spec string, targets ...api.Target) (*Release, error) {
	GinkgoHelper()
	c.mu.Lock()
	c.releases++
	object := &api.BatchRelease{ObjectMeta: metav1.ObjectMeta{Namespace: c.Namespace, Name: fmt.Sprintf("release-%02d", c.releases)}}
	c.mu.Unlock()
	Expect(yaml.UnmarshalStrict([]byte(spec), &object.Spec)).To(Succeed())
	object.Spec.Targets = append(object.Spec.Targets, targets...)
	return c.ReleaseNamed(object.Name), c.Client.Create(c.Ctx, object)
}

// ReleaseNamed stands for a release that something else creates. Its waits begin by waiting for it to exist.
func (c *Cluster) ReleaseNamed(name string) *Release { return &Release{name, c} }

// Releases returns the namespace's releases, by name.
func (c *Cluster) Releases() []*api.BatchRelease {
	GinkgoHelper()
	return c.live().releases()
}

// AwaitRelease waits for any release that passes a test, such as one made by a policy.
func (c *Cluster) AwaitRelease(what string, matches func(*api.BatchRelease) bool) (found *Release) {
	GinkgoHelper()
	c.await(what, func(v view) bool {
		for _, release := range v.releases() {
			if matches(release) {
				found = c.ReleaseNamed(release.Name)
				return true
			}
		}
		return false
	})
	return found
}

func (v view) releases() (releases []*api.BatchRelease) {
	GinkgoHelper()
	for _, object := range v(record.Releases) {
		releases = append(releases, object.(*api.BatchRelease))
	}
	return releases
}

func (r *Release) object() *api.BatchRelease {
	return &api.BatchRelease{ObjectMeta: metav1.ObjectMeta{Namespace: r.Cluster.Namespace, Name: r.Name}}
}

// Get returns the release as it is now.
func (r *Release) Get() *api.BatchRelease {
	GinkgoHelper()
	object := r.object()
	Expect(r.Cluster.Client.Get(r.Cluster.Ctx, client.ObjectKeyFromObject(object), object)).To(Succeed())
	return object
}

// Status returns the release's status as it is now.
func (r *Release) Status() api.BatchReleaseStatus {
	GinkgoHelper()
	return r.Get().Status
}

// Steer merges YAML into the spec: `promote: true`, `paused: true`, `retries: 1`, `skip: [2]`.
func (r *Release) Steer(spec string) {
	GinkgoHelper()
	Expect(r.TrySteer(spec)).To(Succeed())
}

// TrySteer is Steer where the API server may refuse.
func (r *Release) TrySteer(spec string) error {
	GinkgoHelper()
	patch := fmt.Appendf(nil, `{"spec":%s}`, Must(yaml.YAMLToJSONStrict([]byte(spec))))
	return r.Cluster.Client.Patch(r.Cluster.Ctx, r.object(), client.RawPatch(types.MergePatchType, patch),
		client.FieldValidation(metav1.FieldValidationStrict))
}

// Approve opens every gate up to the end of a batch.
func (r *Release) Approve(batch int) {
	GinkgoHelper()
	r.Steer(fmt.Sprintf("approved: {batch: %d, gate: null}", batch))
}

// ApproveGate opens every gate up to and including this one.
func (r *Release) ApproveGate(batch int, gate api.Gate) {
	GinkgoHelper()
	r.Steer(fmt.Sprintf("approved: {batch: %d, gate: %s}", batch, gate))
}

// Cancel cancels the release.
func (r *Release) Cancel(mode api.CancelMode) {
	GinkgoHelper()
	r.Steer("cancel: " + string(mode))
}

// Delete deletes the release. It does not wait: see AwaitGone.
func (r *Release) Delete() {
	GinkgoHelper()
	Expect(r.Cluster.Client.Delete(r.Cluster.Ctx, r.object())).To(Succeed())
}

// Await waits for a status that describes the present spec and passes a test, and returns it.
// It fails at once if the release finishes without that.
func (r *Release) Await(what string, done func(api.BatchReleaseStatus) bool) (status api.BatchReleaseStatus) {
	GinkgoHelper()
	r.Cluster.await(fmt.Sprintf("release %s: %s", r.Name, what), func(v view) bool {
		now := named[*api.BatchRelease](v(record.Releases), r.Name)
		if now == nil {
			return false
		}
		status = *now.Status.DeepCopy()
		return now.Finished() || status.ObservedGeneration >= now.Generation && done(status)
	})
	if !done(status) {
		Fail(fmt.Sprintf("Waited for %s, but release %s finished as %s: %s", what, r.Name, status.Result, status.Message))
	}
	return status
}

// AwaitGate waits until the release waits at a gate.
func (r *Release) AwaitGate(batch int, gate api.Gate) api.BatchReleaseStatus {
	GinkgoHelper()
	return r.Await(fmt.Sprintf("the %s gate of batch %d", gate, batch), func(s api.BatchReleaseStatus) bool {
		return s.WaitingFor != nil && *s.WaitingFor == api.Approval{Batch: int32(batch), Gate: gate}
	})
}

// AwaitPhase waits until a batch is in a phase. The release must stay there for a while, or it may be missed.
func (r *Release) AwaitPhase(batch int, phase api.Phase) api.BatchReleaseStatus {
	GinkgoHelper()
	return r.Await(fmt.Sprintf("phase %s of batch %d", phase, batch), func(s api.BatchReleaseStatus) bool {
		return s.Phase == phase && int(s.CurrentBatch) == batch
	})
}

// AwaitWaiting waits until the release waits for a person, for one of the reasons of the Waiting condition.
func (r *Release) AwaitWaiting(reason string) api.BatchReleaseStatus {
	GinkgoHelper()
	return r.Await("Waiting with reason "+reason, func(s api.BatchReleaseStatus) bool {
		waiting := meta.FindStatusCondition(s.Conditions, api.ConditionWaiting)
		return waiting != nil && waiting.Status == metav1.ConditionTrue && waiting.Reason == reason
	})
}

// AwaitMessage waits until the status sentence contains some text.
func (r *Release) AwaitMessage(text string) api.BatchReleaseStatus {
	GinkgoHelper()
	return r.Await(fmt.Sprintf("a message with %q", text), func(s api.BatchReleaseStatus) bool { return strings.Contains(s.Message, text) })
}

// AwaitResult waits until the release has finished, and expects a result.
func (r *Release) AwaitResult(result api.Result) api.BatchReleaseStatus {
	GinkgoHelper()
	return r.Await("result "+string(result), func(s api.BatchReleaseStatus) bool { return s.Phase == api.PhaseFinished && s.Result == result })
}

// AwaitGone waits until the release no longer exists.
func (r *Release) AwaitGone() {
	GinkgoHelper()
	r.Cluster.await("release "+r.Name+" to go", func(v view) bool { return named[*api.BatchRelease](v(record.Releases), r.Name) == nil })
}
