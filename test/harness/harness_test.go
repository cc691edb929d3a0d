package harness_test

import (
	"net/http"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/kiln-operator/kiln/hack/sandbox/simulator"
	. "github.com/kiln-operator/kiln/test/harness"
	"github.com/kiln-operator/kiln/test/harness/proxy"
	"github.com/kiln-operator/kiln/test/harness/record"
)

// With no operator and no rules, the specs can play a Kiln that misbehaves.
func TestHarness(t *testing.T) { RunSuite(t, "harness", Options{Kiln: KilnAPIOnly}) }

var _ = Describe("A workload", Slow, func() {
	for _, kind := range Kinds {
		It("is created, updated and resized as a "+kind.Title, func() {
			web := kind.Create("web", Size(3), MaxUnavailable(2))
			before := web.PodUIDs()
			web.Apply(Image(V2))
			web.AwaitReady(Counts{V2: 3})
			Expect(web.PodUIDs()).To(WithTransform(ConsistOf(before).Match, Equal(kind.InPlace)))
			web.Resize(4)
			web.AwaitReady(Counts{V2: 4})
			web.Resize(1)
			web.AwaitReady(Counts{V2: 1})
			web.ExpectHandedBack()
			Expect(Here().Kubectl("get", web.Ref().String(), "-o", "name")).To(HaveSuffix("/web\n"))
		})
	}

	It("can be a CloneSet that only surges", func() {
		web := CloneSetInPlace.Create("web", Size(1), MaxUnavailable(0), MaxSurge(1))
		Expect(web.Get().Spec.UpdateStrategy.RollingUpdate.MaxSurge.IntValue()).To(Equal(1))
	})

	It("shows each trace", func() {
		web := Deployment.Create("web", Size(0))
		web.PatchAs("kiln", `{metadata: {labels: {kiln.dev/release: r}}, spec: {paused: true}}`)
		Expect(web.Traces()).To(ConsistOf("web has label kiln.dev/release=r", "Kiln manages fields of web", ContainSubstring("paused")))
	})

	It("has pods that can be broken", func() {
		web := DaemonSet.Create("web", Size(2))
		Here().SetBehavior(web.Pods()[0], simulator.Crash)
		Eventually(web.ReadyImages).Should(Equal(Counts{V1: 1}))
		Here().NodeDown(web.Pods()[1].Spec.NodeName)
		Expect(web.ReadyImages()).To(BeEmpty())
		Eventually(Here().Describe).Should(ContainSubstring("CrashLoopBackOff"))
	})
})

var _ = It("records a private cluster through a restart of its API server", Slow, func() {
	other := NewCluster(Options{Kiln: KilnAbsent, NoKruise: true})
	web := Deployment.Create("web", Size(1), In(other))
	Expect(other.Sandbox.RestartAPIServer(other.Ctx)).To(Succeed())
	web.Apply(Image(V2))
	web.AwaitReady(Counts{V2: 1})
	Eventually(other.History).Should(ContainElement(Satisfy(func(e record.Event) bool { return e.Deleted })))
	Expect(Here().History()).To(BeEmpty())
})

var _ = It("has a proxy that fails requests and delays watches", func(ctx SpecContext) {
	p, err := proxy.Start(Here().Sandbox)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(p.Close)
	config := rest.CopyConfig(Here().Sandbox.Config)
	config.Host = p.URL
	configMaps := kubernetes.NewForConfigOrDie(config).CoreV1().ConfigMaps(Here().Namespace)
	create := func(name string) error {
		_, err := configMaps.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
		return err
	}
	watch, err := configMaps.Watch(ctx, metav1.ListOptions{FieldSelector: "metadata.name=late"})
	Expect(err).NotTo(HaveOccurred())

	for name, performed := range map[string]bool{"refused": false, "lost": true} {
		p.SetRule(func(*http.Request) proxy.Fault {
			return proxy.Fault{Status: http.StatusInternalServerError, Performed: performed}
		})
		Expect(create(name)).To(MatchError(apierrors.IsInternalError, "IsInternalError"))
		p.SetRule(nil)
		Expect(apierrors.IsAlreadyExists(create(name))).To(Equal(performed))
	}

	p.DelayWatches(500 * time.Millisecond)
	start := time.Now()
	Expect(create("late")).To(Succeed())
	Eventually(watch.ResultChan()).Should(Receive())
	Expect(time.Since(start)).To(BeNumerically(">=", 500*time.Millisecond))
	p.CutWatches()
	Eventually(watch.ResultChan()).Should(BeClosed())
})
