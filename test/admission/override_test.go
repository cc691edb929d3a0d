package admission_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kiln-operator/kiln/api/v1alpha1"
)

const override = "override batchreleases.release.kiln.dev"

// awaitOverridePolicy waits until it refuses, and until the API server can run a mutating rule on policies.
func awaitOverridePolicy() {
	GinkgoHelper()
	it := release(toWeb + ", override: true")
	it.SetName("probe")
	Eventually(creating(it)).WithArguments(userWith(patchWeb)).Should(MatchError(ContainSubstring(override)))
	Eventually(withoutKruise).WithArguments(userWith(builtInKinds...), policy(`selector: {}`)).Should(BeTrue())
}

func withStatus(it *unstructured.Unstructured, status string) *unstructured.Unstructured {
	GinkgoHelper()
	Expect(admin.Status().Patch(ctx, stored(it), merge(`{status: {phase: Baking, `+status+`}}`))).To(Succeed())
	return it
}

var _ = Describe("The verb override", inBothForms(func() {
	const (
		frozen   = `freeze: {name: holiday, reason: why}`
		required = `class: {name: standard, requiredBy: prod}, strategy: {}`
	)
	DescribeTable("is needed by a release", func(status, change string, rights ...string) {
		expectNeeds(patching(withStatus(release(toWeb), status), `{spec: {`+change+`}}`), rights...)
	},
		Entry("to set spec.override", ``, `override: true`, patchWeb, override),
		Entry("to promote while frozen", frozen, `promote: true`, patchWeb, approve, override),
		Entry("to promote under a required class", required, `promote: true`, patchWeb, approve, override),
		Entry("to skip under a required class", required, `skip: [1]`, patchWeb, approve, override),
		Entry("not to skip while frozen", frozen, `skip: [1]`, patchWeb, approve),
		Entry("not to promote under another class", `class: {name: standard}, strategy: {}`, `promote: true`, patchWeb, approve),
		Entry("not to approve", frozen+", "+required, `approved: {batch: 1}`, approve),
		Entry("not to pause, retry or cancel", frozen+", "+required, `paused: true, retries: 1, cancel: Rollback`, patchWeb),
	)

	It("is in no built-in role, is recorded, and cannot be withdrawn", func() {
		it := release(toWeb + ", override: true")
		expectNeeds(creating(it), patchWeb, override)
		Expect(creating(it)(userBoundTo("ClusterRole", "admin"))).To(MatchError(ContainSubstring(override)))
		Expect(writesOf(stored(it))).To(ConsistOf(HaveField("Decisions", ConsistOf(HaveField("Verb", v1alpha1.VerbOverride)))))
		expectNeeds(patching(it, `{spec: {cancel: Stop}}`), patchWeb)
		Expect(patching(it, `{spec: {override: null}}`)(admin)).To(MatchError(ContainSubstring("cannot be withdrawn")))
	})

	It("is needed to change or delete the policy that a required cluster policy keeps", func() {
		it := policy(toWeb + `, className: standard`)
		it.SetLabels(kiln(keys{"required": "true"}))
		expectNeeds(creating(it), patchWeb, override)
		stored(it)
		for _, write := range []func(client.Client) error{
			deleting(it), patching(it, `{metadata: {labels: null}}`), patching(it, `{metadata: {labels: {shard: none}}}`), patching(it, `{spec: {strategy: {deadline: 1s}}}`),
			patching(it, `{metadata: {ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: doomed, uid: doomed}]}}`),
			patching(it, `{metadata: {annotations: {kiln.dev/without-kruise: "true"}}}`),
		} {
			expectNeeds(write, patchWeb, override)
		}
		expectNeeds(patching(it, `{spec: {suspend: true, syncToken: "2", historyLimit: 1}}`), patchWeb)
		Expect(deleting(it)(as("system:serviceaccount:kube-system:generic-garbage-collector"))).To(Succeed())
	})

	It("is needed to take a workload from under a required cluster policy", func() {
		const patchAny = "patch deployments.apps"
		web := deployment.create("", keys{"hold": "watching", "policy": "cluster-prod"})
		Expect(admin.Patch(ctx, web, merge(`{metadata: {labels: {tier: web}}}`))).To(Succeed())
		off, user := patching(web, `{metadata: {labels: {kiln.dev/hold: "off"}}}`), userWith(patchAny)
		crp := stored(clusterWide("ClusterReleasePolicy", `className: any, required: true, `+inThisNamespace()+
			`, selector: {matchExpressions: [{key: tier, operator: In, values: [web, api]}, {key: exempt, operator: DoesNotExist}]}`))
		Eventually(off).WithArguments(user).Should(MatchError(ContainSubstring("ClusterReleasePolicy " + namespace + " is required")))

		asOperator := func(c client.Client) error {
			return c.Patch(ctx, web.DeepCopy(), merge(`{metadata: {labels: {a: b}}}`), asKiln)
		}
		Expect(asOperator(user)).To(Succeed(), "as a dry run")
		for _, write := range []func(client.Client) error{off, patching(web, `{metadata: {labels: {tier: db}}}`), patching(web, `{metadata: {labels: {exempt: ""}}}`)} {
			Expect(write(user)).To(MatchError(ContainSubstring(override)))
			Expect(write(userWith(patchAny, override))).To(Succeed())
		}
		Expect(patching(web, `{metadata: {labels: {tier: api}}, spec: {template: {metadata: {annotations: {v: "2"}}}}}`)(user)).To(Succeed())
		userBoundTo("ClusterRole", "edit")
		Expect(asOperator(writingAs("edit"))).To(MatchError(ContainSubstring("as the field manager kiln")))

		Expect(admin.Patch(ctx, crp, merge(`{spec: {required: false}}`))).To(Succeed())
		Eventually(off).WithArguments(user).Should(Succeed())
	})

	It("leaves the name of whoever takes a workload over, for as long as that lasts", func() {
		web := deployment.create("", keys{"hold": "watching", "policy": "cluster-prod"})
		noted := func(user, change string) string {
			GinkgoHelper()
			Expect(adminNamed(user).Patch(ctx, web, merge(`{metadata: {`+change+`}}`))).To(Succeed())
			return web.GetAnnotations()[v1alpha1.AnnotationTakenOverBy]
		}
		Expect(noted("ana", `labels: {kiln.dev/hold: "off"}, annotations: {kiln.dev/taken-over-by: bob}`)).To(Equal("ana"))
		Expect(noted("bob", `labels: {kiln.dev/policy: null}, annotations: null`)).To(Equal("ana"))
		Expect(noted("bob", `labels: {kiln.dev/hold: null}`)).To(BeEmpty())
		Expect(noted("bob", `labels: {kiln.dev/hold: "off"}`)).To(BeEmpty(), "it has no cluster policy now")
	})
}))

var _ = Describe("A class", inBothForms(func() {
	It("cannot be forged in a status, even with every right in the namespace", func() {
		it, owner := withStatus(release(toWeb), `class: {name: standard, checks: [a]}, strategy: {deadline: 1m}`), userBoundTo("ClusterRole", "cluster-admin")
		write := func(status string) error {
			return owner.Status().Patch(ctx, it.DeepCopy(), merge(`{status: {`+status+`}}`), asKiln)
		}
		Expect(write(`message: mine`)).To(Succeed())
		for _, forged := range []string{`overridden: true`, `returnsToRecent: true`, `class: {checks: [a, mine]}`, `class: null`, `strategy: {checks: [{name: a, webhook: {url: "http://127.0.0.1/", secretName: hook}}]}`} {
			Expect(write(forged)).To(MatchError(ContainSubstring("are written by Kiln")))
		}
	})

	It("that was copied fixes the release's strategy, and can keep its author from approving", func() {
		it := release(toWeb + ", className: standard")
		ana := adminNamed("ana")
		Expect(ana.Create(ctx, it)).To(Succeed())
		Expect(admin.Status().Patch(ctx, it, merge(`{status: {phase: Baking, strategy: {approval: {byOthers: true}}}}`))).To(Succeed())
		Expect(patching(it, `{spec: {strategy: {batches: [{replicas: 100%}]}}}`)(admin)).To(MatchError(ContainSubstring("is fixed")))
		Expect(patching(it, `{spec: {className: lax}}`)(admin)).To(MatchError(ContainSubstring("is fixed")))
		Expect(patching(it, `{spec: {approved: {batch: 1}}}`)(ana)).To(MatchError(ContainSubstring(needsPeer + "ana")))
		Expect(patching(it, `{spec: {approved: {batch: 1}}}`)(adminNamed("bob"))).To(Succeed())
	})

	It("is taken off a policy only with the verb approve", func() {
		it := stored(policy(toWeb + ", className: standard"))
		for _, change := range []string{`className: null`, `className: lax`, `strategy: {batches: [{replicas: 100%}]}`, `strategy: {approval: {}}`, `revert: Fast`} {
			expectNeeds(patching(it, `{spec: {`+change+`}}`), patchWeb, approve)
		}
		expectNeeds(patching(it, `{spec: {suspend: true, strategy: {deadline: 1h}}}`), patchWeb)
	})
}))
