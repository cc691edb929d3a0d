package sandbox_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/kiln-operator/kiln/hack/sandbox"
)

// cluster is a sandbox as one test sees it.
type cluster struct {
	*WithT
	*sandbox.Sandbox
	ctx context.Context
}

func on(t *testing.T, s *sandbox.Sandbox) cluster {
	g := NewWithT(t)
	g.SetDefaultEventuallyTimeout(time.Minute)
	g.SetDefaultEventuallyPollingInterval(50 * time.Millisecond)
	return cluster{g, s, t.Context()}
}

func start(t *testing.T, options sandbox.Options) cluster {
	s, err := sandbox.Start(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	c := on(t, s)
	t.Cleanup(func() {
		c.Expect(s.Err()).To(Succeed())
		c.Expect(s.Stop()).To(Succeed())
		c.Expect(s.Dir).NotTo(BeADirectory())
	})
	return c
}

func (c cluster) apply(format string, args ...any) {
	c.THelper()
	_, err := c.KubectlWithInput(c.ctx, fmt.Sprintf(format, args...), "apply", "-f", "-")
	c.Expect(err).NotTo(HaveOccurred())
}

// pods describes the pods labelled app=NAME, one word each.
func (c cluster) pods(app string, describe func(corev1.Pod) string) func() ([]string, error) {
	return func() ([]string, error) {
		list, err := c.Client.CoreV1().Pods("default").List(c.ctx, metav1.ListOptions{LabelSelector: "app=" + app})
		var words []string
		for _, pod := range list.Items {
			words = append(words, describe(pod))
		}
		return words, err
	}
}

func uid(pod corev1.Pod) string { return string(pod.UID) }

func imageAndState(pod corev1.Pod) string { return pod.Spec.Containers[0].Image + " " + state(pod) }

// state is much like the STATUS column of kubectl.
func state(pod corev1.Pod) string {
	if pod.DeletionTimestamp != nil {
		return "Terminating"
	}
	for _, status := range append(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses...) {
		if status.State.Waiting != nil {
			return status.State.Waiting.Reason
		}
	}
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodReady && condition.Status == corev1.ConditionTrue {
			return "Ready"
		}
	}
	return string(pod.Status.Phase)
}

const workload = `{apiVersion: %s, kind: %s, metadata: {name: %[3]s}, spec: {%[4]s selector: {matchLabels: {app: %[3]s}},
  template: {metadata: {labels: {app: %[3]s}}, spec: {%[6]s containers: [{name: app, image: "%[5]s"}]}}}}`

func TestSandbox(t *testing.T) {
	t.Parallel()
	s := start(t, sandbox.Options{Kruise: true}).Sandbox
	for name, test := range map[string]func(cluster){
		"behaviors": behaviors, "gates": gates, "jobs": jobs, "nodes": nodes, "rights": rights, "late and slow": lateAndSlow,
		"priority and fairness": priorityAndFairness,
		"Deployment":            rollout("apps/v1", "Deployment", "replicas: 3,", "", false),
		"DaemonSet":             rollout("apps/v1", "DaemonSet", "", "", false),
		"StatefulSet":           rollout("apps/v1", "StatefulSet", "replicas: 3, "+claims, "", false),
		"CloneSet":              rollout("apps.kruise.io/v1alpha1", "CloneSet", "replicas: 3,", "", false),
		"CloneSet in place": rollout("apps.kruise.io/v1alpha1", "CloneSet", "replicas: 3, updateStrategy: {type: InPlaceOnly},",
			"readinessGates: [{conditionType: KruisePodReady}],", true),
		"Advanced DaemonSet": rollout("apps.kruise.io/v1beta1", "DaemonSet", "", "", false),
		"Advanced StatefulSet in place": rollout("apps.kruise.io/v1beta1", "StatefulSet",
			"replicas: 3, updateStrategy: {rollingUpdate: {podUpdatePolicy: InPlaceIfPossible}},",
			"readinessGates: [{conditionType: InPlaceUpdateReady}],", true),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(on(t, s))
		})
	}
}

const claims = "volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}],"

func rollout(apiVersion, kind, spec, podSpec string, inPlace bool) func(cluster) {
	return func(c cluster) {
		name := strings.ToLower(fmt.Sprint(kind, "-", len(apiVersion), "-", inPlace))
		c.apply(workload, apiVersion, kind, name, spec, "app:1", podSpec)
		c.Eventually(c.pods(name, imageAndState)).Should(And(HaveLen(3), HaveEach("app:1 Ready")))
		before, err := c.pods(name, uid)()
		c.Expect(err).NotTo(HaveOccurred())

		c.apply(workload, apiVersion, kind, name, spec, "app:2", podSpec)
		c.Eventually(c.pods(name, imageAndState)).Should(And(HaveLen(3), HaveEach("app:2 Ready")))
		if inPlace {
			c.Expect(c.pods(name, uid)()).To(ConsistOf(before))
		} else {
			c.Expect(c.pods(name, uid)()).NotTo(ContainElement(BeElementOf(before)))
		}
	}
}

func priorityAndFairness(c cluster) {
	c.Expect(c.Kubectl(c.ctx, "get", "--raw=/metrics")).To(MatchRegexp(`flowcontrol_dispatched_requests_total\{.*priority_level="workload-high"`))
}

func rights(c cluster) {
	config, err := c.ServiceAccountConfig(c.ctx, "default", "default")
	c.Expect(err).NotTo(HaveOccurred())
	_, err = kubernetes.NewForConfigOrDie(config).CoreV1().Pods("default").List(c.ctx, metav1.ListOptions{})
	c.Expect(err).To(MatchError(apierrors.IsForbidden, "IsForbidden"))
}

func TestOlderClusterRestartsAndGetsKruiseLater(t *testing.T) {
	t.Parallel()
	c := start(t, sandbox.Options{Emulate: "1.34", Audit: true})
	c.Expect(c.Kubectl(c.ctx, "api-resources")).NotTo(Or(ContainSubstring("mutatingadmissionpolicies"), ContainSubstring("kruise")))

	c.Expect(c.RestartAPIServer(c.ctx)).To(Succeed())
	rollout("apps/v1", "Deployment", "replicas: 3,", "", false)(c)
	c.Expect(os.ReadFile(c.AuditLog())).To(ContainSubstring("system:serviceaccount:kube-system:deployment-controller"))

	c.Expect(c.InstallKruise(c.ctx)).To(Succeed())
	rollout("apps.kruise.io/v1beta1", "CloneSet", "replicas: 3,", "", false)(c)
}
