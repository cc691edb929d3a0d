// Package admission_test holds the two forms of the admission rules to the same cases, each on a real
// control plane with Kruise, and tests the rights policies and the CRDs' own validation there.
// No operator runs, so that the specs can write as Kiln themselves.
package admission_test

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/go-logr/logr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/yaml"

	"github.com/kiln-operator/kiln/hack/operator/webhookform"
	"github.com/kiln-operator/kiln/hack/process"
	"github.com/kiln-operator/kiln/hack/sandbox"
	"github.com/kiln-operator/kiln/hack/toolchain"
)

// A form is a way to run the mutating rules.
type form string

const (
	policies form = "policies"
	webhook  form = "webhook"
)

// labels leaves the webhook's specs, which need a cluster of their own, to make test-slow and make test-older.
func (f form) labels() Labels {
	if f == webhook {
		return Label("slow", "older")
	}
	return Label()
}

var (
	sandboxes = map[form]*sandbox.Sandbox{}
	clients   = map[form]client.Client{}
	// served is the replica that the API server calls. It runs in the first process, as Serial specs do.
	served *replica

	// The running spec's cluster and namespace.
	ctx       context.Context
	cluster   *sandbox.Sandbox
	admin     client.Client
	namespace string
)

func TestAdmission(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(90 * time.Second)
	SetDefaultEventuallyPollingInterval(50 * time.Millisecond)
	SetDefaultConsistentlyDuration(500 * time.Millisecond)
	SetDefaultConsistentlyPollingInterval(50 * time.Millisecond)
	klog.SetLogger(logr.Discard())
	log.SetLogger(GinkgoLogr)
	ctx = t.Context()
	RunSpecs(t, "admission")
}

var _ = SynchronizedBeforeSuite(func() []byte {
	if policies.labels().MatchesLabelFilter(GinkgoLabelFilter()) {
		startWithPolicies()
	}
	if webhook.labels().MatchesLabelFilter(GinkgoLabelFilter()) {
		startWithWebhook()
	}

	dirs := map[form]string{}
	for f, s := range sandboxes {
		use(f)
		awaitHoldRule()
		awaitRightsPolicies()
		awaitSizePolicy()
		awaitRecordRule()
		awaitRouteRule()
		awaitOverridePolicy()
		dirs[f] = s.Dir
	}
	return must(json.Marshal(dirs))
}, func(data []byte) {
	var dirs map[form]string
	Expect(json.Unmarshal(data, &dirs)).To(Succeed())
	for f, dir := range dirs {
		if sandboxes[f] == nil {
			sandboxes[f] = must(sandbox.Attach(ctx, dir))
		}
	}
})

// startWithPolicies installs the policies before the Gateway API and Kruise, which they must then cover.
func startWithPolicies() {
	start(policies, sandbox.Options{})
	kubectl("apply", "-k", config("admission"))
	Expect(cluster.InstallGatewayAPI(ctx)).To(Succeed())
	Expect(cluster.InstallKruise(ctx)).To(Succeed())
}

func startWithWebhook() {
	older := sandbox.Options{Kruise: true, GatewayAPI: true, ControlPlane: os.Getenv(sandbox.ControlPlaneVariable)}
	if older.ControlPlane == "" {
		older.Emulate = "1.34"
	}
	start(webhook, older)
	address := process.Loopback(must(process.FreePort()))
	Expect(webhookform.Install(ctx, cluster, address)).To(Succeed())
	served = &replica{address: address}
	served.start()
	DeferCleanup(served.stop)
}

func start(f form, options sandbox.Options) {
	options.CRDs, options.GatewayAPI = []string{config("crd")}, true
	s := must(sandbox.Start(ctx, options))
	DeferCleanup(s.Stop)
	sandboxes[f], cluster = s, s
	kubectl("apply", "-k", config("rbac"))
}

// awaitHoldRule waits out the moments in which the API server does not yet know the rule, or Kruise's schemas.
func awaitHoldRule() {
	GinkgoHelper()
	for _, k := range kinds {
		Eventually(func() (string, error) {
			probe := k.manifest("app:1", "")
			probe.SetName("probe")
			probe.SetLabels(kiln(keys{"hold": "held"}))
			err := admin.Create(ctx, probe, asKiln, client.DryRunAll)
			return k.field(probe), err
		}).Should(Equal(k.closed()))
	}
}

// awaitRightsPolicies waits until both refuse. The API server loads policies once a second, but a webhook at once,
// so the hold rule can act before they do.
func awaitRightsPolicies() {
	GinkgoHelper()
	Eventually(creating(release(toWeb))).WithArguments(userWith()).Should(MatchError(ContainSubstring(patchWeb)))
	approving := patching(stored(release(toWeb)), `{spec: {approved: {batch: 1}}}`)
	Eventually(approving).WithArguments(userWith(patchWeb)).Should(MatchError(ContainSubstring(approve)))
}

// use points the spec at a form's cluster and a new namespace in it.
func use(f form) {
	GinkgoHelper()
	cluster = sandboxes[f]
	if clients[f] == nil {
		clients[f] = must(client.New(cluster.Config, client.Options{}))
	}
	admin = clients[f]
	created := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "spec-"}}
	Expect(admin.Create(ctx, created)).To(Succeed())
	namespace = created.Name
}

// inBothForms describes the same specs on each cluster.
func inBothForms(specs func()) func() {
	return func() {
		for _, f := range []form{policies, webhook} {
			Context("("+string(f)+")", f.labels(), func() {
				BeforeEach(func() { use(f) })
				specs()
			})
		}
	}
}

func config(name string) string { return filepath.Join(must(toolchain.Root()), "config", name) }

func kubectl(args ...string) {
	GinkgoHelper()
	must(cluster.Kubectl(ctx, args...))
}

// parse reads YAML as an object of the spec's namespace.
func parse(text string) *unstructured.Unstructured {
	GinkgoHelper()
	object := &unstructured.Unstructured{}
	Expect(object.UnmarshalJSON(must(yaml.YAMLToJSON([]byte(text))))).To(Succeed())
	object.SetNamespace(namespace)
	return object
}

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}
