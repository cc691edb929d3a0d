package admission_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/hack/toolchain"
)

// Rights are spelt as refusals spell them: "VERB RESOURCE[.GROUP][ named NAME]".
const (
	patchWeb = "patch deployments.apps named web"
	approve  = "approve batchreleases.release.kiln.dev"
	toWeb    = "targets: [{kind: Deployment, name: web}]"

	patchHTTPRoutes = "patch httproutes.gateway.networking.k8s.io"
	patchGRPCRoutes = "patch grpcroutes.gateway.networking.k8s.io"
)

var serviceRights = []string{"create services", "delete services"}

func release(spec string) *unstructured.Unstructured { return kilnObject("BatchRelease", spec) }
func policy(spec string) *unstructured.Unstructured  { return kilnObject("ReleasePolicy", spec) }

func kilnObject(kind, spec string) *unstructured.Unstructured {
	GinkgoHelper()
	return parse(`{apiVersion: release.kiln.dev/v1alpha1, kind: ` + kind + `, metadata: {name: it}, spec: {` + spec + `}}`)
}

func stored(object *unstructured.Unstructured) *unstructured.Unstructured {
	GinkgoHelper()
	Expect(admin.Create(ctx, object)).To(Succeed())
	return object
}

// userWith may do anything to Kiln's objects but approve, and has the given rights besides.
func userWith(rights ...string) client.Client {
	GinkgoHelper()
	role := &rbacv1.Role{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, GenerateName: "user-"}, Rules: append(rulesFor(rights), writeKiln)}
	Expect(admin.Create(ctx, role)).To(Succeed())
	return userBoundTo("Role", role.Name)
}

var writeKiln = rbacv1.PolicyRule{
	APIGroups: []string{v1alpha1.GroupVersion.Group}, Resources: []string{"*"}, Verbs: []string{"create", "patch", "delete", "deletecollection"},
}

func rulesFor(rights []string) (rules []rbacv1.PolicyRule) {
	for _, right := range rights {
		words := strings.Fields(right)
		resource, group, _ := strings.Cut(words[1], ".")
		rules = append(rules, rbacv1.PolicyRule{
			Verbs: words[:1], APIGroups: []string{group}, Resources: []string{resource}, ResourceNames: words[min(3, len(words)):],
		})
	}
	return rules
}

func userBoundTo(kind, role string) client.Client {
	GinkgoHelper()
	Expect(admin.Create(ctx, &rbacv1.RoleBinding{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: role},
		RoleRef:    rbacv1.RoleRef{Kind: kind, Name: role},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: role}},
	})).To(Succeed())
	Eventually(allowed).WithArguments(role, "create", v1alpha1.GroupVersion.Group, "batchreleases").Should(BeTrue())
	return as(role)
}

func allowed(user, verb, group, resource string) (bool, error) {
	review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User:               user,
		ResourceAttributes: &authorizationv1.ResourceAttributes{Namespace: namespace, Verb: verb, Group: group, Resource: resource},
	}}
	err := admin.Create(ctx, review)
	return review.Status.Allowed, err
}

// as returns a client that makes dry runs as a user.
func as(user string) client.Client { return client.NewDryRunClient(writingAs(user)) }

func writingAs(user string) client.Client {
	config := rest.CopyConfig(cluster.Config)
	config.Impersonate.UserName = user
	return must(client.New(config, client.Options{Mapper: admin.RESTMapper()}))
}

// expectNeeds passes if the rights are just enough, and a refusal names each when it is missing.
func expectNeeds(do func(client.Client) error, rights ...string) {
	GinkgoHelper()
	Expect(do(userWith(rights...))).To(Succeed())
	for i, right := range rights {
		err := do(userWith(slices.Delete(slices.Clone(rights), i, i+1)...))
		Expect(err).To(MatchError(ContainSubstring("needs the right to " + right + " in namespace " + namespace)))
		Expect(err).To(MatchError(apierrors.IsForbidden, "is Forbidden"))
	}
}

func creating(object *unstructured.Unstructured) func(client.Client) error {
	return func(c client.Client) error { return c.Create(ctx, object.DeepCopy()) }
}

func patching(object *unstructured.Unstructured, text string) func(client.Client) error {
	return func(c client.Client) error { return c.Patch(ctx, object.DeepCopy(), merge(text)) }
}

func deleting(object *unstructured.Unstructured) func(client.Client) error {
	return func(c client.Client) error { return c.Delete(ctx, object) }
}

// times joins n items, with each # replaced by the item's number.
func times(n int, item string) string { return strings.Join(numbered(n, item), ", ") }

func numbered(n int, item string) []string {
	items := make([]string, n)
	for i := range items {
		items[i] = strings.ReplaceAll(item, "#", fmt.Sprint(i+1))
	}
	return items
}

var (
	builtInKinds = []string{"patch deployments.apps", "patch statefulsets.apps", "patch daemonsets.apps"}
	kruiseKinds  = []string{"patch clonesets.apps.kruise.io", "patch statefulsets.apps.kruise.io", "patch daemonsets.apps.kruise.io"}
	everyKind    = slices.Concat(builtInKinds, kruiseKinds)
)

const allChecks = `checks: [
	{name: a, at: Start, webhook: {url: "http://127.0.0.1/", secretName: hook}},
	{name: b, at: Bake, prometheus: {url: "http://127.0.0.1/", secretName: metrics, query: up, min: 1}},
	{name: c, at: Smoke, job: {cronJob: smoke}},
	{name: d, at: Smoke, podHTTP: {port: 80}},
	{name: e, at: End, webhook: {url: "http://127.0.0.1/"}}]`

var checkRights = []string{
	patchWeb, "get secrets named hook", "get secrets named metrics", "create jobs.batch", "get cronjobs.batch named smoke", "get pods/proxy",
}

var _ = Describe("Rights", inBothForms(func() {
	DescribeTable("to create", func(object func(string) *unstructured.Unstructured, spec string, rights []string) {
		expectNeeds(creating(object(spec)), rights...)
	},
		Entry("an Update of every kind", release, `targets: [{kind: Deployment, name: a}, {kind: StatefulSet, name: b, apiVersion: apps/v1},
			{kind: DaemonSet, name: c}, {kind: CloneSet, name: d}, {kind: StatefulSet, name: e, apiVersion: apps.kruise.io/v1beta1},
			{kind: DaemonSet, name: f, apiVersion: apps.kruise.io/v1alpha1}]`, []string{
			"patch deployments.apps named a", "patch statefulsets.apps named b", "patch daemonsets.apps named c",
			"patch clonesets.apps.kruise.io named d", "patch statefulsets.apps.kruise.io named e", "patch daemonsets.apps.kruise.io named f",
		}),
		Entry("a Create", release, `action: Create, targets: [{kind: CloneSet, name: web, spec: {replicas: 1}}]`,
			[]string{"patch clonesets.apps.kruise.io named web", "create clonesets.apps.kruise.io"}),
		Entry("a Canary", release, toWeb+`, strategy: {style: Canary}`, []string{patchWeb, "create deployments.apps"}),
		Entry("a Restart", release, toWeb+`, action: Restart`, []string{patchWeb, "create pods/eviction"}),
		Entry("a Scale", release, `action: Scale, targets: [{kind: Deployment, name: web, replicas: 1}]`, []string{patchWeb}),
		Entry("a Scale of named pods", release, `action: Scale, targets: [{kind: Deployment, name: web, replicas: 1, pods: [a]}]`,
			[]string{patchWeb, "create pods/eviction"}),
		Entry("a Restart in another cluster", release, `action: Restart, targets: [{kind: Deployment, name: web, cluster: east}]`,
			[]string{"get secrets named east-kubeconfig"}),
		Entry("a release with checks", release, toWeb+`, strategy: {`+allChecks+`}`, checkRights),
		Entry("a policy that notifies", policy, toWeb+`, strategy: {notify: [{name: a, format: Slack, secretName: chat}]}`,
			[]string{patchWeb, "get secrets named chat"}),
		Entry("a policy with routing", policy, `selector: {}, strategy: {routing: {}}`,
			slices.Concat(builtInKinds, serviceRights, []string{patchHTTPRoutes, patchGRPCRoutes})),
		Entry("a release with named routes", release, strategy(`routing: {routes: [{name: a}, {kind: GRPCRoute, name: b}]}`),
			append([]string{patchWeb, patchHTTPRoutes + " named a", patchGRPCRoutes + " named b"}, serviceRights...)),
		Entry("routing in another cluster", release, target("cluster: east")+`, strategy: {routing: {}}`, []string{"get secrets named east-kubeconfig"}),
		Entry("a release with gates", release, toWeb+`, promote: false, skip: [], strategy: {rest: {gates: [Start]}}`, []string{patchWeb}),
		Entry("an approved release", release, toWeb+`, approved: {batch: 1}`, []string{patchWeb, approve}),
		Entry("a promoted release", release, toWeb+`, promote: true`, []string{patchWeb, approve}),
		Entry("a release that skips", release, toWeb+`, skip: [1]`, []string{patchWeb, approve}),
		Entry("a release with json and compare checks", release, toWeb+`, strategy: {checks: [
			{name: a, at: Bake, json: {url: "http://127.0.0.1/", secretName: a, headers: [{name: A, secretKey: a}], value: reply, max: 1}},
			{name: b, at: Bake, compare: {bad: a, total: a, prometheus: {url: "http://127.0.0.1/", secretName: b}}},
			{name: c, at: Bake, compare: {bad: a, total: a, json: {url: "http://127.0.0.1/", secretName: c, value: reply}}}]}`,
			[]string{patchWeb, "get secrets named a", "get secrets named b", "get secrets named c"}),
		Entry("a policy with checks", policy, toWeb+`, strategy: {`+allChecks+`}`, checkRights),
		Entry("a policy with a selector", policy, `selector: {}, strategy: {style: Canary}`, append(builtInKinds, "create deployments.apps")),
		Entry("a policy with config", policy, toWeb+`, config: {}`, []string{patchWeb, "get configmaps", "create configmaps"}),
		Entry("a policy that copies a Secret", policy, toWeb+`, config: {secrets: [db]}`,
			[]string{patchWeb, "get configmaps", "create configmaps", "get secrets named db", "create secrets"}),
		Entry("a policy that copies Secrets by prefix", policy, toWeb+`, config: {secrets: [db-*]}`,
			[]string{patchWeb, "get configmaps", "create configmaps", "get secrets", "create secrets"}),
		Entry("a release with a class", release, toWeb+`, className: any`, []string{patchWeb}),
	)

	It("are verified by name up to the stated number, and for the namespace beyond", func() {
		targets := func(n int) string { return `targets: [` + times(n, "{kind: Deployment, name: web-#}") + `]` }
		byName := numbered(32, "patch deployments.apps named web-#")
		expectNeeds(creating(release(targets(24))), byName[:24]...)
		Expect(creating(release(targets(25)))(userWith(byName...))).To(MatchError(ContainSubstring("more than 24 rights cannot be verified by name")))

		checks := `, strategy: {checks: [` + times(16, `{name: c#, at: Start, job: {cronJob: job-#}}`) + `]}`
		Expect(creating(release(targets(32) + checks))(userWith(
			append(numbered(16, "get cronjobs.batch named job-#"), "patch deployments.apps", "create jobs.batch")...))).To(Succeed())

		remote := func(prefix string) string {
			return `targets: [` + times(32, "{kind: Deployment, name: "+strings.Repeat("w", 253)+", cluster: "+prefix+strings.Repeat("c", 55)+"#}") + `]`
		}
		expectNeeds(creating(release(remote("far")+checks)), "get secrets", "get cronjobs.batch", "create jobs.batch")
	})

	It("to steer are those to create", func() {
		it := stored(release(toWeb + `, strategy: {` + allChecks + `}`))
		expectNeeds(patching(it, `{spec: {cancel: Rollback}}`), checkRights...)
		expectNeeds(patching(it, `{metadata: {annotations: {team: shop}}}`))
	})

	It("to steer include those for a receiver only if it is new or changed", func() {
		it := stored(release(toWeb + `, strategy: {notify: [{name: a, format: Slack, secretName: chat}]}`))
		expectNeeds(patching(it, `{spec: {cancel: Rollback}}`), patchWeb)
		expectNeeds(patching(it, `{spec: {strategy: {notify: [{name: a, format: Slack, secretName: other}]}}}`), patchWeb, "get secrets named other")
		expectNeeds(patching(it, `{spec: {strategy: {notify: [{name: a, format: CloudEvents, secretName: chat}]}}}`), patchWeb, "get secrets named chat")
	})

	It("to end an object are those over its targets", func() {
		for it, rights := range map[*unstructured.Unstructured][]string{
			release(`targets: [{kind: Deployment, name: web}, {kind: Deployment, name: web, cluster: east}], strategy: {` + allChecks + `}`): {
				patchWeb, "get secrets named east-kubeconfig",
			},
			policy(toWeb + `, strategy: {` + allChecks + `}`): {patchWeb},
		} {
			it.SetFinalizers([]string{v1alpha1.Finalizer})
			stored(it)
			for _, end := range []func(client.Client) error{
				deleting(it),
				patching(it, `{metadata: {finalizers: null}}`),
				patching(it, `{metadata: {ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: doomed, uid: doomed}]}}`),
			} {
				expectNeeds(end, rights...)
			}
			Expect(userWith().DeleteAllOf(ctx, it, client.InNamespace(namespace))).To(MatchError(ContainSubstring(patchWeb)))
		}
	})

	It("to delete a finished release are none", func() {
		it := stored(release(toWeb))
		Expect(admin.Status().Patch(ctx, it, merge(`{status: {phase: Finished}}`))).To(Succeed())
		expectNeeds(deleting(it))
	})

	It("to change a policy cover the targets that it loses", func() {
		expectNeeds(patching(stored(policy(toWeb)), `{spec: {targets: [{kind: DaemonSet, name: agent}]}}`), patchWeb, "patch daemonsets.apps named agent")
	})

	It("of the edit role are enough but for routes, and a wildcard on Kiln's own group is not", func() {
		it := release(toWeb + `, action: Restart, approved: {batch: 1}, strategy: {` + allChecks + `}`)
		editor := userBoundTo("ClusterRole", "edit")
		Expect(creating(it)(editor)).To(Succeed())
		Expect(creating(release(strategy("routing: {}")))(editor)).To(MatchError(ContainSubstring(patchHTTPRoutes)))
		Expect(creating(it)(userWith("* *.release.kiln.dev"))).To(MatchError(ContainSubstring(patchWeb)))
	})

	It("of the manual's example are enough to release, and not to approve", func() {
		manual := string(must(os.ReadFile(filepath.Join(must(toolchain.Root()), "docs", "reference", "rights.md"))))
		_, example, _ := strings.Cut(manual, "```yaml\n")
		example, _, _ = strings.Cut(example, "```")
		user := userBoundTo("Role", stored(parse(example)).GetName())
		Expect(creating(release(toWeb))(user)).To(Succeed())

		err := patching(stored(release(toWeb)), `{spec: {approved: {batch: 1}}}`)(user)
		Expect(err).To(HaveOccurred())
		_, refusal, _ := strings.Cut(strings.ReplaceAll(err.Error(), namespace, "shop"), "denied request: ")
		Expect(manual).To(ContainSubstring("```text\n" + refusal + "\n"))
	})

	It("are not asked of the operator", func() {
		Expect(allowed("system:serviceaccount:kiln-system:kiln-manager", "skip", "rights.kiln.dev", "checks")).To(BeTrue())
		operator := userWith("skip checks.rights.kiln.dev")
		it := release(toWeb + `, promote: true, strategy: {` + allChecks + `}`)
		Expect(creating(it)(operator)).To(Succeed())
		Expect(deleting(stored(it))(operator)).To(Succeed())
	})

	It("do not hold up the garbage collector", func() {
		owner, it := stored(policy(toWeb)), release(`action: Restart, targets: [{kind: CloneSet, name: web}], strategy: {`+allChecks+`}`)
		it.SetOwnerReferences([]metav1.OwnerReference{*metav1.NewControllerRef(owner, owner.GroupVersionKind())})
		stored(it)
		Expect(admin.Delete(ctx, owner, client.PropagationPolicy(metav1.DeletePropagationForeground))).To(Succeed())
		for _, object := range []*unstructured.Unstructured{it, owner} {
			Eventually(func() error { return admin.Get(ctx, client.ObjectKeyFromObject(object), object) }).Should(MatchError(apierrors.IsNotFound, "is gone"))
		}
	})

	It("do not hold up the namespace controller", func() {
		both := []*unstructured.Unstructured{stored(release(toWeb)), stored(policy(`selector: {}`))}
		Expect(admin.Delete(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}})).To(Succeed())
		for _, object := range both {
			Eventually(deleting(object)).WithArguments(as("system:serviceaccount:kube-system:namespace-controller")).
				Should(Or(Succeed(), MatchError(apierrors.IsNotFound, "is gone")))
		}
	})
}))
