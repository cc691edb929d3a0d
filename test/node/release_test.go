//go:build linux

package node_test

import (
	"fmt"
	"os"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	. "github.com/kiln-operator/kiln/test/harness"
)

const oneThenGate = `strategy: {batches: [{replicas: 1, gates: [Finish]}]}`

var _ = Describe("Losing no request, Kiln", func() {
	It("releases a Deployment in style Rolling, and runs a Job check on each batch", func() {
		web, requests := serving(Deployment, 3)
		Here().Apply(fmt.Sprintf(`{apiVersion: batch/v1, kind: CronJob, metadata: {name: ask}, spec: {schedule: "@yearly", suspend: true,
			jobTemplate: {spec: {backoffLimit: 0, template: {spec: {restartPolicy: Never, containers: [{name: ask, image: %q, args: [ask, "2"]}]}}}}}}`, appV1))
		r := web.Release(appV2, `strategy: {batches: [{replicas: 1, gates: [Finish]}], onFailure: Rollback,
			checks: [{name: ask, at: Finish, job: {cronJob: ask}}]}`)
		r.AwaitGate(1, api.GateFinish)
		Expect(web.ReadyImages()).To(Equal(Counts{appV1: 2, appV2: 1}))
		requests.awaitMore("2")

		r.Approve(1)
		Expect(r.AwaitResult(api.ResultSucceeded).Batches).To(And(HaveLen(2), HaveEach(HaveField("Checks", ConsistOf(HaveField("Result", api.CheckPassed))))))
		Expect(web.ReadyImages()).To(Equal(Counts{appV2: 3}))
		web.ExpectHandedBack()
		requests.expectNoneLost("2")
	})

	It("releases in style Surge, and asks each pod before it gets a request", func() {
		web, requests, r := surgeToTrafficGate()
		r.Approve(1)
		r.AwaitResult(api.ResultSucceeded)
		Expect(web.ReadyImages()).To(Equal(Counts{appV2: 2}))
		web.ExpectHandedBack()
		requests.expectNoneLost("2")
	})

	It("releases a StatefulSet that is applied under a policy", func() {
		web, requests := serving(StatefulSet, 2)
		Here().Apply(`{apiVersion: release.kiln.dev/v1alpha1, kind: ReleasePolicy, metadata: {name: web},
			spec: {targets: [{kind: StatefulSet, name: web}], ` + oneThenGate + `}}`)
		Here().Kubectl("wait", "--for=condition=Ready", "releasepolicy/web", "--timeout="+Patience.String())
		web.Apply(Image(appV2))
		r := Here().AwaitRelease("the policy's release", func(*api.BatchRelease) bool { return true })
		r.AwaitGate(1, api.GateFinish)
		Expect(web.ReadyImages()).To(Equal(Counts{appV1: 1, appV2: 1}))

		r.Approve(1)
		r.AwaitResult(api.ResultSucceeded)
		Expect(web.ReadyImages()).To(Equal(Counts{appV2: 2}))
		requests.expectNoneLost("2")
	})

	It("releases config with the pods, and takes it back after the original has been deleted", func() {
		c := Here()
		answer := func(value string) {
			c.Apply(`{apiVersion: v1, kind: ConfigMap, metadata: {name: web}, data: {answer: "` + value + `"}}`)
		}
		answer("1")
		web := withService(Deployment, 3, func(t *corev1.PodTemplateSpec) {
			t.Spec.Volumes = []corev1.Volume{{Name: "config", VolumeSource: corev1.VolumeSource{
				ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: "web"}},
			}}}
			t.Spec.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "config", MountPath: "/config"}}
		})
		requests := flow("http://" + c.Kubectl("get", "service/web", "-o=jsonpath={.spec.clusterIP}"))
		served := func(pod *corev1.Pod) string {
			text, _ := get("http://"+pod.Status.PodIP+":8080/", 10*time.Second) // A pod that does not answer counts as neither.
			return text
		}
		awaitAnswers := func(want Counts) {
			GinkgoHelper()
			web.AwaitReady(Counts{appV1: 3})
			Eventually(func() Counts {
				answers := Counts{}
				for _, pod := range web.Pods() {
					answers[served(pod)]++
				}
				return answers
			}).Should(Equal(want))
		}
		c.Apply(`{apiVersion: release.kiln.dev/v1alpha1, kind: ReleasePolicy, metadata: {name: web},
			spec: {targets: [{kind: Deployment, name: web}], config: {}, ` + oneThenGate + `}}`)
		first := c.AwaitRelease("the release that turns it on", func(*api.BatchRelease) bool { return true })
		first.Approve(1)
		first.AwaitResult(api.ResultSucceeded)

		answer("new")
		r := c.AwaitRelease("the release of the new value", func(br *api.BatchRelease) bool { return br.Name != first.Name })
		r.AwaitGate(1, api.GateFinish)
		awaitAnswers(Counts{"1": 2, "new": 1})

		By("replacing an old pod")
		pods := web.Pods()
		old := pods[slices.IndexFunc(pods, func(pod *corev1.Pod) bool { return served(pod) == "1" })]
		c.DeletePod(old)
		Eventually(web.PodUIDs).ShouldNot(ContainElement(old.UID))
		awaitAnswers(Counts{"1": 2, "new": 1})

		c.Kubectl("delete", "configmap/web")
		r.Steer(`cancel: Rollback`)
		r.AwaitResult(api.ResultRolledBack)
		awaitAnswers(Counts{"1": 3})
		requests.expectNoneLost("1")
	})

	It("takes a crashing version back", func() {
		web, requests := serving(Deployment, 2)
		before := web.PodUIDs()
		r := web.Release(crashing, `strategy: {batches: [{replicas: 1}], onFailure: Rollback}`)
		Expect(r.AwaitResult(api.ResultRolledBack).Message).To(ContainSubstring("CrashLoopBackOff"))
		Expect(web.PodUIDs()).To(Equal(before))
		web.ExpectHandedBack()
		requests.expectNoneLost("1")
	})
})

// It leaves no Kiln behind, so it comes last. Within a Describe its priority would have no effect: Ginkgo orders only the top level.
var _ = It("serves the rules as a webhook behind its Service, and rolls a release back as it is uninstalled, losing no request", SpecPriority(-1), func() {
	helm := func(args ...string) string {
		return Must(Here().Sandbox.Helm(Here().Ctx, append(args, "--namespace="+home, "--wait", "--timeout="+Patience.String())...))
	}
	Expect(helm("upgrade", "kiln", built(os.TempDir()).ChartFile(), "--reuse-values",
		"--set=admission.form=Webhook,uninstall.unfinished=Rollback")).To(ContainSubstring("in the Webhook form"))
	Expect(Here().Kubectl("get", "mutatingwebhookconfiguration/kiln", "-o=jsonpath={.webhooks[0].clientConfig.service.name}")).To(Equal("kiln-webhook"))

	web, requests, r := surgeToTrafficGate()
	web.Patch(`spec: {paused: false}`)
	Expect(web.Get().Spec.Paused).To(BeTrue(), "whether the hold rule acted")
	r.ApproveGate(1, api.GateTraffic)
	requests.awaitMore("2")

	Expect(helm("uninstall", "kiln")).To(ContainSubstring("Kiln holds nothing now"))
	Expect(r.Status().Result).To(Equal(api.ResultRolledBack))
	web.AwaitReady(Counts{appV1: 2})
	web.ExpectHandedBack()
	requests.expectNoneLost("1")
})

// surgeToTrafficGate expects that the first new pod has been tested, and gets no request while it waits.
func surgeToTrafficGate() (*Workload, *requests, *Release) {
	GinkgoHelper()
	web, requests := serving(Deployment, 2)
	r := web.Release(appV2, `strategy: {style: Surge, batches: [{replicas: 1, gates: [Traffic, Finish]}], onFailure: Rollback,
		checks: [{name: self-test, at: Smoke, podHTTP: {port: http, path: /selftest}}]}`)
	r.AwaitGate(1, api.GateTraffic)
	Expect(web.Images()).To(Equal(Counts{appV1: 2, appV2: 1}))
	Expect(Here().Kubectl("logs", web.PodsOn(appV2)[0].Name)).To(ContainSubstring("tested"))
	requests.awaitMore("1")
	Expect(requests.versions()).NotTo(HaveKey("2"))
	return web, requests, r
}
