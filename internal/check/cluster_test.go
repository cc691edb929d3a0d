package check

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/hack/sandbox"
	"github.com/kiln-operator/kiln/internal/question"
)

// cluster is a runner with the operator's rights on a sandbox, and a release in a namespace of its own.
type cluster struct {
	bench
	t       *testing.T
	ctx     context.Context
	sandbox *sandbox.Sandbox
	admin   client.Client
	owner   *api.BatchRelease
}

func TestOnACluster(t *testing.T) {
	g := NewWithT(t)
	s, err := sandbox.Start(t.Context(), sandbox.Options{Nodes: 1, CRDs: []string{"../../config/crd"}})
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { g.Expect(s.Stop()).To(Succeed()) })
	g.Expect(s.Kubectl(t.Context(), "apply", "-k", "../../config/rbac")).Error().NotTo(HaveOccurred())

	kinds := runtime.NewScheme()
	g.Expect(scheme.AddToScheme(kinds)).To(Succeed())
	g.Expect(api.AddToScheme(kinds)).To(Succeed())
	admin, err := client.New(s.Config, client.Options{Scheme: kinds})
	g.Expect(err).NotTo(HaveOccurred())
	config := *s.Config
	config.Impersonate.UserName = "system:serviceaccount:kiln-system:kiln-manager"
	operator, err := client.New(&config, client.Options{Scheme: kinds})
	g.Expect(err).NotTo(HaveOccurred())
	g.Eventually(func() error { return operator.List(t.Context(), &batchv1.JobList{}) }, time.Minute).Should(Succeed())

	for name, test := range map[string]func(cluster){
		"credentials": testCredentials, "job-outcomes": testJobOutcomes, "job-restart": testJobIsFoundAgain,
		"job-bake": testJobsDoNotPileUp, "job-cancel": testJobEndsWithItsRelease, "job-timeout": testJobTimeout,
		"job-stuck": testJobThatCannotStart,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := cluster{bench: newBench(t, operator), t: t, ctx: t.Context(), sandbox: s, admin: client.NewNamespacedClient(admin, name)}
			c.owner = &api.BatchRelease{ObjectMeta: metav1.ObjectMeta{Name: "web-v2"}, Spec: api.BatchReleaseSpec{
				Targets: []api.Target{{TargetRef: api.TargetRef{Kind: "Deployment", Name: "web"}}}, Strategy: manualStrategy(c),
			}}
			c.Expect(admin.Create(c.ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}})).To(Succeed())
			c.Expect(c.admin.Create(c.ctx, c.owner)).To(Succeed())
			c.Eventually(func() error {
				return c.admin.Get(c.ctx, client.ObjectKey{Name: "default"}, &corev1.ServiceAccount{})
			}).Should(Succeed())
			test(c)
		})
	}
}

func (c cluster) question(check api.Check) question.Question {
	q := questionFor(check)
	q.Namespace, q.SourceNamespace, q.ReleaseUID = c.owner.Namespace, c.owner.Namespace, c.owner.UID
	return q
}

func testCredentials(c cluster) {
	headers := make(chan string, 1)
	url := serve(c.t, func(w http.ResponseWriter, r *http.Request) {
		headers <- r.Header.Get("Authorization")
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprintf(w, `{"status": "error", "error": %[1]q, "message": %[1]q}`, "got "+r.Header.Get("Authorization"))
	}).URL
	for i, want := range []struct {
		data          map[string]string
		header, words string
	}{
		{map[string]string{"token": "open-sesame\n"}, "Bearer open-sesame", "got Bearer [redacted]"},
		{map[string]string{"username": "ali", "password": "sesame"}, "Basic YWxpOnNlc2FtZQ==", "got Basic [redacted]"},
		{map[string]string{"token": "open\nsesame"}, "", "line break"},
		{map[string]string{"password": "sesame"}, "", `needs the key "token"`},
		{nil, "", "not found"},
	} {
		name := "login-" + strconv.Itoa(i)
		if want.data != nil {
			c.Expect(c.admin.Create(c.ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name}, StringData: want.data})).To(Succeed())
		}
		webhook, query := hook(url), promQL(url, "1")
		webhook.Webhook.SecretName, query.Prometheus.SecretName = name, name
		for _, check := range []api.Check{webhook, query} {
			answer := c.ask(c.question(check))
			c.Expect(answer.Message).To(And(ContainSubstring(want.words), Not(ContainSubstring("sesame"))))
			if want.header == "" {
				c.Expect(answer.Verdict).To(Equal(question.Broken))
				c.Expect(headers).NotTo(Receive())
			} else {
				c.Expect(headers).To(Receive(Equal(want.header)))
			}
		}
	}
}
