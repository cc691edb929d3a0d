package install_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/hack/sandbox"
	. "github.com/kiln-operator/kiln/test/harness"
	"github.com/kiln-operator/kiln/test/harness/record"
	"github.com/kiln-operator/kiln/test/install/kubelet"
)

// atGate is a release that stops after one pod.
const atGate = `strategy: {batches: [{replicas: 1, gates: [Finish]}]}`

// An installation is a private cluster on which the chart's pods really run.
type installation struct {
	*Cluster
	// home is Kiln's namespace. It enforces the restricted Pod Security level.
	home    string
	kubelet *kubelet.Kubelet
}

// prepare starts a cluster whose node has the working tree's image, and any others.
func prepare(home string, options Options, others ...kubelet.Image) *installation {
	GinkgoHelper()
	images := append([]kubelet.Image{unpackedImage()}, others...)
	options.Kiln = KilnAbsent
	i := &installation{Cluster: NewCluster(options), home: home}
	Expect(i.Client.Create(i.Ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		Name: home, Labels: map[string]string{"pod-security.kubernetes.io/enforce": "restricted"},
	}})).To(Succeed())
	i.kubelet = Must(kubelet.Start(i.Ctx, i.Sandbox, images...))
	DeferCleanup(func() {
		err := i.kubelet.Stop()
		for _, path := range Must(filepath.Glob(i.kubelet.Log("*"))) {
			GinkgoWriter.Printf("%s:\n%s\n", filepath.Base(path), Must(os.ReadFile(path)))
		}
		Expect(err).To(Succeed())
	})
	return i
}

// tryHelm returns all that the person running Helm sees.
func (i *installation) tryHelm(args ...string) (string, error) {
	return i.Sandbox.Helm(i.Ctx, append(args, "--namespace="+i.home)...)
}

func (i *installation) helm(args ...string) string {
	GinkgoHelper()
	return Must(i.tryHelm(args...))
}

// onTheKubelet are the values that make the chart's pods really run.
var onTheKubelet = []string{
	fmt.Sprintf(`nodeSelector={%q:%q}`, sandbox.PoolLabel, kubelet.Pool),
	fmt.Sprintf(`tolerations=[{"key":%q,"operator":"Exists"}]`, sandbox.PoolLabel),
	`uninstall.timeoutSeconds=90`,
}

// install waits until the managers are ready. Each value is KEY=JSON.
func (i *installation) install(values ...string) string {
	GinkgoHelper()
	return i.installChart(built().ChartFile(), values...)
}

func (i *installation) installChart(chart string, values ...string) string {
	GinkgoHelper()
	return i.helm(slices.Concat([]string{"install", "kiln", chart, "--wait", "--timeout=3m"}, set(onTheKubelet...), set(values...))...)
}

// routeWebhook returns the values with which the API server reaches the webhook, if the cluster needs one.
// No cluster address is routed here, so Helm adopts a Service that leads to loopback.
func (i *installation) routeWebhook() []string {
	GinkgoHelper()
	if i.HasPolicies() {
		return nil
	}
	port := Must(i.kubelet.Proxy(i.Ctx, i.home, "kiln-webhook"))
	Expect(i.Client.Create(i.Ctx, &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: i.home, Name: "kiln-webhook",
			Labels:      map[string]string{"app.kubernetes.io/managed-by": "Helm"},
			Annotations: map[string]string{"meta.helm.sh/release-name": "kiln", "meta.helm.sh/release-namespace": i.home},
		},
		Spec: corev1.ServiceSpec{Type: corev1.ServiceTypeExternalName, ExternalName: "127.0.0.1"},
	})).To(Succeed())
	return []string{fmt.Sprint("admission.webhookPort=", port)}
}

func (i *installation) upgrade(values ...string) {
	GinkgoHelper()
	i.helm(append([]string{"upgrade", "kiln", built().ChartFile(), "--reset-then-reuse-values", "--wait", "--timeout=3m"}, set(values...)...)...)
}

func set(values ...string) (flags []string) {
	for _, value := range values {
		flags = append(flags, "--set-json="+value)
	}
	return flags
}

// refusedUninstall returns what Helm printed, after running the command that it says to run.
func (i *installation) refusedUninstall() string {
	GinkgoHelper()
	out, err := i.tryHelm("uninstall", "kiln")
	Expect(err).To(HaveOccurred(), out)
	GinkgoWriter.Print(out)
	advice := regexp.MustCompile(`helm (rollback kiln \d+) --namespace ` + i.home).FindStringSubmatch(out)
	Expect(advice).NotTo(BeEmpty(), out)
	i.helm(strings.Fields(advice[1])...)
	return out
}

// uninstall expects that nothing of Kiln's runs or acts afterwards, and that no object waits for it.
func (i *installation) uninstall() {
	GinkgoHelper()
	Expect(i.helm("uninstall", "kiln", "--wait")).To(ContainSubstring("Kiln holds nothing now"))
	Eventually(func() string {
		return i.Kubectl("get", "pods,leases,services,mutatingwebhookconfigurations,validatingadmissionpolicies", "--namespace="+i.home, "-o=name")
	}).ShouldNot(ContainSubstring("kiln"))
	if finalizers, err := i.TryKubectl("", "get", "batchreleases.release.kiln.dev,releasepolicies", "-o=jsonpath={..finalizers}"); err == nil {
		Expect(finalizers).To(BeEmpty())
	}
}

// managers returns the ready ones.
func (i *installation) managers() []corev1.Pod {
	GinkgoHelper()
	var pods corev1.PodList
	Expect(i.Client.List(i.Ctx, &pods, client.InNamespace(i.home), client.MatchingLabels{"app.kubernetes.io/component": "manager"})).To(Succeed())
	return slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool { return !record.Serving(&pod) })
}

var leading = regexp.MustCompile(`(?m)^leader_election_master_status\{.*\} 1$`)

// leaders asks the managers themselves: on one machine, the lease does not tell them apart.
func (i *installation) leaders() []corev1.Pod {
	GinkgoHelper()
	return slices.DeleteFunc(i.managers(), func(pod corev1.Pod) bool { return !leading.MatchString(i.scrape(&pod)) })
}

// scrape returns a manager's metrics, or nothing if it does not answer.
func (i *installation) scrape(pod *corev1.Pod) string {
	GinkgoHelper()
	address := i.kubelet.Address(pod, "metrics")
	if address == "" {
		return ""
	}
	response, err := http.Get("http://" + address + "/metrics")
	if err != nil {
		return ""
	}
	defer func() { _ = response.Body.Close() }()
	return string(Must(io.ReadAll(response.Body)))
}

// expectNoRefusals holds the managers to the chart's RBAC. Call it before an uninstall takes their rights away.
func (i *installation) expectNoRefusals() {
	GinkgoHelper()
	paths := Must(filepath.Glob(i.kubelet.Log("kiln-manager-*")))
	Expect(paths).NotTo(BeEmpty())
	for _, path := range paths {
		Expect(strings.Split(string(Must(os.ReadFile(path))), "\n")).NotTo(ContainElement(ContainSubstring("forbidden")))
	}
}

// watch puts workloads under a policy whose releases stop after one pod.
func (i *installation) watch(name string, workloads ...*Workload) {
	GinkgoHelper()
	i.watchWith(name, atGate, workloads...)
}

func (i *installation) watchWith(name, spec string, workloads ...*Workload) {
	GinkgoHelper()
	var targets []api.TargetRef
	for _, w := range workloads {
		targets = append(targets, w.Ref())
	}
	i.Apply(fmt.Sprintf("apiVersion: %s\nkind: ReleasePolicy\nmetadata: {name: %s}\nspec: {targets: %s, %s}", api.GroupVersion, name, Must(json.Marshal(targets)), spec))
	for _, w := range workloads {
		awaitHold(w, api.HoldWatching)
	}
}

func awaitHold(w *Workload, hold api.Hold) {
	GinkgoHelper()
	w.Await("hold "+string(hold), func(now *record.Workload) bool { return now.Labels[api.LabelHold] == string(hold) })
}

func (i *installation) deployments() []appsv1.Deployment {
	GinkgoHelper()
	return Must(i.Sandbox.Client.AppsV1().Deployments(i.home).List(i.Ctx, metav1.ListOptions{})).Items
}
