package e2e_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	. "github.com/kiln-operator/kiln/test/harness"
)

var _ = Describe("Two managers", OwnOperator, func() {
	It("share the releases by label, each with its own lease, and queue across shards", func() {
		elect := []string{"--leader-elect", "--leader-election-namespace=kiln-system"}
		first := Here().Operator()
		first.Restart(append(elect, "--selector=team!=b")...)
		web, shop := Deployment.Create("web"), Deployment.Create("shop")
		gated := web.Release(V2, `strategy: {batches: [{replicas: 1, bake: 1h}]}`)
		Here().Apply(`
{apiVersion: release.kiln.dev/v1alpha1, kind: BatchRelease, metadata: {name: shop, labels: {team: b}}, spec: {targets: [{kind: Deployment, name: shop, images: {app: "app:2"}}]}}`)
		gated.AwaitPhase(1, api.PhaseBaking)
		Expect(Here().ReleaseNamed("shop").Status().ObservedGeneration).To(BeEquivalentTo(-1), "nobody has this shard yet")

		first.Another("b", append(elect, "--selector=team=b")...)
		Here().ReleaseNamed("shop").AwaitResult(api.ResultSucceeded)
		Expect(shop.ReadyImages()).To(Equal(Counts{V2: 4}))
		Here().Apply(`
{apiVersion: release.kiln.dev/v1alpha1, kind: BatchRelease, metadata: {name: web, labels: {team: b}}, spec: {targets: [{kind: Deployment, name: web, images: {app: "app:3"}}]}}`)
		Here().ReleaseNamed("web").AwaitMessage("Queued behind release " + gated.Name)
		gated.Steer(`promote: true`)
		Here().ReleaseNamed("web").AwaitResult(api.ResultSucceeded)
		Expect(web.ReadyImages()).To(Equal(Counts{V3: 4}))
		Expect(Here().Kubectl("get", "leases", "--namespace=kiln-system", "-o=name")).To(MatchRegexp(`(?s)kiln-manager-\w+\n.*kiln-manager-\w+`))
	})
})
