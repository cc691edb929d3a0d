package e2e_test

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	. "github.com/kiln-operator/kiln/test/harness"
)

// Specs share a cluster, so each of their cluster-wide objects has the name of the spec's namespace, and selects only
// namespaces with the label spec=NAMESPACE.

func clusterWideManifest(kind, spec string) string {
	return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: %s}, spec: {%s}}", api.GroupVersion, kind, Here().Namespace, spec)
}

// applyClusterWide creates or replaces the spec's object of a kind, until the spec ends.
func applyClusterWide(kind, spec string) {
	GinkgoHelper()
	c := Here()
	c.Apply(clusterWideManifest(kind, spec))
	DeferCleanup(func() {
		if CurrentSpecReport().Failed() {
			out, _ := c.TryKubectl("", "get", kind, c.Namespace, "-o", "jsonpath={.status}")
			GinkgoWriter.Printf("%s: %s\n", kind, out)
		}
		c.Kubectl("delete", kind, c.Namespace, "--ignore-not-found")
	})
}

// ownNamespaces labels the spec's namespace, and returns the namespaceSelector.
func ownNamespaces() string {
	GinkgoHelper()
	c := Here()
	c.Kubectl("label", "namespace", c.Namespace, "spec="+c.Namespace, "--overwrite")
	return "namespaceSelector: {matchLabels: {spec: " + c.Namespace + "}}"
}

func applyClass(strategy string) (className string) {
	GinkgoHelper()
	applyClusterWide("ReleaseClass", "strategy: {"+strategy+"}")
	return "className: " + Here().Namespace
}

// applyClusterPolicy gives the spec's class to its namespaces, and returns the policy that it keeps in the spec's own.
func applyClusterPolicy(more string) testPolicy {
	GinkgoHelper()
	applyClusterWide("ClusterReleasePolicy", fmt.Sprintf("className: %s, %s, %s", Here().Namespace, ownNamespaces(), more))
	return testPolicy{name: api.ManagedPolicyPrefix + Here().Namespace, cluster: Here()}.described()
}

func applyFreeze(more string) {
	GinkgoHelper()
	applyClusterWide("ReleaseFreeze", "reason: nobody is on call, "+ownNamespaces()+", "+more)
}

// awaitClusterPolicy waits for a condition to be true in the present generation, and for a status that matches.
func awaitClusterPolicy(condition string, matches OmegaMatcher) {
	GinkgoHelper()
	Eventually(func(g Gomega) {
		crp := &api.ClusterReleasePolicy{}
		g.Expect(Here().Client.Get(Here().Ctx, client.ObjectKey{Name: Here().Namespace}, crp)).To(Succeed())
		g.Expect(meta.FindStatusCondition(crp.Status.Conditions, condition)).To(
			And(HaveField("Status", metav1.ConditionTrue), HaveField("ObservedGeneration", crp.Generation)), crp.Status.Message)
		g.Expect(crp.Status).To(matches)
	}).Should(Succeed())
}

// overrider is a user who has the role edit and the verb override.
func overrider() (flag string) {
	GinkgoHelper()
	for _, role := range []string{"edit", "kiln-override"} {
		Here().Kubectl("create", "rolebinding", "on-call-"+role, "--clusterrole", role, "--user", "on-call")
	}
	Eventually(func() string {
		out, _ := Here().TryKubectl("", "auth", "can-i", "override", "batchreleases.release.kiln.dev", "--as", "on-call")
		return out
	}).Should(HavePrefix("yes"))
	return "--as on-call"
}
