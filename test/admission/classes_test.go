package admission_test

import (
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kiln-operator/kiln/api/v1alpha1"
)

// clusterWide is named after the spec's namespace, as specs share the cluster.
func clusterWide(kind, spec string) *unstructured.Unstructured {
	GinkgoHelper()
	it := kilnObject(kind, spec)
	it.SetName(namespace)
	it.SetNamespace("")
	return it
}

// inThisNamespace is a namespaceSelector.
func inThisNamespace() string {
	return `namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: ` + namespace + `}}`
}

// platformUser may write Kiln's objects. It has the rights that end in "in namespace kiln-system" there, and the others everywhere.
func platformUser(rights ...string) client.Client {
	GinkgoHelper()
	var everywhere, atHome []string
	for _, right := range rights {
		if right, home := strings.CutSuffix(right, inKilnsNamespace); home {
			atHome = append(atHome, right)
		} else {
			everywhere = append(everywhere, strings.TrimSuffix(right, inAllNamespaces))
		}
	}
	wide := &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{GenerateName: "platform-"}, Rules: append(rulesFor(everywhere), writeKiln)}
	Expect(admin.Create(ctx, wide)).To(Succeed())
	user, home := []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: wide.Name}}, metav1.ObjectMeta{Namespace: "kiln-system", Name: wide.Name}
	marker := rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"limitranges"}, Verbs: []string{"list"}}
	for _, object := range []client.Object{
		&rbacv1.Role{ObjectMeta: home, Rules: append(rulesFor(atHome), marker)},
		&rbacv1.RoleBinding{ObjectMeta: home, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: wide.Name}, Subjects: user},
		&rbacv1.ClusterRoleBinding{ObjectMeta: metav1.ObjectMeta{Name: wide.Name}, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: wide.Name}, Subjects: user},
	} {
		Expect(admin.Create(ctx, object)).To(Succeed())
	}
	Eventually(allowed).WithArguments(wide.Name, "create", v1alpha1.GroupVersion.Group, "releaseclasses").Should(BeTrue())
	Eventually(as(wide.Name).List).WithArguments(ctx, &corev1.LimitRangeList{}, client.InNamespace(home.Namespace)).Should(Succeed())
	return as(wide.Name)
}

const inKilnsNamespace, inAllNamespaces = " in namespace kiln-system", " in all namespaces"

func everywhere(rights ...string) (all []string) {
	for _, right := range rights {
		all = append(all, right+inAllNamespaces)
	}
	return all
}

// expectPlatformNeeds is expectNeeds for a cluster-wide object.
func expectPlatformNeeds(do func(client.Client) error, rights ...string) {
	GinkgoHelper()
	Expect(do(platformUser(rights...))).To(Succeed())
	for i, right := range rights {
		Expect(do(platformUser(slices.Delete(slices.Clone(rights), i, i+1)...))).To(MatchError(ContainSubstring("needs the right to " + right)))
	}
}

// withoutKruise creates a policy as a dry run, and reports whether it was limited to the built-in kinds.
func withoutKruise(user client.Client, it *unstructured.Unstructured) (bool, error) {
	it = it.DeepCopy()
	err := user.Create(ctx, it)
	return it.GetAnnotations()[v1alpha1.AnnotationWithoutKruise] == "true", err
}

var _ = Describe("Rights to cluster-wide objects", inBothForms(func() {
	It("for a class are those to do all that it says in every namespace, and to read what it names in Kiln's", func() {
		expectPlatformNeeds(creating(clusterWide("ReleaseClass", `strategy: {batches: [{replicas: 1, gates: [Finish]}]}`)))
		full := clusterWide("ReleaseClass", `strategy: {style: Canary, routing: {}, `+allChecks+`, notify: [{name: a, format: Slack, secretName: chat}]}`)
		expectPlatformNeeds(creating(full), append(
			everywhere("create deployments.apps", "create services", "delete services", patchHTTPRoutes, patchGRPCRoutes, "create jobs.batch", "get pods/proxy"),
			"get secrets named hook"+inKilnsNamespace, "get secrets named metrics"+inKilnsNamespace, "get secrets named chat"+inKilnsNamespace,
			"get cronjobs.batch named smoke"+inKilnsNamespace)...)
	})

	It("to send a class's Secret to another URL include reading it", func() {
		check := func(url string) string {
			return `strategy: {checks: [{name: a, at: Start, webhook: {url: "` + url + `", secretName: hook}}]}`
		}
		it := stored(clusterWide("ReleaseClass", check("http://127.0.0.1/")))
		expectPlatformNeeds(patching(it, `{spec: {`+check("http://127.0.0.2/")+`}}`), "get secrets named hook"+inKilnsNamespace)
		expectPlatformNeeds(deleting(it))
	})

	It("for a cluster policy are those on the workloads of every namespace", func() {
		it := clusterWide("ClusterReleasePolicy", `className: any, `+inThisNamespace())
		expectPlatformNeeds(creating(it), everywhere(builtInKinds...)...)
		Expect(withoutKruise(platformUser(builtInKinds...), it)).To(BeTrue())
		Expect(withoutKruise(platformUser(everyKind...), it)).To(BeFalse())
		expectPlatformNeeds(deleting(stored(it)), everywhere(everyKind...)...)
	})

	It("are not those of a namespace's administrator", func() {
		user := userBoundTo("ClusterRole", "cluster-admin")
		for kind, spec := range map[string]string{"ReleaseClass": `strategy: {}`, "ClusterReleasePolicy": `className: any, ` + inThisNamespace(), "ReleaseFreeze": `reason: why`} {
			Expect(creating(clusterWide(kind, spec))(user)).To(MatchError(ContainSubstring("at the cluster scope")))
		}
	})

	DescribeTable("are asked for only if the object is valid", func(kind, spec, message string) {
		Expect(tryCreating(clusterWide(kind, spec))).To(MatchError(ContainSubstring(message)))
	},
		Entry(nil, "ReleaseClass", `strategy: {batches: [{targets: [{name: web}]}]}`, "cannot name targets"),
		Entry(nil, "ReleaseClass", `strategy: {routing: {service: web}}`, "cannot name a Service"),
		Entry(nil, "ClusterReleasePolicy", `className: any`, "spec.namespaceSelector: Required"),
		Entry(nil, "ReleaseFreeze", `reason: ""`, "spec.reason"),
		Entry(nil, "ReleaseFreeze", `reason: why, from: "2030-01-02T00:00:00Z", until: "2030-01-02T01:00:00+02:00"`, "must be later than from"),
		Entry(nil, "ReleaseFreeze", `reason: why, until: "2030-01-02T00:00:00Z", windows: [{cron: "0 0 * * *", duration: 1h}]`, "give either windows"),
		// The API server takes this for a time, but no Go client could read the list of freezes again.
		Entry(nil, "ReleaseFreeze", `reason: why, until: "2030-01-02t00:00:00z"`, "spec.until"),
	)
}))

var _ = Describe("A selector", inBothForms(func() {
	It("needs no rights on Kruise's kinds, and then leaves them out", func() {
		it := policy(`selector: {}`)
		Expect(withoutKruise(userBoundTo("ClusterRole", "edit"), it)).To(BeTrue())
		Expect(withoutKruise(userWith(everyKind...), it)).To(BeFalse())
		Expect(withoutKruise(userWith(patchWeb), policy(toWeb))).To(BeFalse())
		Expect(creating(it)(userWith(everyKind[:4]...))).To(MatchError(ContainSubstring(kruiseKinds[1])))
	})

	It("gets them back only from someone who has those rights", func() {
		it := stored(annotated(policy(`selector: {}`), keys{"without-kruise": "true"}))
		expectNeeds(deleting(it), builtInKinds...)
		for rights, kept := range map[*[]string]int{&builtInKinds: 1, &everyKind: 0} {
			edited := it.DeepCopy()
			Expect(userWith(*rights...).Patch(ctx, edited, merge(`{metadata: {annotations: null}}`))).To(Succeed())
			Expect(edited.GetAnnotations()).To(HaveLen(kept))
		}
	})

	It("that has Kruise's workloads cannot be edited or deleted without rights on them", func() {
		it := stored(policy(`selector: {}`))
		writes := []func(client.Client) error{deleting(it), patching(it, `{spec: {suspend: true}}`), patching(it, `{spec: {strategy: {deadline: 1m}}}`)}
		editor := userWith(builtInKinds...)
		for _, write := range writes {
			Expect(write(editor)).To(MatchError(ContainSubstring(kruiseKinds[0])))
		}
		Expect(admin.Status().Patch(ctx, it, merge(`{status: {onlyBuiltInKinds: true}}`))).To(Succeed())
		for _, write := range writes {
			Expect(write(editor)).To(Succeed())
		}
	})
}))
