package e2e_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	. "github.com/kiln-operator/kiln/test/harness"
)

var _ = Describe("Plain kubectl", Label("main"), func() {
	It("gets, describes and waits for a release", func() {
		web := Deployment.Create("web")
		r := web.Release(V2, `strategy: {batches: [{replicas: 1, gates: [Finish]}, {replicas: 50%}]}`)
		Here().Kubectl("wait", "br/"+r.Name, "--for=condition=Waiting", "--timeout="+Patience.String())
		Expect(Here().Kubectl("get", "br")).To(MatchRegexp(
			`^NAME +TARGET +STATE +BATCH +UPDATED +CHANGE +AGE\nrelease-01 +deployment/web +AwaitingApproval +1/3 +1/4 +app:1 → 2 +\d+s\s*$`))
		Expect(Here().Kubectl("get", "br", "-o", "wide")).To(MatchRegexp(
			`Update +Baking +Batch 1 of 3 waits for approval at its Finish gate +kubectl kiln approve release-01 --batch 1 --gate Finish -n ` + Here().Namespace))

		r.Approve(1)
		Here().Kubectl("wait", "br/"+r.Name, "--for=condition=Ready", "--timeout="+Patience.String())
		Expect(r.Status().Result).To(Equal(api.ResultSucceeded))
		Eventually(func() string { return Here().Kubectl("describe", "br", r.Name) }, Patience).Should(And(
			ContainSubstring("Update of deployment/web in 3 batches"),
			ContainSubstring("Batch 1 of 3 waits for approval"),
			ContainSubstring("Batch 1 of 3 passed: 1 of 4 pods done, 1 available"),
			ContainSubstring("Batch 2 of 3 passed: 2 of 4 pods done, 2 available"),
			ContainSubstring("Batch 3 of 3 passed: 4 of 4 pods done, 4 available"),
			MatchRegexp(`Succeeded .* Released 4 pods in 3 batches`),
		))

		By("waiting for it after its spec was edited once more")
		r.Steer(`ttlSecondsAfterFinished: 3600`)
		Here().Kubectl("wait", "br/"+r.Name, "--for=condition=Ready", "--timeout="+Patience.String())
	})
})
