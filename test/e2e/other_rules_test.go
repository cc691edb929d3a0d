package e2e_test

import (
	"context"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	. "github.com/kiln-operator/kiln/test/harness"
)

// mirrored is an image as rewriteImages leaves it.
func mirrored(image string) string { return "mirror/" + image }

// mutateWorkloads serves a webhook of someone else's that changes the pod templates of the spec's workloads, and
// waits until it acts on one. Unlike mutateHere, it works on every version.
func mutateWorkloads(probe *Workload, mutate func(template map[string]any)) {
	GinkgoHelper()
	server := httptest.NewTLSServer(&admission.Webhook{Handler: admission.HandlerFunc(func(_ context.Context, request admission.Request) admission.Response {
		var object unstructured.Unstructured
		if err := object.UnmarshalJSON(request.Object.Raw); err != nil {
			return admission.Errored(http.StatusBadRequest, err)
		}
		template, _, _ := unstructured.NestedFieldNoCopy(object.Object, "spec", "template")
		mutate(template.(map[string]any))
		return admission.PatchResponseFromRaw(request.Object.Raw, Must(object.MarshalJSON()))
	})})
	DeferCleanup(server.Close)
	c, ca := Here(), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	c.Apply(fmt.Sprintf(`{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {name: other-%[1]s}, webhooks: [{
  name: other.example.com, admissionReviewVersions: [v1], sideEffects: None, clientConfig: {url: %[2]q, caBundle: %[3]q},
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}},
  rules: [{apiGroups: [apps, apps.kruise.io], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [deployments, statefulsets, daemonsets, clonesets]}]}]}`,
		c.Namespace, server.URL, base64.StdEncoding.EncodeToString(ca)))
	DeferCleanup(func() { c.Kubectl("delete", "mutatingwebhookconfiguration", "other-"+c.Namespace) })
	template := []string{"-o", "jsonpath={.spec.template}"}
	stored := c.Kubectl(append([]string{"get", probe.Ref().String()}, template...)...)
	Eventually(func() string {
		return c.Kubectl(append([]string{"patch", probe.Ref().String(), "--type=merge", "-p", `{"metadata": {"labels": {"probe": "1"}}}`, "--dry-run=server"}, template...)...)
	}).ShouldNot(Equal(stored))
}

// rewriteImages sends every image through a mirror, from now on.
func rewriteImages(probe *Workload) {
	GinkgoHelper()
	mutateWorkloads(probe, func(template map[string]any) {
		containers, _, _ := unstructured.NestedFieldNoCopy(template, "spec", "containers")
		container := containers.([]any)[0].(map[string]any)
		container["image"] = mirrored(strings.TrimPrefix(container["image"].(string), mirrored("")))
	})
}

// mainFor keeps a spec for one kind among the main ones, which also run on the webhook form, and marks the others Slow.
func mainFor(kept bool) Labels {
	if kept {
		return Label("main")
	}
	return Slow
}

var _ = Describe("With an image rewriter that came after the workload", func() {
	for _, kind := range sixKinds {
		It("a bad release of a "+kind.Title+" is rolled back, and no stable pod is replaced", mainFor(kind == Deployment), func() {
			web := kind.Create("web", Size(3))
			rewriteImages(web)
			before, want := web.PodUIDs(), Counts{V1: 3}
			if kind.PerNode() {
				// Its pod can only come back on the template.
				want = Counts{V1: 2, mirrored(V1): 1}
				web.AllowExcess(1)
			}
			status := web.Release(CrashImage, policyReverted).AwaitResult(api.ResultRolledBack)
			Expect(status.Message).To(ContainSubstring("an admission rule has changed its template"))
			Expect(web.ReadyImages()).To(Equal(want))
			Expect(slices.DeleteFunc(before, func(uid types.UID) bool { return slices.Contains(web.PodUIDs(), uid) })).To(Or(BeEmpty(), HaveLen(1)))
			Expect(web.Get().Hold()).To(Equal(api.HoldHeld))

			web.Release(V3, oneThenRest).AwaitResult(api.ResultSucceeded)
			Expect(web.ReadyImages()).To(Equal(Counts{mirrored(V3): 3}))
			web.ExpectHandedBack()
		})

		It("a policy for a "+kind.Title+" replaces no pod, and releases the next change", mainFor(kind == StatefulSet), Label("policy"), func() {
			web := kind.Create("web", Size(3))
			rewriteImages(web)
			before := web.PodUIDs()
			p := guardedBy(oneThenGateOrBack, web)
			Expect(p.get().Status.Workloads).To(ConsistOf(HaveField("State", api.WorkloadMutated)))
			pluginRun(0, "wait %s", web.Ref())
			Expect(web.PodUIDs()).To(Equal(before))
			Expect(releasesEverMade()).To(BeEmpty())

			web.Apply(Image(V2))
			passPolicyGate(p.release(1), web, V1, mirrored(V2))
			p.awaitReady()
			p.expectWatched(web)
		})
	}

	for _, kind := range []Kind{Deployment, StatefulSet} {
		It("a policy's bad change to a "+kind.Title+" is rolled back, and deleting the policy replaces no pod", Slow, Label("policy"), func() {
			web, idle := kind.Create("web", Size(2)), kind.Create("idle", Size(2))
			p, idlePolicy, before := guardedBy(policyReverted, web), guardedBy(policyReverted, idle), idle.PodUIDs()
			rewriteImages(web)
			web.Apply(Image(CrashImage))
			p.release(1).AwaitResult(api.ResultRolledBack)
			p.awaitStalled(api.WorkloadRolledBack)
			Expect(web.ReadyImages()).To(Equal(Counts{V1: 2}))
			p.sync()
			Expect(p.awaitReady().ReleasesMade).To(BeEquivalentTo(1))

			idlePolicy.remove()
			Expect(idle.Get().Hold()).To(Equal(api.HoldHeld))
			idle.AwaitReady(Counts{V1: 2})
			Expect(idle.PodUIDs()).To(Equal(before))
		})
	}

	for _, c := range []struct {
		kind    Kind
		options []Option
	}{
		{Deployment, nil}, {StatefulSet, nil}, {DaemonSet, nil},
		{CloneSet, []Option{MaxSurge(1), MaxUnavailable("1%")}}, {AdvancedDaemonSet, []Option{MaxSurge(1), MaxUnavailable(0)}},
	} {
		It("ready pods of a "+c.kind.Title+" go back by a cancel and by the action Rollback, and the stable ones stay", Slow, func() {
			web := c.kind.Create("web", append(c.options, Size(3))...)
			rewriteImages(web)
			if c.kind.PerNode() {
				web.AllowExcess(2)
			}
			expectBack := func(stable []*corev1.Pod) {
				GinkgoHelper()
				Expect(web.PodsOn(mirrored(V2))).To(BeEmpty())
				for _, pod := range stable {
					Expect(web.PodUIDs()).To(ContainElement(pod.UID))
				}
			}
			r := web.Release(V2, oneThenGate)
			r.AwaitGate(1, api.GateFinish)
			stable := web.PodsOn(V1)
			r.Cancel(api.CancelRollback)
			r.AwaitResult(api.ResultRolledBack)
			expectBack(stable)

			r = web.Release(V2, oneThenGate)
			r.AwaitGate(1, api.GateFinish)
			stable = web.PodsOn(V1)
			Here().Release(`action: Rollback`, web.Target()).AwaitResult(api.ResultSucceeded)
			expectBack(stable)
		})
	}

	It("a Restart is refused, as its pods would get another template", func() {
		web := Deployment.Create("web", Size(1))
		rewriteImages(web)
		Expect(Here().Release(`action: Restart`, web.Target()).AwaitResult(api.ResultFailed).Message).To(ContainSubstring("an admission rule would change its template"))
	})
})

var _ = Describe("With an image rewriter that comes at a gate", func() {
	It("a Deployment is released, and is not handed back to roll out again", Slow, func() {
		web := Deployment.Create("web", Size(3))
		r := web.Release(V2, oneThenGate)
		r.AwaitGate(1, api.GateFinish)
		rewriteImages(web)
		r.Approve(1)
		Expect(r.AwaitResult(api.ResultSucceeded).Message).To(ContainSubstring("an admission rule has changed its template"))
		web.AwaitReady(Counts{V2: 3})
		Expect(web.Get().Spec.Paused).To(BeTrue())
	})

	It("a StatefulSet's release goes on with the rewritten template", Slow, func() {
		web := StatefulSet.Create("web", Size(3))
		r := web.Release(V2, oneThenGate)
		r.AwaitGate(1, api.GateFinish)
		rewriteImages(web)
		// The watcher of promises does not know the rewritten template for the release's.
		web.AllowExcess(3)
		r.Approve(1)
		Expect(r.AwaitResult(api.ResultSucceeded).Warnings).To(ConsistOf(ContainSubstring("in mid-release")))
		Expect(web.ReadyImages()).To(Equal(Counts{mirrored(V2): 3}))
		web.ExpectHandedBack()
	})
})

var _ = Describe("A release", func() {
	It("is refused if a rule changes the template anew in every write", func() {
		web := Deployment.Create("web", Size(1))
		mutateWorkloads(web, func(template map[string]any) {
			template["metadata"].(map[string]any)["annotations"] = map[string]any{"stamp": time.Now().Format(time.RFC3339Nano)}
		})
		Expect(web.Release(V2, ``).AwaitResult(api.ResultFailed).Message).To(ContainSubstring("anew in every write"))
	})

	It("gives its canary the labels that a rule wants, and is refused at once if that is not enough", Label("older"), func() {
		c := Here()
		c.ExpectRefusals()
		web := Deployment.Create("web", Size(2), Tweak(`metadata: {labels: {team: shop, app.kubernetes.io/instance: shop, kustomize.toolkit.fluxcd.io/name: shop}}`))
		require := func(expression string) {
			c.Apply(fmt.Sprintf(`{apiVersion: v1, kind: List, items: [
  {apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: %[1]s}, spec: {validations: [{expression: %[2]q}],
    matchConstraints: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}},
      resourceRules: [{apiGroups: [apps], apiVersions: [v1], operations: [CREATE], resources: [deployments]}]}}},
  {apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: %[1]s}, spec: {policyName: %[1]s, validationActions: [Deny]}}]}`,
				c.Namespace, expression))
			Eventually(func() error {
				_, err := c.TryKubectl("", "create", "deployment", "probe", "--image=app", "--dry-run=server")
				return err
			}).Should(MatchError(ContainSubstring(expression)))
		}
		DeferCleanup(func() { c.Kubectl("delete", "validatingadmissionpolicybinding,validatingadmissionpolicy", c.Namespace) })
		const canary = `strategy: {style: Canary, batches: [{replicas: 1, gates: [Finish]}]}`

		require(`has(object.metadata.annotations)`)
		Expect(web.Release(V2, canary).AwaitResult(api.ResultFailed).Message).To(And(HavePrefix("Refused"), ContainSubstring("canary web-kiln-canary cannot be created")))

		require(`has(object.metadata.labels.team)`)
		web.Release(V2, canary).AwaitGate(1, api.GateFinish)
		Expect(c.Kubectl("get", "deployment", "web-kiln-canary", "-o", "jsonpath={.metadata.labels}")).To(MatchJSON(`{"team": "shop", "kiln.dev/canary": "true"}`))
	})

	It("names the cause if the name of its ReplicaSet is taken", Slow, func() {
		web := Deployment.Create("web", Size(2))
		r := web.Release(V2, `strategy: {batches: [{replicas: 1, gates: [Start]}]}`)
		name := "web-" + rand.SafeEncodeString(r.AwaitGate(1, api.GateStart).Targets[0].NewRevision)
		Here().Apply(`{apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: ` + name + `}, spec: {replicas: 0, selector: {matchLabels: {app: other}},
  template: {metadata: {labels: {app: other}}, spec: {containers: [{name: app, image: app}]}}}}`)
		r.Approve(1)
		expectBlockedBy(r, name+`" already exists`)
		Here().Kubectl("delete", "replicaset", name)
		r.AwaitResult(api.ResultSucceeded)
	})

	It("stalls with the cause if the hold rule goes at a gate, and goes on when it is back", Slow, Label("older"), func() {
		c := NewCluster(Options{NoKruise: true})
		exempt := func(selector string) {
			if c.HasPolicies() {
				c.Kubectl("patch", "mutatingadmissionpolicybinding", "kiln-hold", "--type=merge", "-p", `{"spec": {"matchResources": {"namespaceSelector": `+selector+`}}}`)
			} else {
				c.Kubectl("patch", "mutatingwebhookconfiguration", "kiln", "-p", `{"webhooks": [{"name": "hold.kiln.dev", "namespaceSelector": `+selector+`}]}`)
			}
		}
		workloads := []*Workload{Deployment.Create("web", Size(2), In(c)), StatefulSet.Create("db", Size(2), In(c))}
		watched := Deployment.Create("watched", Size(1), In(c))
		p := guardedBy(oneThenGate, watched)
		var releases []*Release
		for _, w := range workloads {
			releases = append(releases, w.Release(V2, oneThenGate))
			releases[len(releases)-1].AwaitGate(1, api.GateFinish)
		}
		exempt(`{"matchLabels": {"no": "namespace"}}`)
		Eventually(c.Kubectl).WithArguments("patch", "deployment/web", "-p", `{"spec": {"paused": false}}`, "--dry-run=server", "-o", "jsonpath={.spec.paused}").Should(BeEmpty())
		for _, r := range releases {
			r.Approve(1)
			r.AwaitMessage("admission rules are not installed")
			r.Steer(`strategy: {deadline: 1s}`)
			status := r.AwaitWaiting(api.ReasonFailure)
			Expect(status.Message).To(ContainSubstring("admission rules are not installed"))
			Expect(meta.IsStatusConditionTrue(status.Conditions, api.ConditionStalled)).To(BeTrue())
			r.Steer(`strategy: {deadline: 10m}`)
		}
		By("having a policy say that a change was not held")
		watched.Apply(Image(V2))
		p.awaitStalled(api.WorkloadUnprotected)

		exempt(`{"matchLabels": null}`)
		p.awaitReady()
		for i, r := range releases {
			r.AwaitResult(api.ResultSucceeded)
			workloads[i].ExpectHandedBack()
		}
	})
})
