package harness

import (
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kiln-operator/kiln/test/harness/record"
)

// A view lists a resource of the spec's namespace.
type view func(schema.GroupVersionResource) []metav1.Object

func (v view) pods() (pods []*corev1.Pod) {
	GinkgoHelper()
	for _, object := range v(record.Pods) {
		pods = append(pods, object.(*corev1.Pod))
	}
	return pods
}

func named[T metav1.Object](objects []metav1.Object, name string) (found T) {
	for _, object := range objects {
		if object.GetName() == name {
			return object.(T)
		}
	}
	return found
}

func (c *Cluster) live() view {
	return func(resource schema.GroupVersionResource) []metav1.Object {
		GinkgoHelper()
		return Must(c.recorder.Live(c.Ctx, resource))
	}
}

// await looks at the cache after each event, which costs the API server nothing. The cache may trail the
// spec's own writes, so a live read has the last word. A spec that fails shows its namespace: see leave.
func (c *Cluster) await(what string, done func(view) bool) {
	GinkgoHelper()
	for timeout := time.After(Patience); ; {
		changed := c.recorder.Changed()
		if done(c.recorder.Cached) && done(c.live()) {
			return
		}
		select {
		case <-changed:
			time.Sleep(5 * time.Millisecond) // Take a burst of events as one.
		case <-time.After(time.Second):
		case <-timeout:
			Fail(fmt.Sprintf("Waited %s for %s.", Patience, what))
		}
	}
}
