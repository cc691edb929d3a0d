package install_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/hack/sandbox"
	. "github.com/kiln-operator/kiln/test/harness"
)

// may asks whether a user can do something, such as "get", "secrets".
func may(c *Cluster, user string, what ...string) bool {
	out, _ := c.TryKubectl("", append([]string{"auth", "can-i", "--as=" + user}, what...)...)
	Expect(strings.Fields(out)).To(ContainElement(BeElementOf("yes", "no")))
	return strings.HasPrefix(out, "yes")
}

var _ = It("keeps to some namespaces, and shares releases among managers", Slow, func() {
	i := prepare("kiln-system", Options{})
	i.install(fmt.Sprintf(`namespaces=[%q]`, i.Namespace), `replicas=1`, `leaseSeconds=10`, `rbac.copySecrets=true`,
		`shards=[{"name":"blue","selector":"shard in (blue,navy)"},{"name":"rest","selector":"shard notin (blue,navy)"}]`,
		`checks.allowedDestinations=["*.example.com","127.0.0.0/8"]`)
	Expect(i.deployments()).To(ConsistOf(HaveField("Name", "kiln-manager-blue"), HaveField("Name", "kiln-manager-rest")))
	Eventually(i.leaders).Should(HaveLen(2))

	By("granting for the whole cluster only what no Role can")
	const manager = "system:serviceaccount:kiln-system:kiln-manager"
	Expect(may(i.Cluster, manager, "get", "secrets")).To(BeTrue())
	Expect(may(i.Cluster, manager, "get", "secrets", "--namespace=default")).To(BeFalse())
	Expect(may(i.Cluster, manager, "create", "secrets")).To(BeTrue())
	Expect(may(i.Cluster, manager, "create", "secrets", "--namespace=default")).To(BeFalse())
	namespaced := map[string]bool{}
	for _, list := range Must(i.Sandbox.Client.Discovery().ServerPreferredResources()) {
		for _, resource := range list.APIResources {
			namespaced[resource.Name] = resource.Namespaced
		}
	}
	for role, want := range map[string]bool{"role/kiln-manager-releases": true, "clusterrole/kiln-manager": false} {
		for resource := range strings.FieldsSeq(i.Kubectl("get", role, "-o=jsonpath={.rules[*].resources[*]}")) {
			if got, served := namespaced[resource]; served {
				Expect(got).To(Equal(want), "whether %s, in %s, is namespaced", resource, role)
			}
		}
	}

	By("holding nothing elsewhere")
	elsewhere := func(args ...string) string { return i.Kubectl(append(args, "--namespace=default")...) }
	elsewhere("create", "deployment", "other", "--image="+V1, "--replicas=0")
	elsewhere("label", "deployment/other", api.LabelHold+"=watching")
	elsewhere("set", "image", "deployment/other", "*="+V2)
	Expect(elsewhere("get", "deployment/other", "-o=jsonpath={.spec.paused}")).To(BeEmpty())

	By("releasing in each share")
	web, agent := Deployment.Create("web", In(i.Cluster)), AdvancedDaemonSet.Create("agent", Size(2), In(i.Cluster))
	Expect(i.Client.Create(i.Ctx, &api.BatchRelease{
		ObjectMeta: metav1.ObjectMeta{Namespace: i.Namespace, Name: "blue", Labels: map[string]string{"shard": "blue"}},
		Spec:       api.BatchReleaseSpec{Targets: []api.Target{agent.To(V2)}},
	})).To(Succeed())
	web.Release(V2, "").AwaitResult(api.ResultSucceeded)
	i.ReleaseNamed("blue").AwaitResult(api.ResultSucceeded)
	for _, pod := range i.managers() {
		log := string(Must(os.ReadFile(i.kubelet.Log(pod.Name))))
		Expect(strings.Contains(log, "release-01")).To(Equal(strings.HasPrefix(pod.Name, "kiln-manager-rest")), "whether %s worked on release-01", pod.Name)
	}

	By("copying a Secret, which is then pruned")
	i.Kubectl("create", "secret", "generic", "db", "--from-literal=password=word")
	db := Deployment.Create("db", Size(1), In(i.Cluster), Template(func(t *corev1.PodTemplateSpec) {
		t.Spec.Containers[0].EnvFrom = []corev1.EnvFromSource{{SecretRef: &corev1.SecretEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: "db"}}}}
	}))
	i.Kubectl("label", "deployment/db", "app=db", "--overwrite")
	i.Apply(`{apiVersion: release.kiln.dev/v1alpha1, kind: ReleasePolicy, metadata: {name: db}, spec: {targets: [{kind: Deployment, name: db}], config: {secrets: [db]}}}`)
	i.AwaitRelease("the release of the copy", func(r *api.BatchRelease) bool { return r.Labels[api.LabelPolicy] == "db" }).AwaitResult(api.ResultSucceeded)
	i.Kubectl("delete", "secret/db")

	By("keeping a cluster policy to those namespaces, and in its shard")
	i.Kubectl("create", "secret", "generic", "chat", "--from-literal=url=http://127.0.0.1:1/", "--namespace="+i.home)
	i.Apply(`{apiVersion: release.kiln.dev/v1alpha1, kind: ReleaseClass, metadata: {name: standard},
  spec: {strategy: {batches: [{replicas: 1}], notify: [{name: chat, format: Slack, secretName: chat, events: [Failed]}]}}}
---
{apiVersion: release.kiln.dev/v1alpha1, kind: ClusterReleasePolicy, metadata: {name: all, labels: {shard: blue}},
  spec: {className: standard, namespaceSelector: {}, required: true, selector: {matchExpressions: [{key: app, operator: NotIn, values: [db]}]}}}`)
	i.Kubectl("wait", "releaseclass/standard", "crp/all", "--for=condition=Ready", "--timeout="+Patience.String())
	Expect(i.Kubectl("get", "releasepolicies", "--all-namespaces", "--selector="+api.LabelClusterPolicy, "-o=name")).To(Equal("releasepolicy.release.kiln.dev/cluster-all\n"))
	web.Apply(Image(V3))
	made := i.AwaitRelease("the policy's release", func(r *api.BatchRelease) bool { return r.Labels[api.LabelClusterPolicy] == "all" })
	Expect(made.AwaitResult(api.ResultSucceeded).TotalBatches).To(BeEquivalentTo(2))
	Expect(made.Get().Labels).To(HaveKeyWithValue("shard", "blue"))

	By("uninstalling with no value, as nothing is unfinished")
	i.expectNoRefusals()
	i.uninstall()
	web.ExpectHandedBack()
	agent.ExpectHandedBack()
	db.Resize(2)
	db.AwaitReady(Counts{V1: 2})
	Expect(i.Kubectl("get", "secret/db", "-o=go-template={{base64decode .data.password}}")).To(Equal("word"))
	db.Apply(Image(V2))
	Expect(i.Kubectl("get", "deployment/db", "-o=jsonpath={.spec.template}")).NotTo(ContainSubstring("kiln.dev"))
})

var _ = It("releases to a cluster that has only the rules, with the rights that the chart gives", Slow, func() {
	hub, edge := prepare("kiln-system", Options{NoKruise: true}), prepare("kiln-system", Options{NoKruise: true})
	edge.install(`remote.rulesOnly=true`)
	hub.install(`replicas=1`, `leaseSeconds=10`, `uninstall.unfinished="HandOver"`)
	Expect(edge.deployments()).To(BeEmpty())
	Expect(edge.Kubectl("get", "crds", "-o=name")).To(BeEmpty())
	Expect(may(edge.Cluster, "system:serviceaccount:kiln-system:kiln-remote", "get", "secrets")).To(BeFalse())
	Expect(may(edge.Cluster, "system:serviceaccount:kiln-system:kiln-remote", "watch", "events")).To(BeTrue())
	Expect(may(edge.Cluster, "system:serviceaccount:kiln-system:kiln-remote", "create", "events")).To(BeFalse())
	Expect(may(hub.Cluster, "system:serviceaccount:kiln-system:kiln-manager", "create", "secrets")).To(BeFalse())

	kubeconfig := filepath.Join(GinkgoT().TempDir(), "kubeconfig")
	Expect(sandbox.WriteKubeconfig(kubeconfig, Must(edge.Sandbox.ServiceAccountConfig(edge.Ctx, edge.home, "kiln-remote")))).To(Succeed())
	Expect(hub.Client.Create(hub.Ctx, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: hub.Namespace, Name: "edge-kubeconfig"},
		Data:       map[string][]byte{"value": Must(os.ReadFile(kubeconfig))},
	})).To(Succeed())
	web := Deployment.Create("web", In(edge.Cluster))
	release := func(image, spec string) *Release {
		target := web.To(image)
		target.Cluster = "edge"
		return hub.Release(spec, target)
	}
	release(V2, `strategy: {batches: [{replicas: 1}], deferTraffic: true}`).AwaitResult(api.ResultSucceeded)
	release(V3, atGate).AwaitGate(1, api.GateFinish)
	hub.expectNoRefusals()

	By("refusing to take the rules from under a held workload")
	Expect(edge.refusedUninstall()).To(ContainSubstring(web.Ref().String()))

	By("letting go of it when the hub is uninstalled")
	hub.uninstall()
	web.AwaitReady(Counts{V3: 4})
	web.ExpectHandedBack()
	edge.uninstall()
})
